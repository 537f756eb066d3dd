package actors

import (
	"github.com/nodehealth/nodehealth/internal/kinds/executor"
	"github.com/nodehealth/nodehealth/internal/runtime"
	"github.com/nodehealth/nodehealth/messages"
)

// Commands counts one named group of commands. A command is a short unit of work, such as a write. Each counting method
// costs one atomic add.
type Commands struct {
	group    executor.Group
	executor *executor.Executor
	cell     *runtime.Cell // the executor's
	onRemove []func()
}

// AddCommands adds a named group of commands. By default, liveness fails only if commands are in flight and no group
// finishes any for StallTimeout. That is the stall "kernel". Mark a group [Critical] to judge that group alone. The
// report calls a group a context, as in [messages.ContextDetails].
//
// The options are [Critical], [Answers], [WaitsOn], [Override] and [OnRemove].
func (h *NodeHealth) AddCommands(group string, options ...ComponentOption) (*Commands, error) {
	w := h.wire(executor.GroupKind, group, options)
	if w.err != nil {
		return nil, w.err
	}
	c := &Commands{executor: h.executor, cell: h.runtime.Cell(messages.PathExecutor), onRemove: w.onRemove}
	added := h.executor.Add(&c.group, w.Settings)
	if !added {
		return nil, refuse(executor.GroupKind, group, runtime.ErrNameTaken)
	}
	if err := c.cell.Follow(&c.group, w.overrides(), w.base); err != nil {
		h.executor.Remove(&c.group)
		return nil, err
	}
	return c, nil
}

// Begin marks the start of a command. [Commands.End] or [Commands.EndWith] must follow. Call Begin from the function
// that runs the command: Begin sometimes records its caller, so that the runtime can find the goroutine of a stuck
// command.
func (c *Commands) Begin() { c.group.Begin() }

// End marks the end of a command's work. Do not call it just because the command's caller gave up: that
// would hide a stall.
func (c *Commands) End() { c.group.Ended.Add(1) }

// EndWith is [Commands.End] for a host that knows how the command ended. If most commands of a group fail, the executor
// is DEGRADED. Nil, a cancellation and an error that [Answers] marks are not failures.
func (c *Commands) EndWith(err error) { c.executor.End(&c.group, err) }

// Progress reports that a long command is making progress. The report resets the stall's clock, as a finished command
// does.
func (c *Commands) Progress() { c.group.Reports.Add(1) }

// AppendQueued marks the start of an append's wait for its store. The count shows in the report, and changes no
// verdict.
func (c *Commands) AppendQueued() { c.group.Queued.Add(1) }

// AppendDone marks the end of a wait that [Commands.AppendQueued] began.
func (c *Commands) AppendDone() { c.group.Queued.Add(-1) }

// Remove takes the group, and its commands in flight, out of the node.
func (c *Commands) Remove() {
	removed := c.executor.Remove(&c.group)
	if removed {
		c.cell.Unfollow(&c.group)
		callEach(c.onRemove)
	}
}
