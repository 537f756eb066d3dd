package rules

import "time"

// leastFailures is how many failures it takes to degrade a component, so that one bad request to a quiet route does
// not.
const leastFailures = 3

// Outcomes judges requests or commands by the share of them that fail.
type Outcomes struct {
	Window time.Duration

	ended, failed     uint64
	lately, latelyBad window
}

// Count takes the total of the requests that have ended, and the total of those that failed. It reports whether some
// requests have ended since the last count, and all of them succeeded.
func (o *Outcomes) Count(now time.Duration, ended, failed uint64) (succeeded bool) {
	succeeded = ended != o.ended && failed == o.failed
	if ended != o.ended {
		o.lately.addMany(now, o.Window, int64(ended-o.ended))
	}
	if failed != o.failed {
		o.latelyBad.addMany(now, o.Window, int64(failed-o.failed))
	}
	o.ended, o.failed = ended, failed
	return succeeded
}

// Failing returns the share of requests that failed within the window. It also reports whether they are more than half,
// and at least leastFailures.
func (o *Outcomes) Failing(now time.Duration) (share float64, mostly bool) {
	return shareFailed(&o.lately, &o.latelyBad, now, o.Window)
}

// shareFailed is [Outcomes.Failing] for any window of ends, and the window of the failures among them.
func shareFailed(ends, failures *window, now, length time.Duration) (share float64, mostly bool) {
	failed := failures.count(now, length)
	if failed == 0 {
		return 0, false
	}
	share = float64(failed) / float64(max(ends.count(now, length), failed))
	return share, share > 0.5 && failed >= leastFailures
}
