package actors

import (
	"github.com/nodehealth/nodehealth/internal/kinds/executor"
	"github.com/nodehealth/nodehealth/internal/runtime"
	"github.com/nodehealth/nodehealth/messages"
)

// Commands counts the commands of one context. Each of its counting methods is one atomic add.
type Commands struct {
	context  executor.Context
	executor *executor.Executor
	cell     *runtime.Cell // the executor's
	onRemove []func()
}

// AddCommands adds a context whose commands the node runs. While commands are in flight and none
// finishes, in any context, the clock of the kernel stall runs. The options are [Critical], [Answers], [WaitsOn],
// [Override] and [OnRemove].
func (h *NodeHealth) AddCommands(context string, options ...ComponentOption) (*Commands, error) {
	w, err := h.wire(executor.ContextKind, context, options)
	if err != nil {
		return nil, err
	}
	c := &Commands{executor: h.executor, cell: h.runtime.Cell(messages.PathExecutor), onRemove: w.onRemove}
	if !h.executor.Add(&c.context, w.Settings, w.answers) {
		return nil, refuse(executor.ContextKind, context, runtime.ErrNameTaken)
	}
	if err := c.cell.Follow(&c.context, w.overrides(executor.ContextKind), w.base); err != nil {
		h.executor.Remove(&c.context)
		return nil, err
	}
	return c, nil
}

// Begin marks the start of a command. Now and then it also notes its caller, so that the evidence of a stall can
// name the line at which a command is stuck. So call it from the function that runs the command.
func (c *Commands) Begin() { c.context.Begin() }

// End marks the end of a command's work. Do not call it just because the command's caller gave up: that
// would hide a stall.
func (c *Commands) End() { c.context.Ended.Add(1) }

// EndWith is [Commands.End] for a host that knows how the command ended. A context whose commands mostly fail is
// DEGRADED. Nil, a cancellation and an error that [Answers] marks are no failures.
func (c *Commands) EndWith(err error) { c.executor.End(&c.context, err) }

// Progress reports that a long command is getting on. It counts as one that has finished.
func (c *Commands) Progress() { c.context.Reports.Add(1) }

// AppendQueued marks an append that waits for its store.
func (c *Commands) AppendQueued() { c.context.Queued.Add(1) }

// AppendDone marks the end of that wait.
func (c *Commands) AppendDone() { c.context.Queued.Add(-1) }

// Remove takes the context, and its commands in flight, out of the node.
func (c *Commands) Remove() {
	if c.executor.Remove(&c.context) {
		c.cell.Unfollow(&c.context)
		callEach(c.onRemove)
	}
}
