package checker

import (
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/internal/sim/scenario"
)

// calls are the host's own calls to one store.
type calls struct {
	succeededAt time.Duration
	failedAt    time.Duration // and was surely recorded
	triedAt     time.Duration // and failed, even near a pause
	// A run of failed calls began no earlier than runSince, and no later than unbrokenSince.
	runSince, unbrokenSince time.Duration
	relapses                int  // at most so many runs that took the store DOWN were ended by a probe
	lasted                  bool // the latest run may have
	operations              []*operation
}

type operation struct {
	name     string
	failedAt time.Duration // if its latest call did, even near a pause
	mendedAt time.Duration // when it last succeeded after that
	retried  bool          // it fails again each second
	stop     func()
}

func (c *calls) forget() {
	c.succeededAt, c.failedAt, c.triedAt = longAgo, longAgo, longAgo
	c.relapses, c.lasted = 0, false
	c.endRun()
	for _, o := range c.operations {
		o.failedAt, o.mendedAt = longAgo, longAgo
	}
}

func (c *calls) endRun() { c.runSince, c.unbrokenSince = never, never }

func (c *calls) operation(name string) *operation {
	for _, o := range c.operations {
		if o.name == name {
			return o
		}
	}
	o := &operation{name: name, failedAt: longAgo, mendedAt: longAgo, stop: func() {}}
	c.operations = append(c.operations, o)
	return o
}

func (s *store) call(step scenario.Step) {
	o := s.calls.operation(step.Operation)
	s.record(o, step.Result)
	if step.Do != scenario.StoreCalls {
		return
	}
	o.stop()
	o.retried = step.Result == scenario.ResultFail
	if step.Result != scenario.ResultNone {
		o.stop = s.host.World.Every(time.Second, func() { // in step with the host's own timer
			s.catchUp() // a verdict can come and go between two ticks
			s.record(o, step.Result)
			s.catchUp()
		})
	}
}

// holdBack is the longest for which no call must have failed before a probe ends the run. "From the second
// such relapse on, the probe waits three times as long as the last time, up to 5m."
func (s *store) holdBack() time.Duration {
	wait := s.options.SampleInterval
	for n := 2; n <= s.calls.relapses && wait < longestBackOff; n++ {
		wait = min(3*wait, longestBackOff)
	}
	return wait
}

func (s *store) record(o *operation, result scenario.Result) {
	if c := &s.calls; c.lasted && s.aged(c.failedAt, s.options.SampleInterval) {
		c.lasted, c.relapses = false, c.relapses+1
	}
	defer func() { s.calls.lasted = s.calls.triedAt-s.calls.runSince >= s.options.StoreDownAfter }()
	switch c := &s.calls; {
	case result == scenario.ResultOK || result == scenario.ResultConflict:
		s.mayHaveAnswered, s.hasAnswered, s.lost, s.troubleSince = true, true, false, never
		s.noteIf(&o.mendedAt, o.failedAt != longAgo)
		c.succeededAt, o.failedAt = s.now, longAgo
		s.outage.split()
		c.endRun()
	case result != scenario.ResultFail:
	case s.nearPause():
		if c.triedAt, o.failedAt = s.now, s.now; s.pausedOften() {
			c.runSince = min(c.runSince, s.now)
			s.mayHaveFailed()
		}
	default:
		if s.aged(c.failedAt, s.options.SampleInterval) {
			c.unbrokenSince = s.now // a probe may have ended the run
		}
		c.runSince, c.unbrokenSince = min(c.runSince, s.now), min(c.unbrokenSince, s.now)
		c.failedAt, c.triedAt, o.failedAt = s.now, s.now, s.now
		s.mayHaveFailed()
	}
}

// refuses is whether an operation "stands refused for stallTimeout after it failed, or until it succeeds".
func (s *store) refuses(timeout time.Duration) (may, must bool) {
	for _, o := range s.calls.operations {
		must = must || !s.aged(o.failedAt, timeout)
		may = may || !s.aged(o.failedAt, timeout+s.noticing()) || !s.aged(o.mendedAt, s.noticing())
	}
	return may && s.present, must && s.present
}

// retried reports whether the host goes on retrying an operation that the store refuses.
func (s *store) retried() bool {
	return slices.ContainsFunc(s.calls.operations, func(o *operation) bool { return o.retried })
}
