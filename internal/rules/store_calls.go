package rules

import (
	"time"

	"github.com/nodehealth/nodehealth/messages"
)

const (
	// maxHoldBack caps the back-off of a store whose probe passes while its calls fail.
	maxHoldBack = 5 * time.Minute
	// goodStretch is how long such a store must then work for its relapses to be forgotten.
	goodStretch = 5 * time.Minute
	// doubtsInARow tell an operation that returns nothing else from one caller's mistake.
	doubtsInARow = 3
)

// failedRun is calls that have failed with no success between them.
//
// An unready node gets no calls, so only a probe can end the run, and then the calls come back and fail
// again. From the second such relapse on, each waits three times as long.
type failedRun struct {
	first, last moment
	outage      bool // a probe failed too, so the probe can be believed when it passes
	relapses    int
	ended       moment // when a run that had lasted was last ended
}

func (r *failedRun) fail(now time.Duration) {
	if !r.first.set && r.ended.aged(now, goodStretch) {
		r.relapses = 0
	}
	r.first.keepWhile(true, now)
	r.last = at(now)
}

func (r *failedRun) spans(length time.Duration) bool { return r.first.aged(r.last.at, length) }

func (r *failedRun) end() { r.first, r.last, r.outage = moment{}, moment{}, false }

func (r *failedRun) probeFailed() { r.outage = r.first.set }

func (r *failedRun) probeSucceeded(now, downAfter, sampleInterval time.Duration) {
	quiet, unproven := sampleInterval, r.spans(downAfter) && !r.outage
	for n := 2; unproven && n <= r.relapses && quiet < maxHoldBack; n++ {
		quiet = min(3*quiet, maxHoldBack)
	}
	if !r.last.aged(now, quiet) {
		return
	}
	if unproven {
		r.relapses, r.ended = r.relapses+1, at(now)
	}
	r.end()
}

// operation is how one kind of call has gone since it last succeeded.
type operation struct {
	name     string
	required bool
	run      failedRun // kept only if it is required
	failed   moment    // the latest failure that is held against the store
	refused  moment    // the latest of any, even one that a pause may have caused
	untraced moment    // the latest refusal that may be any work's
	early    moment    // the latest from before calls were traced
	doubted  moment
	doubts   int
}

// Caller says whose a failed call was.
type Caller uint8

// The callers.
const (
	NotTraced     Caller = iota // no work was suspected, so nobody asked
	AnyCaller                   // a goroutine that may be helping any work
	WatchedCaller               // one piece of watched work
)

func (o *operation) refuse(now time.Duration, by Caller) {
	o.refused = at(now)
	switch by {
	case NotTraced:
		o.early = at(now)
	case AnyCaller:
		o.untraced = at(now)
	case WatchedCaller:
		o.early = moment{} // work that was retrying it will do so again, and be traced then
	}
}

func (o *operation) succeed() {
	o.run.end()
	*o = operation{name: o.name, required: o.required, run: o.run}
}

// ServerWait is a store's own account of this node's calls that do not return.
type ServerWait struct {
	Kind messages.Finding // outside or inside; anything else says that it cannot tell
	Fact string
}

// StoreFacts are what a store tells the work that waits on it. They are never changed once made.
type StoreFacts struct {
	Name string

	outage           bool
	refused, doubted outcome
	refusedUntraced  moment
	underWay         []time.Duration // when calls that have not returned were first seen
	server           ServerWait
}

// HasCallsUnderWay may be called on nil.
func (f *StoreFacts) HasCallsUnderWay() bool { return f != nil && len(f.underWay) > 0 }

// WaitsForNode reports whether the store has said that this node is what its calls wait for.
func (f *StoreFacts) WaitsForNode() bool { return f.server.Kind == messages.FindingInside }

// outcome is the latest of its sort among a store's operations.
type outcome struct {
	moment
	operation string
}

func (o *outcome) keepLatest(when moment, operation string) {
	if when.set && (!o.set || when.at > o.at) {
		*o = outcome{when, operation}
	}
}
