// Package checker holds a running node to its promises. The checker is told why each piece of work stands still,
// and asks two questions: would a restart have helped, and did one come in time? It has no copy of the runtime's rules.
package checker

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/model"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// Checker follows one run.
type Checker struct {
	clock
	host    *model.Host
	options actors.Options

	state          messages.State
	standby, fatal bool

	components  []*component
	stores      []*store
	works       []*work
	accountedAt map[messages.StallKind]time.Duration // when a fault last accounted for each kind of stall

	dispatcher, drivers, runtime *work
	wedgedAt                     time.Duration // when the runtime was last wedged, in monotonic time
	healedAt                     time.Duration // when the runtime last healed, in watched time

	changes      int
	unresponsive bool // a report has shown a component as unresponsive
	ticking      bool
	violation    *Violation
}

// New returns a checker for a host that has been built from a scenario, and has taken no step. first is the host's
// report at that moment.
func New(host *model.Host, s scenario.Scenario, sources []Source, first *messages.Report) *Checker {
	c := &Checker{clock: clock{tick: s.Options.Tick()}, host: host, options: s.Options, accountedAt: map[messages.StallKind]time.Duration{}}
	c.state, c.standby = cmp.Or(s.Node.State, messages.Running), s.Node.Standby
	c.declareComponents(s.Node)
	for _, source := range sources {
		c.declareWork(source)
	}
	c.dispatcher, c.drivers = c.work(model.Dispatcher), c.work(model.Drivers)
	for _, part := range c.components {
		part.shown = shownIn(first, part.path)
		c.add(part)
	}
	host.Witness = c.witness
	return c
}

// Violation returns the first broken promise, or nil.
func (c *Checker) Violation() *Violation { return c.violation }

// Changed notes a change that the runtime has told its subscribers of.
func (c *Checker) Changed(change messages.Change) {
	c.changes++
	if part := c.component(change.Path); part != nil {
		part.shown = verdict{change.Status, change.Reason}
		if change.Status == "" {
			part.shown.status = messages.Up // the component is removed, and subscribers are not told if it comes back UP
		}
	}
}

// Doing notes a step that the host is about to take. The target is a component's path, the name of some work, or empty.
func (c *Checker) Doing(target string, step scenario.Step) {
	c.catchUp()
	c.doToNode(step)
	if w := c.work(target); w != nil {
		c.doToWork(w, step)
	}
	if part := c.component(target); part != nil {
		c.doToComponent(part, step)
	}
}

var lifecycle = []messages.State{messages.New, messages.Starting, messages.Running, messages.Stopping, messages.Stopped}

func (c *Checker) doToNode(step scenario.Step) {
	switch step.Do {
	case scenario.NodeState:
		c.state = lifecycle[max(slices.Index(lifecycle, c.state), slices.Index(lifecycle, step.State))]
	case scenario.NodeActivate:
		c.standby = false
	case scenario.HealthStart, scenario.HealthClose:
		c.setStarted(step.Do == scenario.HealthStart)
	case scenario.ProcessPause:
		c.resumesAt = c.monotonic + step.For
	case scenario.Fatal, scenario.LoopPanic:
		c.fatal = true
	case scenario.RuntimeWedge:
		c.runtime.stop(step.Wait)
		c.wedgedAt = c.monotonic
	case scenario.RuntimeHeal:
		c.runtime.release()
		c.healedAt = c.now
	}
}

// Done checks what must hold as soon as the host has taken a step.
func (c *Checker) Done(step scenario.Step) {
	c.catchUp()
	if step.Do == scenario.RuntimeWedge && step.Target != "" {
		c.host.World.Go(func() { c.auditWedged(step.Target) })
	}
	c.checkLifecycle()
}

// Ticked checks every promise. Call it after each tick.
func (c *Checker) Ticked() {
	c.ticking = true
	defer func() { c.ticking = false }()
	c.catchUp()
	c.checkLifecycle()
	if !c.started {
		return
	}
	c.ticked()
	c.checkRestarts()
	if c.runtime.stopped {
		return // a wedged runtime publishes no other verdict, which is why being wedged is a stall
	}
	for _, part := range c.present() {
		c.checkComponent(part)
		c.checkSign(part)
	}
	if ready := c.shouldBeReady(); ready != c.host.Health.Ready() {
		c.fail(VerdictsAreTimely, scenario.Expect{Ready: new(ready)}, "ready is %t, and the components say otherwise", !ready)
	}
}

func (c *Checker) catchUp() {
	c.moveTo(c.host.World.Monotonic())
	for _, s := range c.stores {
		s.review()
	}
	for _, w := range c.works {
		w.review()
	}
}

// serving reports whether the node may be ready, and its work may stall.
func (c *Checker) serving() bool { return c.state == messages.Running && c.started }

func (c *Checker) checkLifecycle() {
	ready, live := c.host.Health.Ready(), c.host.Health.Live()
	switch {
	case c.fatal && (ready || live):
		c.fail(FatalIsForGood, scenario.Expect{Ready: new(false), Live: new(false)}, "after a fatal error, ready is %t and live is %t", ready, live)
	case !c.fatal && !c.serving() && (ready || !live):
		c.fail(VerdictsAreTimely, scenario.Expect{Ready: new(false), Live: new(true)},
			"the node is %s and started is %t, but ready is %t and live is %t", c.state, c.started, ready, live)
	}
}

// find returns the first item that matches, or nil.
func find[T any](list []*T, matches func(*T) bool) *T {
	if i := slices.IndexFunc(list, matches); i >= 0 {
		return list[i]
	}
	return nil
}
