package actors

import (
	"github.com/nodehealth/nodehealth/internal/kinds/process"
	"github.com/nodehealth/nodehealth/messages"
)

// Process is the component that watches the process as a whole: its pauses, its resources, and its waits on mutexes.
type Process struct{ handle[*process.Process] }

// AddProcess adds the component "process". The component is DEGRADED for FailureWindow after the process was paused,
// after a goroutine has waited a second for a core, and after the garbage collector has reached its CPU limit. It is
// DEGRADED while goroutines keep piling up, and names the line. On Linux it also warns before the process runs out of
// file descriptors or of its cgroup's memory.
//
// The component is also DEGRADED while a goroutine that runs no watched work has waited on a mutex for StallTimeout.
// That fails no probe by default. With [Critical], the wait is judged like any other work, and can fail liveness.
//
// The other options are [WaitsOn], [Override] and [OnRemove]. In a simulation the component does not see the real
// process.
func (h *NodeHealth) AddProcess(options ...ComponentOption) (*Process, error) {
	return add[Process](h.wire(process.Kind, messages.PathProcess, options), process.New)
}

// Remove takes the component out of the node.
func (p *Process) Remove() { p.remove() }
