package rules

import (
	"fmt"
	"time"

	"github.com/nodehealth/nodehealth/internal/waitgraph"
	"github.com/nodehealth/nodehealth/messages"
)

// ProbeOperation is the name under which a store's probe fails and succeeds.
const ProbeOperation = "probe"

// Restart times a component's error that the host has marked as curable only by a restart.
type Restart struct {
	After Timeout

	since     moment
	operation string
}

// Failed notes an error that only a restart cures.
func (r *Restart) Failed(now time.Duration, operation string) {
	// A call's error takes precedence over the probe's error. Otherwise the probe's next success would clear both.
	if !r.since.set || operation != ProbeOperation {
		r.operation = operation
	}
	r.since.keepWhile(true, now)
}

// Succeeded clears the error.
func (r *Restart) Succeeded() { r.since = moment{} }

// SucceededAt clears the error if it came from this operation.
func (r *Restart) SucceededAt(operation string) {
	if operation == r.operation {
		r.Succeeded()
	}
}

// Reading returns the state of the error's stall clock. The clock runs from the error or from start, whichever is
// later.
func (r *Restart) Reading(now, start time.Duration) (reading StallReading, deadline time.Duration) {
	if !r.since.set {
		return reading, Never
	}
	since := at(max(r.since.at, start))
	after := r.After.For(since.at)
	reading = Unexcused(now-since.at, after)
	reading.Suspected, reading.StillSince = true, since.at
	reading.Finding = waitgraph.Finding{Kind: messages.FindingInside, Fact: fmt.Sprintf("the service marked an error of %q as needing a restart", r.operation)}
	return reading, since.due(now, after)
}
