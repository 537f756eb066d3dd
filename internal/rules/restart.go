package rules

import (
	"time"

	"github.com/nodehealth/nodehealth/internal/waitgraph"
	"github.com/nodehealth/nodehealth/messages"
)

// ProbeOperation is the name under which a store's probe fails and succeeds.
const ProbeOperation = "probe"

// Restart times a component's errors that the host has marked as ones that only a restart cures.
type Restart struct {
	After Timeout

	since     moment
	operation string
}

// Failed notes such an error.
func (r *Restart) Failed(now time.Duration, operation string) {
	// A call's error outranks the probe's, whose next success would otherwise clear it.
	if !r.since.set || operation != ProbeOperation {
		r.operation = operation
	}
	r.since.keepWhile(true, now)
}

// Succeeded clears it.
func (r *Restart) Succeeded() { r.since = moment{} }

// SucceededAt clears it if it came from this operation.
func (r *Restart) SucceededAt(operation string) {
	if operation == r.operation {
		r.Succeeded()
	}
}

// Reading shows its clock, which has run since the given start at the earliest.
func (r *Restart) Reading(now, start time.Duration) (reading StallReading, deadline time.Duration) {
	if !r.since.set {
		return reading, Never
	}
	since := at(max(r.since.at, start))
	after := r.After.For(since.at)
	reading = Unexcused(now-since.at, after)
	reading.Suspected = true
	reading.Finding = waitgraph.Finding{Kind: messages.FindingInside, Fact: "the host says that only a restart cures the error of " + r.operation}
	return reading, since.due(now, after)
}
