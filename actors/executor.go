package actors

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

var executorSpecies = &species{noun: "component", kind: messages.KindExecutor}

// executor folds the counters of every [Commands], and measures the kernel stall.
type executor struct {
	cell  cell
	inUse atomic.Bool
	stall *stall // of the contexts that have none of their own

	// Under the cell's mutex.
	rule     rules.Executor
	contexts []*Commands
	counts   []*rules.Context // of those
}

func (e *executor) init(h *NodeHealth) error {
	o := h.options
	e.rule = rules.Executor{MaxInFlight: o.MaxInFlight, Saturation: o.ExecutorSaturation}
	e.cell.init(h, executorSpecies, messages.PathExecutor, &wiring{options: o}, e)
	e.stall = newStall(&e.cell, messages.StallKernel, "", o, rules.CountedWork)
	e.stall.waits = func() []waitList { return e.waits(func(c *Commands) bool { return c.stall == nil }) }
	return h.enrol(&e.cell, e.stall)
}

func (e *executor) setContexts(contexts []*Commands) {
	e.contexts, e.counts = contexts, nil
	for _, c := range contexts {
		e.counts = append(e.counts, &c.rule)
	}
	e.inUse.Store(len(contexts) > 0)
}

// waits is what the commands in flight of some contexts wait on.
func (e *executor) waits(among func(*Commands) bool) (lists []waitList) {
	for _, c := range e.contexts {
		if c.rule.InFlight > 0 && among(c) {
			lists = append(lists, c.waits)
		}
	}
	return lists
}

func (e *executor) moved() bool { return e.inUse.Load() }

func (e *executor) advance(now rules.Stamp) {
	finished := false
	for _, c := range e.contexts {
		ended := c.ended.Load()
		finished = c.rule.Count(now.At, c.begun.Load(), ended, c.reports.Load()) || finished
	}
	e.rule.Observe(now.At, e.counts, finished)
	e.stall.track(now.At, e.rule.Kernel.StillSince())
	for _, c := range e.contexts {
		if c.stall != nil {
			c.stall.track(now.At, c.rule.StillSince())
		}
	}
}

func (e *executor) judge(now time.Duration) (messages.Verdict, time.Duration) {
	return e.rule.Verdict(now), e.rule.Deadline(now)
}

func (e *executor) details(now time.Duration) messages.Details {
	details := &messages.ExecutorDetails{
		MaxInFlight: e.rule.MaxInFlight, StuckContext: e.rule.StuckContext(now),
		Contexts: make(map[string]messages.ContextDetails, len(e.contexts)),
	}
	for _, c := range e.contexts {
		count, ended := c.rule, c.ended.Load() // a copy, since a request changes nothing
		count.Count(now, c.begun.Load(), ended, 0)
		details.Contexts[count.Name] = messages.ContextDetails{CommandsInFlight: count.InFlight, AppendsQueued: max(c.queued.Load(), 0)}
		details.CommandsInFlight += count.InFlight
	}
	return details
}

func (e *executor) follows(now time.Duration, verdict messages.Verdict) bool {
	lists := e.waits(func(*Commands) bool { return true })
	stuck := e.rule.StuckContext(now)
	if i := slices.IndexFunc(e.contexts, func(c *Commands) bool { return c.rule.Name == stuck }); i >= 0 && verdict.Reason == messages.ReasonContextStuck {
		lists = []waitList{e.contexts[i].waits}
	}
	return anyAway(e.cell.health.storesFor(now, lists...), now)
}
