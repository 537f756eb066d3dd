// Package checker holds a running node to its promises. It learns the truth from what the host does,
// and shares no code with the runtime's rules. Text in quotation marks states the rule behind a line.
//
// The host cannot know when the runtime will probe, so most answers here are a range: the earliest
// time at which a verdict is right, and the latest at which its absence is.
package checker

import (
	"strings"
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

	node        node
	executor    executor
	liveness    liveness
	supervisors []*supervisor
	kinds       []*kind
	stores      []*store
	components  []*component
	byPath      map[string]*component

	changes      int
	unresponsive bool // a report has shown a component so
	stepping     bool // a step has been noted, and has not settled
	ticking      bool
	violation    *Violation
}

// New follows a host that has been built from a scenario, and has taken no step.
func New(host *model.Host, s scenario.Scenario, first *messages.Report) *Checker {
	c := &Checker{host: host, options: s.Options, byPath: map[string]*component{}}
	c.clock = clock{tick: min(time.Second, s.Options.StallTimeout/10), pauseEnd: longAgo}
	c.declare(s.Node)
	host.Witness = witness{c}
	for _, part := range c.components {
		part.shown = shownIn(first, part.path)
		part.present = true
		part.add()
	}
	c.review()
	return c
}

// Violation is the first, or nil.
func (c *Checker) Violation() *Violation { return c.violation }

// Changed is the runtime's subscriber.
func (c *Checker) Changed(change messages.Change) {
	c.changes++
	if part := c.byPath[change.Path]; part != nil {
		part.shown = verdict{change.Status, change.Reason}
		if change.Status == "" {
			part.shown.status = messages.Up // nobody is told when it comes back as that
		}
	}
}

// Doing notes a step that the host is about to take.
func (c *Checker) Doing(step scenario.Step) {
	c.catchUp()
	c.stepping = true
	switch subject, _, _ := strings.Cut(string(step.Do), "."); subject {
	case "store":
		c.store(step.Target).do(step)
	case "leases":
		c.byPath[messages.PathOwnership+"/"+step.Target].truth.(*group).leases.do(step)
	case "commands":
		c.executor.do(step)
	case "dispatcher":
		c.liveness.dispatcher.do(step)
	case "drivers":
		c.liveness.drivers.do(step)
	case "task":
		c.tell(messages.PathSupervisors, step)
	case "runtime":
		c.liveness.do(step)
	case "component":
		c.register(c.byPath[step.Target], step.Do == scenario.ComponentAdd)
	case "group", "reconcile":
		c.tell(messages.PathOwnership, step)
	case "topic", "subscription", "actor", "condition", "supervisor":
		c.tell(subject+"s", step)
	default:
		c.node.do(step)
	}
	c.review()
}

func (c *Checker) tell(parent string, step scenario.Step) {
	if part := c.byPath[parent+"/"+step.Target]; part.present || parent == messages.PathSubscriptions { // a log outlives its reader
		part.do(step)
	}
}

func (c *Checker) register(part *component, present bool) {
	if part.present == present {
		return
	}
	if part.present = present; present {
		part.add()
	} else if leaving, ok := part.truth.(interface{ remove() }); ok {
		leaving.remove()
	}
}

// Done checks what must hold as soon as the host's call has returned.
func (c *Checker) Done() {
	c.stepping = false
	c.catchUp()
	if path, wedge := c.liveness.unasked, c.liveness.runtime.stillSince; path != "" {
		c.liveness.unasked = ""
		c.host.World.Go(func() { c.auditWedged(path, wedge) })
	}
	c.node.checkAtOnce()
}

// Ticked checks everything.
func (c *Checker) Ticked() {
	c.ticking = true
	defer func() { c.ticking = false }()
	c.catchUp()
	c.node.checkAtOnce()
	if !c.started {
		return
	}
	c.ticked()
	c.liveness.check()
	if c.liveness.runtime.blocked {
		return // nothing else is published, which is why that is a stall
	}
	for _, part := range c.components {
		if part.present {
			c.checkVerdict(part)
		}
	}
	c.node.checkReady()
}

func (c *Checker) catchUp() {
	c.moveTo(c.host.World.Monotonic())
	c.review()
}

func (c *Checker) review() {
	for _, s := range c.stores {
		s.review()
	}
	c.liveness.review()
	for _, part := range c.components {
		part.review(c.now)
	}
	c.before = c.now
}
