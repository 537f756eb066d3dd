// Package executor is the component that reads the counters of every group of commands, and measures the stall
// "kernel".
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

// Kind describes this kind of component to the runtime.
var Kind = &component.Kind{Noun: "component", Section: rules.SectionExecutor, Reports: messages.KindExecutor}

// Executor follows all the groups of commands of a node.
type Executor struct {
	stall.Base
	inUse atomic.Bool

	// Under the cell's mutex.
	rule   rules.Executor
	shared *clock // the clock of the groups that have none of their own
	groups []*Group
	counts []*rules.CommandGroup // the rule of each group
}

// New returns an executor with no groups.
func New(base stall.Base, options rules.Options) *Executor {
	e := &Executor{Base: base}
	e.shared = e.newClock(options, "", "no command in flight", sharesClock)
	e.Tune(0, options)
	return e
}

func (e *Executor) setGroups(groups []*Group) {
	e.groups, e.counts = groups, nil
	for _, g := range groups {
		e.counts = append(e.counts, &g.rule)
	}
	e.inUse.Store(len(groups) > 0)
}

// waits returns the stores that the chosen groups wait on, for the groups that have commands in flight.
func (e *Executor) waits(among func(*Group) bool) (all []component.Waits) {
	for _, g := range e.groups {
		if g.rule.InFlight > 0 && among(g) {
			all = append(all, g.waits)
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
	for _, g := range e.groups {
		g.allowNotes(now.At)
		g.moved = g.count(now.At, &g.rule)
		moved = moved || g.moved
		succeeded := g.rule.Outcomes.Count(now.At, g.Ended.Load(), g.failed.Load())
		if succeeded {
			e.Cell.Errors().Clear(g.rule.Name)
		}
	}
	e.rule.Observe(now.At, e.counts, moved)
	e.track(now.At, e.shared, e.rule.Kernel.StillSince(), moved)
	for _, g := range e.groups {
		if g.clock != nil {
			e.track(now.At, g.clock, g.rule.StillSince(), g.moved)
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
		MaxInFlight: e.rule.MaxInFlight, StuckContext: e.rule.StuckGroup(now),
		Contexts: make(map[string]messages.ContextDetails, len(e.groups)),
	}
	for _, g := range e.groups {
		count := g.rule // a copy, since a request changes nothing
		g.count(now, &count)
		share, _ := count.Outcomes.Failing(now)
		details.Contexts[count.Name] = messages.ContextDetails{CommandsInFlight: count.InFlight, AppendsQueued: max(g.Queued.Load(), 0), FailureShare: share}
		details.CommandsInFlight += count.InFlight
	}
	return details
}

// IsSymptom implements [component.Component].
func (e *Executor) IsSymptom(now time.Duration, verdict messages.Verdict) bool {
	all, stuck := e.waits(func(*Group) bool { return true }), e.rule.StuckGroup(now)
	if i := slices.IndexFunc(e.groups, func(g *Group) bool { return g.rule.Name == stuck }); i >= 0 && verdict.Reason == messages.ReasonContextStuck {
		all = []component.Waits{e.groups[i].waits}
	}
	if verdict.Reason == messages.ReasonMostlyFailing {
		for _, g := range e.groups {
			all = append(all, g.waits)
		}
	}
	return stall.AnyAway(e.Board.StoresFor(now, all...), now)
}
