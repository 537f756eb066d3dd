package executor

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/errchain"
	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/hostcall"
	"github.com/nodehealth/nodehealth/internal/rules"
)

// ContextKind says which options a context takes. It has no cell of its own.
var ContextKind = &component.Kind{Noun: "context", Accepts: component.WaitsOn | component.Critical | component.Answers, Thresholds: rules.StallThresholds | rules.FailureThresholds}

// Context counts the commands of one context.
type Context struct {
	// The host adds to these.
	begun, Ended, Reports atomic.Uint64
	Queued                atomic.Int64
	failed                atomic.Uint64
	storedAt              atomic.Uint64      // the tick at which an error was last kept
	answers               []func(error) bool // set by Add

	// The cell raises noteUpTo, and the host then notes where the commands up to that number begin.
	noteUpTo atomic.Uint64
	starts   evidence.Starts

	// Under the executor's mutex.
	waits    component.Waits
	rule     rules.Context
	clock    *clock // nil if it shares the executor's
	moved    bool   // at the last tick
	lapses   component.Clock
	raisedAt time.Duration // when noteUpTo last was
}

// Add makes a context part of the executor, unless its name is taken.
func (e *Executor) Add(c *Context, settings component.Settings, answers []func(error) bool) (added bool) {
	c.answers = answers
	e.cell.Update(func(rules.Stamp) {
		if slices.ContainsFunc(e.contexts, func(other *Context) bool { return other.rule.Name == settings.Name }) {
			return
		}
		added, c.waits, c.rule = true, settings.Waits.Or(component.WritePath), rules.Context{
			Name: settings.Name, Critical: settings.Critical, OwnClock: settings.Critical || settings.Overridden,
		}
		c.Tune(0, settings.Options)
		e.setContexts(append(e.contexts, c))
		if c.rule.OwnClock {
			c.clock = e.newClock(settings.Options, settings.Name, "no command of "+settings.Name, c.is)
		}
		e.board.WantCensuses()
		e.watchLapses(c)
	})
	return added
}

// Remove takes a context out, and reports whether it was there.
func (e *Executor) Remove(c *Context) (removed bool) {
	e.cell.Update(func(rules.Stamp) {
		i := slices.Index(e.contexts, c)
		removed = i >= 0
		if !removed {
			return
		}
		e.cell.RemoveClock(c.lapses)
		e.setContexts(slices.Delete(e.contexts, i, i+1))
		if c.clock != nil {
			e.cell.RemoveClock(c.clock.meter)
			e.cell.RemoveClock(c.clock.source)
		}
	})
	return removed
}

// Tune implements [component.Tunable].
func (c *Context) Tune(now time.Duration, o rules.Options) {
	c.rule.StallTimeout, c.rule.Outcomes.Window = o.StallTimeout, o.FailureWindow
	c.clock.tune(now, o)
}

func (c *Context) count(now time.Duration, rule *rules.Context) (moved bool) {
	ended := c.Ended.Load() // first, so that a command that slips between the two reads is not unmatched
	return rule.Count(now, c.begun.Load(), ended, c.Reports.Load())
}

// End counts a command by its error.
func (e *Executor) End(c *Context, err error) {
	defer c.Ended.Add(1)
	if err == nil || errchain.Is(err, context.Canceled) || hostcall.Matches(c.answers, err) {
		return
	}
	c.failed.Add(1)
	if tick := e.cell.Node().Timeline().Ticks; c.storedAt.Swap(tick) != tick { // one a tick, so that a flood costs little
		e.cell.StoreError(err, c.rule.Name, false)
	}
}

func (e *Executor) countOutcomes(now time.Duration, c *Context) {
	if c.rule.Outcomes.Count(now, c.Ended.Load(), c.failed.Load()) {
		e.cell.Errors().Clear(c.rule.Name)
	}
}
