package actors

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/nodehealth/nodehealth/internal/errlog"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

// component is what differs from one kind of cell to the next. Except for moved, its methods run under
// the cell's mutex, and so must run none of the host's code.
type component interface {
	// moved tells the ticker, from atomics alone, that the cell must be woken.
	moved() bool
	// advance folds counters, and starts the work that is due.
	advance(now rules.Stamp)
	// judge gives the verdict, and the next time at which the cell must be woken.
	judge(now time.Duration) (verdict messages.Verdict, deadline time.Duration)
	// details changes nothing.
	details(now time.Duration) messages.Details
}

// follower is a component whose trouble may only follow from that of a store.
type follower interface {
	follows(now time.Duration, verdict messages.Verdict) bool
}

// cell is the actor of one component.
//
// The host's reports change the component's rule under mu and then wake the actor, so that no flood of
// them can grow a mailbox. Only the actor judges. A cell may lock a store's cell, never the reverse.
type cell struct {
	address
	health    *NodeHealth
	species   *species
	path      string
	component component
	errors    *errlog.Log
	sampler   sampler                  // nil unless samples call the host
	stalls    atomic.Pointer[[]*stall] // replaced under mu, never changed in place
	required  bool
	waits     waitList
	onRemove  []func()

	mu       sync.Mutex
	deadline atomic.Int64
	alarm    atomic.Int64 // the deadline for which a timer is set, or zero
	standing atomic.Pointer[standing]
	changed  atomic.Bool // a cellChanged is in the aggregator's mailbox
	removed  atomic.Bool

	// Under mu.
	restart      rules.Restart
	restartStall *stall // nil until an error has needed a restart

	position    int       // in the roster, under its mutex
	unpublished *gate     // that it holds shut until the aggregator knows of it
	leaf        *treeNode // the aggregator's own
}

// standing is a verdict, and when it was reached.
type standing struct {
	messages.Verdict
	at rules.Stamp
}

// init prepares a cell, whose component may then be set up and given to enrol.
func (c *cell) init(h *NodeHealth, s *species, name string, w *wiring, component component) {
	c.health, c.species, c.component, c.path = h, s, component, name
	if s.parent != "" {
		c.path = s.parent + "/" + name
	}
	c.required, c.waits, c.onRemove = w.required, w.waits, w.onRemove
	c.restart.After = w.options.StoreDownAfter
	c.errors = h.shelf.NewLog(c.path, w.options.ErrorsStored)
}

// Receive implements [actor.Actor].
func (c *cell) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case wakeUp:
		c.acknowledge(c.step)
	case question:
		c.answer()
	case freshAnswer:
		c.update(message.deliver)
	}
}

// update changes the component's rule from outside the actor.
func (c *cell) update(change func(now rules.Stamp)) {
	c.locked(change)
	c.wake()
}

func (c *cell) locked(use func(now rules.Stamp)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	use(c.health.now())
}

func (c *cell) wake() {
	if !c.removed.Load() {
		c.address.wake()
	}
}

func (c *cell) step() {
	c.locked(func(now rules.Stamp) {
		if c.removed.Load() {
			return
		}
		c.component.advance(now)
		verdict, deadline := c.component.judge(now.At)
		for _, s := range c.allStalls() {
			deadline = min(deadline, s.rule.Deadline())
		}
		if c.restartStall != nil {
			deadline = min(deadline, c.showRestart(now.At))
		}
		c.setDeadline(now.At, deadline)
		if verdict != c.standing.Load().Verdict {
			c.standing.Store(&standing{verdict, now})
			c.tellAggregator()
		}
	})
}

// setDeadline leaves a far deadline to the ticker, and sets a timer for one that falls between ticks.
func (c *cell) setDeadline(now, deadline time.Duration) {
	c.deadline.Store(int64(deadline))
	timeline, alarm := c.health.timeline.Load(), time.Duration(c.alarm.Load())
	if !timeline.Started || deadline <= now || deadline >= timeline.NextTick() || alarm != 0 && alarm <= deadline {
		return
	}
	c.alarm.Store(int64(deadline))
	c.health.scheduler.Once(deadline-now, func() {
		c.alarm.CompareAndSwap(int64(deadline), 0)
		c.wake()
	})
}

func (c *cell) tellAggregator() {
	if c.species.kind != "" && c.changed.CompareAndSwap(false, true) {
		c.root.Send(c.health.aggregator.pid, cellChanged{c})
	}
}

func (c *cell) answer() {
	answer := &cellAnswer{cell: c}
	defer c.root.Send(c.health.aggregator.pid, answer) // even after a panic, or it is never asked again
	if c.queued.Load() {
		c.step() // the wake-up for a report that the host has made may be behind the question
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	now, verdict := c.health.watched(), c.standing.Load().Verdict
	answer.details = c.component.details(now)
	if verdict.Status == messages.Up {
		return
	}
	if f, ok := c.component.(follower); ok {
		answer.follows = f.follows(now, verdict)
	} else {
		answer.follows = anyAway(c.waits.stores, now)
	}
}

// storeError keeps an error in the history, under the status that the component has now.
func (c *cell) storeError(err error, operation string, initialConnection bool) {
	c.errors.Add(err, errlog.Context{
		State: string(c.standing.Load().Status), Operation: operation, InitialConnection: initialConnection,
	})
}

func (c *cell) allStalls() []*stall {
	if stalls := c.stalls.Load(); stalls != nil {
		return *stalls
	}
	return nil
}

// clockRuns reports whether the cell must be woken at each tick for one of its stalls.
func (c *cell) clockRuns() bool {
	return slices.ContainsFunc(c.allStalls(), func(s *stall) bool { return s.running.Load() })
}

// addStall and removeStall need the cell's mutex.
func (c *cell) addStall(s *stall) {
	c.stalls.Store(new(append(slices.Clip(c.allStalls()), s)))
	c.health.roster.addStalls(s)
}

func (c *cell) removeStall(s *stall) {
	s.followCalls(nil)
	c.stalls.Store(new(slices.DeleteFunc(slices.Clone(c.allStalls()), func(other *stall) bool { return other == s })))
	c.health.roster.removeStall(s)
	c.health.liveness.cell.wake()
}
