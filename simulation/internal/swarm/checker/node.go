package checker

import (
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

var lifecycle = []messages.State{messages.New, messages.Starting, messages.Running, messages.Stopping, messages.Stopped}

// node is the truth of the process as a whole.
type node struct {
	*Checker
	state          messages.State
	standby, fatal bool
	watchedSince   time.Duration
	resumesAt      time.Duration // the monotonic end of the latest pause
}

func (*node) add() {}

// watched is when the stall clocks run: "only while the node is RUNNING and the runtime is started".
func (n *node) watched() bool { return n.state == messages.Running && n.started }

func (n *node) do(step scenario.Step) {
	n.noteIf(&n.watchedSince, !n.watched())
	switch step.Do {
	case scenario.NodeState:
		if slices.Index(lifecycle, step.State) > slices.Index(lifecycle, n.state) {
			n.state = step.State
		}
	case scenario.NodeActivate:
		n.standby = false
		for _, part := range n.components {
			if activated, ok := part.truth.(interface{ activate() }); ok {
				activated.activate()
			}
		}
	case scenario.HealthStart, scenario.HealthClose:
		if starts := step.Do == scenario.HealthStart; starts != n.started {
			n.ticked()
			n.started = starts
			n.interruptProbes(0)
		}
	case scenario.ProcessPause:
		n.resumesAt = n.monotonic + step.For
		n.interruptProbes(step.For)
		for _, part := range n.components {
			if s, ok := part.truth.(*subscription); ok {
				s.loggedTo += step.For // a log stands still in a pause
			}
		}
	case scenario.Fatal, scenario.LoopPanic:
		n.fatal = true
	default: // "the wall clock only labels events"
	}
}

func (n *node) interruptProbes(length time.Duration) {
	for _, s := range n.stores {
		s.interrupt(length)
	}
}

func (n *node) judge(r *ruling) {
	r.when(n.fatal, messages.Down, messages.ReasonFatal)
	r.when(n.state != messages.Running, messages.Down, messages.ReasonNotRunning)
	r.when(!n.started, messages.Down, messages.ReasonNotWatched)
	r.otherwiseUp()
}

// checkAtOnce has no grace: "once a call that sets the lifecycle state or reports a fatal has returned,
// every reader sees it".
func (n *node) checkAtOnce() {
	switch ready, live := n.host.Health.Ready(), n.host.Health.Live(); {
	case n.fatal && (ready || live):
		n.fail(FatalIsForGood, scenario.Expect{Ready: new(false), Live: new(false)}, "after a fatal error, ready is %t and live is %t", ready, live)
	case n.fatal || n.watched():
	case ready || !live:
		n.fail(VerdictsAreTimely, scenario.Expect{Ready: new(false), Live: new(true)},
			"the node is %s and started is %t, but ready is %t and live is %t", n.state, n.started, ready, live)
	}
}

// checkReady holds the plain probe to the components, which are held to the truth.
func (n *node) checkReady() {
	if ready := n.shouldBeReady(); ready != n.host.Health.Ready() {
		n.fail(VerdictsAreTimely, scenario.Expect{Ready: new(ready)}, "ready is %t, and the components say otherwise", !ready)
	}
}

func (n *node) shouldBeReady() bool {
	return !slices.ContainsFunc(n.components, func(part *component) bool {
		return part.present && part.gates && part.shown.status == messages.Down
	})
}
