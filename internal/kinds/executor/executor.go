// Package executor is the component that folds the counters of every context of commands, and measures the
// kernel stall.
package executor

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/stall"
	"github.com/nodehealth/nodehealth/messages"
)

// Kind is that of the component.
var Kind = &component.Kind{Noun: "component", Section: rules.SectionExecutor, Reports: messages.KindExecutor}

// Executor is the component.
type Executor struct {
	cell  component.Cell
	board *stall.Board
	inUse atomic.Bool

	// Under the cell's mutex.
	rule     rules.Executor
	shared   *clock // of the contexts that have none of their own
	contexts []*Context
	counts   []*rules.Context // of those
}

// New returns one with no context.
func New(cell component.Cell, board *stall.Board, options rules.Options) *Executor {
	e := &Executor{cell: cell, board: board}
	e.shared = e.newClock(options, "", "no command in flight", sharesClock)
	e.Tune(0, options)
	return e
}

func (e *Executor) setContexts(contexts []*Context) {
	e.contexts, e.counts = contexts, nil
	for _, c := range contexts {
		e.counts = append(e.counts, &c.rule)
	}
	e.inUse.Store(len(contexts) > 0)
}

// waits is what the commands in flight of some contexts wait on.
func (e *Executor) waits(among func(*Context) bool) (all []component.Waits) {
	for _, c := range e.contexts {
		if c.rule.InFlight > 0 && among(c) {
			all = append(all, c.waits)
		}
	}
	return all
}

// Tune implements [component.Component].
func (e *Executor) Tune(now time.Duration, o rules.Options) {
	e.rule.MaxInFlight, e.rule.Saturation = o.MaxInFlight, o.ExecutorSaturation
	e.shared.tune(now, o)
}

// Moved implements [component.Component].
func (e *Executor) Moved() bool { return e.inUse.Load() }

// Advance implements [component.Component].
func (e *Executor) Advance(now rules.Stamp) {
	moved := false
	for _, c := range e.contexts {
		c.allowNotes(now.At)
		c.moved = c.count(now.At, &c.rule)
		moved = moved || c.moved
		e.countOutcomes(now.At, c)
	}
	e.rule.Observe(now.At, e.counts, moved)
	e.track(now.At, e.shared, e.rule.Kernel.StillSince(), moved)
	for _, c := range e.contexts {
		if c.clock != nil {
			e.track(now.At, c.clock, c.rule.StillSince(), c.moved)
		}
	}
}

// Judge implements [component.Component].
func (e *Executor) Judge(now time.Duration) (messages.Verdict, time.Duration) {
	return e.rule.Verdict(now), e.rule.Deadline(now)
}

// Details implements [component.Component].
func (e *Executor) Details(now time.Duration) messages.Details {
	details := &messages.ExecutorDetails{
		MaxInFlight: e.rule.MaxInFlight, StuckContext: e.rule.StuckContext(now),
		Contexts: make(map[string]messages.ContextDetails, len(e.contexts)),
	}
	for _, c := range e.contexts {
		count := c.rule // a copy, since a request changes nothing
		c.count(now, &count)
		share, _ := count.Outcomes.Failing(now)
		details.Contexts[count.Name] = messages.ContextDetails{CommandsInFlight: count.InFlight, AppendsQueued: max(c.Queued.Load(), 0), FailureShare: share}
		details.CommandsInFlight += count.InFlight
	}
	return details
}

// IsSymptom implements [component.Component].
func (e *Executor) IsSymptom(now time.Duration, verdict messages.Verdict) bool {
	all, stuck := e.waits(func(*Context) bool { return true }), e.rule.StuckContext(now)
	if i := slices.IndexFunc(e.contexts, func(c *Context) bool { return c.rule.Name == stuck }); i >= 0 && verdict.Reason == messages.ReasonContextStuck {
		all = []component.Waits{e.contexts[i].waits}
	}
	if verdict.Reason == messages.ReasonMostlyFailing {
		for _, c := range e.contexts {
			all = append(all, c.waits)
		}
	}
	return stall.AnyAway(e.board.StoresFor(now, all...), now)
}
