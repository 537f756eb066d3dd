package executor

import (
	"context"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/errchain"
	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/hostcall"
	"github.com/nodehealth/nodehealth/internal/rules"
)

// GroupKind says which options a group of commands takes. A group has no cell of its own.
var GroupKind = &component.Kind{Noun: "context", Accepts: component.WaitsOn | component.Critical | component.Answers, Thresholds: rules.StallThresholds | rules.FailureThresholds}

// Group counts one named group of commands.
type Group struct {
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
	rule     rules.CommandGroup
	clock    *clock // nil if the group shares the executor's clock
	moved    bool   // a command ended or made progress before the last tick
	lapses   component.Clock
	raisedAt time.Duration // when noteUpTo was last raised
}

// Add makes a group part of the executor. It returns false if the group's name is taken.
func (e *Executor) Add(g *Group, settings component.Settings) (added bool) {
	g.answers = settings.Answers
	e.Cell.Update(func(rules.Stamp) {
		if slices.ContainsFunc(e.groups, func(other *Group) bool { return other.rule.Name == settings.Name }) {
			return
		}
		added, g.waits, g.rule = true, settings.Waits.Or(component.WritePath), rules.CommandGroup{
			Name: settings.Name, Critical: settings.Critical, OwnClock: settings.Critical || settings.Overridden,
		}
		g.Tune(0, settings.Options)
		e.setGroups(append(e.groups, g))
		if g.rule.OwnClock {
			g.clock = e.newClock(settings.Options, settings.Name, "no command of "+strconv.Quote(settings.Name), g.is)
		}
		e.Board.WantCensuses()
		e.watchLapses(g)
	})
	return added
}

// Remove takes a group out of the executor, and reports whether the group was there.
func (e *Executor) Remove(g *Group) (removed bool) {
	e.Cell.Update(func(rules.Stamp) {
		i := slices.Index(e.groups, g)
		removed = i >= 0
		if !removed {
			return
		}
		e.Cell.RemoveClock(g.lapses)
		e.setGroups(slices.Delete(e.groups, i, i+1))
		if g.clock != nil {
			e.Cell.RemoveClock(g.clock.meter)
			e.Cell.RemoveClock(g.clock.source)
		}
	})
	return removed
}

// Tune implements [component.Tunable].
func (g *Group) Tune(now time.Duration, o rules.Options) {
	g.rule.StallTimeout, g.rule.Outcomes.Window = o.StallTimeout, o.FailureWindow
	g.clock.tune(now, o)
}

func (g *Group) count(now time.Duration, rule *rules.CommandGroup) (moved bool) {
	ended := g.Ended.Load() // first, so that a command that slips between the two reads is not unmatched
	return rule.Count(now, g.begun.Load(), ended, g.Reports.Load())
}

// End counts the end of a command, and counts a failure if err is one.
func (e *Executor) End(g *Group, err error) {
	defer g.Ended.Add(1)
	if err == nil || errchain.Is(err, context.Canceled) || hostcall.Matches(g.answers, err) {
		return
	}
	g.failed.Add(1)
	tick := e.Node.Timeline().Ticks
	previous := g.storedAt.Swap(tick)
	if previous != tick { // one error is stored in each tick, so that a flood costs little
		e.Cell.StoreError(err, g.rule.Name, false)
	}
}
