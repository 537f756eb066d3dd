package rules

import (
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/internal/waitgraph"
)

const (
	// maxHoldBack caps the back-off of a store whose probe passes while its calls fail.
	maxHoldBack = 5 * time.Minute
	// goodStretch is how long such a store must work before its relapses are forgotten.
	goodStretch = 5 * time.Minute
	// doubtsInARow is how many doubtful errors in a row degrade a store. Fewer may be one caller's mistake.
	doubtsInARow = 3
	// maxCallErrors bounds the goroutines whose errors an operation remembers.
	maxCallErrors = 64
)

// failedRun is a series of failed calls with no success between them.
//
// An unready node gets no calls, so only a probe can end the run. The calls then come back, and may fail again. That is
// a relapse. From the second relapse on, the probe must wait three times as long as before to end the run.
type failedRun struct {
	first, last moment
	outage      bool // a probe failed too, so the probe can be believed when it passes
	relapses    int
	ended       moment // when a probe last ended a run that had made the store DOWN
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

// operation records how one kind of call has gone since it last succeeded.
type operation struct {
	name     string
	required bool
	run      failedRun             // kept only if the operation is required
	failed   moment                // the latest failure that counts against the store
	errors   []waitgraph.CallError // oldest first; includes the errors that a pause may have caused
	doubted  moment
	doubts   int
}

// note keeps the latest failure and the latest doubtful error of each goroutine, so that the wait graph knows whose
// calls fail.
func (o *operation) note(failed waitgraph.CallError) {
	o.errors = slices.DeleteFunc(o.errors, func(e waitgraph.CallError) bool {
		return e.Goroutine == failed.Goroutine && e.Doubtful == failed.Doubtful
	})
	if len(o.errors) == maxCallErrors {
		o.errors = slices.Delete(o.errors, 0, 1)
	}
	o.errors = append(o.errors, failed)
}

func (o *operation) succeed() {
	o.run.end()
	*o = operation{name: o.name, required: o.required, run: o.run}
}
