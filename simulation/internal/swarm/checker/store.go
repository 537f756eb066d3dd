package checker

import (
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// longestBackOff is how long a probe may wait "while three abandoned probes of a store have not returned".
const longestBackOff = 5 * time.Minute

// store is the truth of a store of any kind, and what the runtime can and must have learnt of it.
type store struct {
	*Checker
	spec      scenario.Store
	options   actors.Options
	name      string
	groups    int   // that lease from it
	restart   *work // its errors that need one
	account   account
	bit       storeSet // among all the stores
	present   bool
	removedAt time.Duration
	calls     calls
	outage    outage

	away, hangs, leaks bool
	latency            time.Duration
	hasLeaked          bool

	oldProbesEnd time.Duration // by then, each probe that began before the latest change has ended
	changedAt    time.Duration // or when a probe was last cut short
	failsUntil   time.Duration // the latest time at which a failure can have been recorded
	troubleSince time.Duration // the earliest date of a failure that no success has surely followed

	mayHaveAnswered, hasAnswered, lost bool
}

func (c *Checker) newStore(spec scenario.Store) *store {
	s := &store{Checker: c, spec: spec, options: c.overridden(spec.Options), name: spec.Name, removedAt: longAgo, bit: 1 << len(c.stores)}
	s.restart = c.newSource(messages.StallRestart, scenario.Work{}, 0).newWork("")
	s.restart.timeout = s.options.StoreDownAfter
	c.stores = append(c.stores, s)
	return s
}

func (s *store) add() {
	s.present, s.hasLeaked = true, s.leaks
	s.oldProbesEnd, s.changedAt, s.failsUntil, s.troubleSince = longAgo, longAgo, longAgo, never
	s.mayHaveAnswered, s.hasAnswered, s.lost = false, false, false
	s.calls.forget()
	s.account = account{saying: s.account.saying, steadySince: never}
	s.outage.split()
	if s.away || s.latency > 0 {
		s.changedAt = s.now
	}
}

func (s *store) remove() {
	s.present, s.removedAt, s.calls.underWay = false, s.now, nil
	s.restart.setBlocked(false)
}

func (s *store) timeout() time.Duration { return max(s.options.StoreDownAfter, time.Second) }

// longestProbe is how long a round can wait for one.
func (c *Checker) longestProbe() (longest time.Duration) {
	for _, s := range c.stores {
		longest = max(longest, s.timeout())
	}
	return longest
}

// failsProbes is more than being away: a probe that is too slow is abandoned.
func (s *store) failsProbes() bool { return s.away || s.latency >= s.timeout() }

func (s *store) do(step scenario.Step) {
	switch step.Do {
	case scenario.StoreCall: // the calls themselves are witnessed
	case scenario.StoreCalls:
		s.calls.operation(step.Operation).retried = step.Result == scenario.ResultFail
	case scenario.StoreExplain:
		s.account.saying, s.account.steadySince = step.Finding, never
	default:
		s.change(step)
	}
}

func (s *store) change(step scenario.Step) {
	heals := step.Do == scenario.StoreHeal || step.Do == scenario.LeasesHeal
	if lingers := s.leaks || !heals && (s.hangs || s.latency > 0); lingers {
		s.oldProbesEnd = s.now + s.timeout() + s.noticing()
		if s.failsProbes() {
			s.failsUntil = s.oldProbesEnd
		}
	}
	s.away = !heals && step.Do != scenario.StoreSlow
	s.hangs = step.Do == scenario.StoreHang || step.Do == scenario.LeasesHang
	s.leaks, s.latency = step.Leak, step.Latency
	s.hasLeaked, s.changedAt, s.lost = s.hasLeaked || s.leaks, s.now, false
}

// interrupt is for a pause, a Close or a Start. Each can delay a probe or cost it its result, and none
// is a failure.
func (s *store) interrupt(length time.Duration) {
	if s.latency > 0 || s.now <= s.answersBy() {
		s.changedAt = s.now + min(length, s.noticing())
	}
}

// probedBy is when a probe has surely begun, unless calls succeed, if the store stays as it is. Samples
// "are never more than sampleInterval apart", and "one that is due while another runs is skipped".
func (s *store) probedBy() time.Duration { return s.probedAfter(max(s.changedAt, s.oldProbesEnd)) }

func (s *store) probedAfter(free time.Duration) time.Duration {
	if s.hasLeaked {
		free += longestBackOff
	}
	return free + s.options.SampleInterval
}

// answersBy is when the runtime has surely seen the store answer, if it stays as it is.
func (s *store) answersBy() time.Duration {
	if s.failsProbes() {
		return never
	}
	return max(s.probedBy(), s.calls.triedAt+s.options.SampleInterval) + 2*s.latency
}

// lostBy is when the runtime has surely lost contact, if the store stays away. A call that succeeded
// excuses one sample, and a failure near a pause is not recorded.
func (s *store) lostBy() time.Duration {
	failed := max(s.probedBy(), s.probedAfter(s.calls.succeededAt), s.pauseEnd+3*s.tick) + s.options.SampleInterval + s.noticing()
	if s.hangs {
		return failed + 2*s.timeout() // a success after a probe's start "still stands", so it may take a second one
	}
	return failed + s.options.StoreDownAfter
}

func (s *store) mayHaveFailed() {
	s.failsUntil, s.troubleSince = max(s.failsUntil, s.now), min(s.troubleSince, s.now)
}

func (s *store) review() {
	defer s.reviewOutage()
	s.reviewAccount()
	s.mayHaveAnswered = s.mayHaveAnswered || s.started && !s.away
	switch waiting := s.latency > 0 || s.now <= s.oldProbesEnd; {
	case waiting && s.nearPause() && s.pausedOften():
		s.changedAt = max(s.changedAt, s.now)
		s.mayHaveFailed()
	case s.failsProbes():
		s.mayHaveFailed()
		s.lost = s.lost || s.away && s.now > s.lostBy()
	case s.started && s.now > s.answersBy():
		s.hasAnswered, s.troubleSince = true, never
		s.endIfProbed(&s.calls.run)
		for _, o := range s.calls.operations {
			s.endIfProbed(&o.run)
		}
	}
}

func (s *store) judge(r *ruling) {
	o := &s.options
	r.perhaps(!s.hasAnswered, !s.mayHaveAnswered, messages.Down, messages.ReasonNeverConnected)
	r.perhaps(s.aged(s.troubleSince, o.StoreDownAfter), s.lost, messages.Down, messages.ReasonLostContact)
	var required, doubtful doubt
	for _, operation := range s.calls.operations {
		if slices.Contains(s.spec.Required, operation.name) {
			required.or(s.spans(&operation.run))
		}
		lately := operation.doubts >= 3 && !s.aged(operation.doubt.at, o.FailureWindow)
		doubtful.or(doubt{lately, lately})
	}
	all, waiting := s.spans(&s.calls.run), s.account.outside
	r.perhaps(required.may, required.must, messages.Down, messages.ReasonOperationFailing)
	r.perhaps(all.may, all.must, messages.Down, messages.ReasonCallsFailing)
	r.perhaps(waiting.may, waiting.must, messages.Degraded, messages.ReasonCallsWaiting)
	r.perhaps(s.troubleSince != never || !s.aged(s.failsUntil, o.FailureWindow), !s.aged(s.calls.failedAt, o.FailureWindow),
		messages.Degraded, messages.ReasonRecentFailures)
	r.when(doubtful.must, messages.Degraded, messages.ReasonOperationErrors)
	r.perhaps(s.hangs || s.latency >= o.SampleInterval || s.now <= s.oldProbesEnd, false, messages.Degraded, messages.ReasonSlowProbe)
	r.otherwiseUp()
}
