package checker

import (
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// longestBackOff is the longest that the runtime leaves a troubled store unprobed.
const longestBackOff = 5 * time.Minute

// store is a store of any kind, as it really is.
type store struct {
	*Checker
	name    string
	options actors.Options
	users   []*component // its own component, or the groups that lease from it
	client  *work        // stops at an error that needs a restart
	probe   *work        // stops while the store is deadlocked

	deadlocked           bool          // its probes wait on a lock of this process
	awaySince            time.Duration // or never
	latency              time.Duration
	hasLeaked            bool          // some probe will never return
	confirms             bool          // the store says that calls wait for another client
	answered             bool          // the store may have answered since it was added
	calledByWork         bool          // so the store may be probed even for work that does not need it
	underWay             int           // how many calls are under way
	removals             int           // the runtime hears nothing of a call that began before the latest removal
	unsettledUntil       time.Duration // a round of probes may fail or be late until then
	failedAt, answeredAt time.Duration

	// When a call was last refused, doubtful, under way, and confirmed to wait.
	refusedAt, doubtedAt, busyAt, confirmedAt time.Duration
}

func newStore(c *Checker, spec *scenario.Component) *store {
	s := &store{
		Checker: c, name: spec.StoreName(), options: c.options, awaySince: never, unsettledUntil: longAgo,
		failedAt: longAgo, refusedAt: longAgo, doubtedAt: longAgo, busyAt: longAgo, confirmedAt: longAgo,
	}
	if spec.Kind != scenario.LeaseGroups { // a group's options do not reach its lease store
		spec.Options.Apply(&s.options)
	}
	return s
}

func (s *store) present() bool {
	return slices.ContainsFunc(s.users, func(user *component) bool { return user.present })
}

func (s *store) probeTimeout() time.Duration { return max(s.options.StoreDownAfter, time.Second) }

// noticing returns how long the runtime may need to end the probe that is running, and to finish a fresh one.
func (s *store) noticing() time.Duration {
	noticing := s.options.SampleInterval + 2*s.probeTimeout() + 3*s.tick
	if s.hasLeaked {
		noticing += longestBackOff
	}
	return noticing
}

func (s *store) do(step scenario.Step) {
	switch step.Do {
	case scenario.StoreFail, scenario.StoreHang, scenario.LeasesFail, scenario.LeasesHang:
		s.awaySince, s.latency, s.hasLeaked = min(s.awaySince, s.now), 0, s.hasLeaked || step.Leak
		s.deadlocked = step.Wait.Place == scenario.OnLock
	case scenario.StoreSlow, scenario.StoreHeal, scenario.LeasesHeal:
		s.awaySince, s.latency, s.deadlocked = never, step.Latency, false
	case scenario.StoreExplain:
		s.confirms = step.Finding == messages.FindingOutside
	case scenario.ComponentAdd, scenario.ComponentRemove:
		if !s.present() {
			s.client.release()
			s.answered = false
			s.removals++
		}
		s.awaySince, s.answeredAt = max(s.awaySince, s.now), s.now
	default:
		return
	}
	s.unsettledUntil = s.now + s.noticing()
	switch stuck := s.deadlocked && s.present(); {
	case !stuck:
		s.probe.release()
	case !s.probe.stopped:
		s.probe.stop(scenario.Wait{Place: scenario.OnLock})
		s.probe.excuse(s.unsettledUntil)
	}
}

func (s *store) review() {
	away, slow := s.awaySince != never, s.latency > 0 || s.now < s.unsettledUntil
	if away || s.latency >= s.probeTimeout() || slow && s.keepsPausing() {
		s.failedAt = s.now
	}
	if s.failedAt == s.now || slow && s.wokeAt == s.now {
		s.unsettledUntil = s.now + s.noticing()
	}
	if !away {
		s.answered, s.answeredAt = true, s.now
	}
	if s.underWay > 0 {
		s.busyAt = s.now
		s.probe.excuse(s.now) // the model's calls wait on the network, and one of them may hold the lock
	}
	if s.underWay > 0 && s.confirms {
		s.confirmedAt = s.now + s.noticing()
	}
}

// check compares the store's own component with the truth, and allows ample time for the probes.
func (s *store) check(part *component) {
	shownDown := part.shown.status == messages.Down
	showsFailure := part.shown.reason == messages.ReasonRecentFailures || part.shown.reason == messages.ReasonLostContact
	patience := 3 * s.noticing()
	if s.deadlocked { // such probes ignore their context, so the runtime backs off from them as from probes that leak
		patience += longestBackOff
	}
	switch {
	case !shownDown && !s.answered && s.now > s.answeredAt+2*s.tick:
		s.failVerdict(UnknownIsNotUp, part, messages.Down, "has never answered")
	case !shownDown && s.now > max(s.answeredAt, s.wokeAt)+patience:
		s.failVerdict(VerdictsAreTimely, part, messages.Down, "has long been away")
	case showsFailure && s.now > s.failedAt+s.options.FailureWindow+3*s.noticing():
		s.failVerdict(PauseFailsNothing, part, messages.Up, "has not failed")
	}
}

// awaySince returns when the oldest outage began among the stores that the work needs, or never.
func (w *work) awaySince() time.Duration {
	since := never
	for _, s := range w.stores {
		if s.awaySince < since && slices.Contains(w.Needs, s.name) && s.present() {
			since = s.awaySince
		}
	}
	return since
}

func (c *Checker) longestRound() (longest time.Duration) {
	for _, s := range c.stores {
		longest = max(longest, s.probeTimeout())
	}
	return longest + 5*c.tick
}

func (c *Checker) slowestStore() (latency time.Duration) {
	for _, s := range c.stores {
		latency = max(latency, s.latency)
	}
	return latency
}

// store finds a store of any kind, or returns nil. The swarm gives no two stores the same name.
func (c *Checker) store(name string) *store {
	return find(c.stores, func(s *store) bool { return s.name == name })
}

// witness learns of the calls that the host makes between steps. It is a [model.Witness].
func (c *Checker) witness(name string, byWork bool) (ended func(scenario.Result)) {
	c.keepUp()
	s := c.store(name)
	s.underWay++
	s.calledByWork = s.calledByWork || byWork
	removals := s.removals
	return func(result scenario.Result) {
		s.keepUp()
		s.underWay--
		if s.removals == removals {
			s.callEnded(result)
		}
	}
}

func (c *Checker) keepUp() {
	if c.host.World.Monotonic() != c.monotonic {
		c.catchUp()
	}
}

func (s *store) callEnded(result scenario.Result) {
	switch result {
	case scenario.ResultOK, scenario.ResultConflict:
		s.answered, s.answeredAt = true, s.now
		s.client.release()
	case scenario.ResultDoubtful:
		s.doubtedAt = s.now
	default:
		s.refusedAt = s.now
		if !s.justWoke() {
			s.failedAt = s.now
		}
	}
	if result == scenario.ResultNeedsRestart && s.present() {
		s.client.stop(scenario.Wait{})
	}
}
