package runtime

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/errlog"
	"github.com/nodehealth/nodehealth/internal/hostcall"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/tree"
	"github.com/nodehealth/nodehealth/internal/wakeup"
	"github.com/nodehealth/nodehealth/messages"
)

// Cell is the actor of one component. It implements [component.CellServices].
type Cell struct {
	// Set before it is enrolled.
	runtime   *Runtime
	kind      *component.Kind
	path      string
	component component.Component
	sampler   component.Sampler // nil unless samples call the host
	errors    *errlog.Log
	address   wakeup.Address
	entry     tree.Entry

	mu       sync.Mutex // guards the component's state, and the writing of the next three fields
	enrolled bool
	clocks   atomic.Pointer[[]component.Clock] // replaced, never changed in place
	deadline atomic.Int64

	answer    standingAnswer
	alarm     atomic.Int64 // the deadline for which a timer is set, or zero
	position  int          // the cell's index in the registry, under the registry's mutex
	followers []follower   // guarded by the runtime's tuning mutex
}

// NewCell returns a cell with no component. Make the component next, and give it to [Cell.Enrol].
func (r *Runtime) NewCell(kind *component.Kind, settings component.Settings) *Cell {
	c := &Cell{runtime: r, kind: kind, path: kind.Path(settings.Name)}
	c.errors = r.config.Errors.NewLog(c.path, settings.Options.ErrorsStored)
	c.entry.Init(r.config.Tree, c, kind, c.path, settings.Required)
	return c
}

// Woken implements [wakeup.Receiver]. It is the only place where a component is judged.
func (c *Cell) Woken() {
	now := c.Lock()
	defer c.Unlock()
	if c.Removed() {
		return
	}
	c.component.Advance(now)
	verdict, deadline := c.component.Judge(now.At)
	for _, clock := range c.allClocks() {
		deadline = min(deadline, clock.Step(now.At))
	}
	c.setDeadline(now.At, deadline)
	if verdict != c.entry.Verdict() {
		var account *tree.Account
		if c.runtime.config.Tree.Polling() {
			account = new(c.account(now.At, verdict))
		}
		var failure rules.Period
		if dating, ok := c.component.(component.Dating); ok {
			failure = dating.Failure(now.At, verdict)
		}
		c.entry.Set(verdict, now, failure, account)
		c.entry.Announce()
	}
}

// setDeadline leaves a far deadline to the ticker, and sets a timer for one that falls between ticks.
func (c *Cell) setDeadline(now, deadline time.Duration) {
	c.deadline.Store(int64(deadline))
	timeline, alarm := c.runtime.Timeline(), time.Duration(c.alarm.Load())
	if !timeline.Started || deadline <= now || deadline >= timeline.NextTick() || alarm != 0 && alarm <= deadline {
		return
	}
	c.alarm.Store(int64(deadline))
	c.runtime.config.Scheduler.Once(deadline-now, func() {
		c.alarm.CompareAndSwap(int64(deadline), 0)
		c.Wake()
	})
}

// Node implements [component.CellServices].
func (c *Cell) Node() component.Node { return c.runtime }

// Path implements [component.CellServices].
func (c *Cell) Path() string { return c.path }

// Removed implements [component.CellServices].
func (c *Cell) Removed() bool { return c.entry.Removed() }

// Published implements [component.CellServices].
func (c *Cell) Published() (messages.Verdict, time.Duration) {
	return c.entry.Verdict(), time.Duration(c.deadline.Load())
}

// Lock implements [component.CellServices].
func (c *Cell) Lock() rules.Stamp {
	c.mu.Lock()
	c.answer.withdraw()
	return c.runtime.now()
}

// Unlock implements [component.CellServices].
func (c *Cell) Unlock() { c.mu.Unlock() }

// Handle returns the cell as its component sees it.
func (c *Cell) Handle() component.Cell { return component.Cell{CellServices: c} }

// Tell implements [component.CellServices].
func (c *Cell) Tell(change func(now rules.Stamp)) {
	if !c.Removed() {
		c.answer.news.Add(1)
		c.address.Send(wakeup.Func(func() {
			defer c.answer.news.Add(-1)
			c.Handle().Update(change)
		}))
	}
}

// Wake implements [component.CellServices].
func (c *Cell) Wake() {
	if !c.Removed() {
		c.address.Wake()
	}
}

// Go implements [component.CellServices].
func (c *Cell) Go(role string, fn func()) {
	c.runtime.config.Calls.Run(hostcall.Name{Role: role, Path: c.path}, fn)
}

// Errors implements [component.CellServices].
func (c *Cell) Errors() *errlog.Log { return c.errors }

// StoreError implements [component.CellServices].
func (c *Cell) StoreError(err error, operation string, initialConnection bool) {
	c.errors.Add(err, errlog.Circumstances{State: string(c.entry.Verdict().Status), Operation: operation, InitialConnection: initialConnection})
}

// SetSampler implements [component.CellServices].
func (c *Cell) SetSampler(sampler component.Sampler) { c.sampler = sampler }

// AddClock implements [component.CellServices].
func (c *Cell) AddClock(clock component.Clock) {
	if c.Removed() {
		return
	}
	c.clocks.Store(new(append(slices.Clip(c.allClocks()), clock)))
	if c.enrolled {
		clock.Start()
	}
}

// RemoveClock implements [component.CellServices].
func (c *Cell) RemoveClock(clock component.Clock) {
	c.clocks.Store(new(slices.DeleteFunc(slices.Clone(c.allClocks()), func(other component.Clock) bool { return other == clock })))
	clock.Stop()
}

func (c *Cell) allClocks() []component.Clock {
	if clocks := c.clocks.Load(); clocks != nil {
		return *clocks
	}
	return nil
}

func (c *Cell) clockRuns() bool { return slices.ContainsFunc(c.allClocks(), component.Clock.Running) }
