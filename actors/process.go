package actors

import (
	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/kinds/process"
	"github.com/nodehealth/nodehealth/messages"
)

// Process is the component that says when the process as a whole has struggled, or is about to run out.
type Process struct{ handle }

// AddProcess adds the component "process". It is DEGRADED for FailureWindow after a pause, after a goroutine
// has waited a second for a core, and after the garbage collector has run into its CPU limit. It also warns
// before the process runs out: on Linux of file descriptors and of its cgroup's memory, and anywhere of
// goroutines that only ever grow, with the line where they pile up.
//
// It is also DEGRADED while a goroutine that runs no watched work has waited on a mutex for StallTimeout. That fails
// no probe by default. With [Critical], the wait is judged like any other work, and can fail liveness.
//
// The other options are [WaitsOn], [Override] and [OnRemove]. In a simulation it does not see the real process.
func (h *NodeHealth) AddProcess(options ...ComponentOption) (*Process, error) {
	w, err := h.wire(process.Kind, messages.PathProcess, options)
	if err != nil {
		return nil, err
	}
	added, _, err := enrol(h, process.Kind, w, func(cell component.Cell) *process.Process { return process.New(cell, &h.board, w.Settings) })
	return orNil(&Process{added}, err)
}

// Remove takes the component out of the node.
func (p *Process) Remove() { p.remove() }
