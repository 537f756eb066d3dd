package actors

import (
	"slices"
	"sync/atomic"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

var commandsSpecies = &species{noun: "context", accepts: []string{"WaitsOn", "Critical"}, overrides: stallOverrides}

// Commands counts the commands of one context. Each of its counting methods is one atomic add.
type Commands struct {
	begun, ended, reports atomic.Uint64
	queued                atomic.Int64

	executor *executor
	waits    waitList
	onRemove []func()
	stall    *stall        // nil if it shares the executor's
	rule     rules.Context // under the executor's mutex
}

// AddCommands adds a context whose commands the node runs. While commands are in flight and none
// finishes, in any context, the clock of the kernel stall runs. The options are [Critical], [WaitsOn],
// [Override] and [OnRemove].
func (h *NodeHealth) AddCommands(context string, options ...ComponentOption) (*Commands, error) {
	w, err := h.wire(commandsSpecies, context, options)
	if err != nil {
		return nil, err
	}
	e := &h.executor
	c := &Commands{executor: e, waits: w.waits.or(writePath), onRemove: w.onRemove}
	c.rule = rules.Context{
		Name: context, StallTimeout: w.options.StallTimeout, Critical: w.critical,
		OwnClock: w.critical || h.stallLimits(w.options) != h.stallLimits(h.options),
	}
	e.cell.update(func(rules.Stamp) {
		if slices.ContainsFunc(e.contexts, func(other *Commands) bool { return other.rule.Name == context }) {
			err = commandsSpecies.refuse(context, errNameTaken)
			return
		}
		e.setContexts(append(e.contexts, c))
		if c.rule.OwnClock {
			c.stall = newStall(&e.cell, messages.StallKernel, context, w.options, rules.CountedWork)
			c.stall.waits = func() []waitList { return []waitList{c.waits} }
			e.cell.addStall(c.stall)
		}
	})
	if err != nil {
		return nil, err
	}
	return c, nil
}

// Begin marks the start of a command.
func (c *Commands) Begin() { c.begun.Add(1) }

// End marks the end of a command's work. Do not call it just because the command's caller gave up: that
// would hide a stall.
func (c *Commands) End() { c.ended.Add(1) }

// Progress reports that a long command is getting on. It counts as one that has finished.
func (c *Commands) Progress() { c.reports.Add(1) }

// AppendQueued marks an append that waits for its store.
func (c *Commands) AppendQueued() { c.queued.Add(1) }

// AppendDone marks the end of that wait.
func (c *Commands) AppendDone() { c.queued.Add(-1) }

// Remove takes the context, and its commands in flight, out of the node.
func (c *Commands) Remove() {
	e, found := c.executor, false
	e.cell.update(func(rules.Stamp) {
		if i := slices.Index(e.contexts, c); i >= 0 {
			found = true
			e.setContexts(slices.Delete(e.contexts, i, i+1))
			if c.stall != nil {
				e.cell.removeStall(c.stall)
			}
		}
	})
	if found {
		for _, release := range c.onRemove {
			release()
		}
	}
}
