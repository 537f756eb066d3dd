package actors

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/internal/hostcall"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

// ErrNotRunning is returned by [NodeHealth.Sample] when the runtime is not started.
var ErrNotRunning = errors.New("the health runtime is not started")

// Start starts the ticks and the sampling, and takes a sample at once. A second Start does nothing.
func (h *NodeHealth) Start() { h.runtime.Start() }

// Close stops the ticks and the sampling. It cancels the probes in flight, and does not count them as failures. Close
// waits a second for callbacks of the host that ignore their context, and then returns an error that names them. It
// waits longer for the runtime's own reading of stacks. No other goroutine is left.
//
// A closed runtime still answers, and says that the node is unready. [NodeHealth.Start] starts it again.
func (h *NodeHealth) Close() error { return errors.Join(h.runtime.Close(), h.evidence.Stop()) }

// Running reports whether the runtime is started and not closed.
func (h *NodeHealth) Running() bool { return h.runtime.Running() }

// Sample takes one sample now: it probes the stores, reads the subscriptions and checks the conditions, all
// concurrently. It returns when their verdicts are published, or when ctx ends. A probe that is already running is
// waited for, and not repeated.
func (h *NodeHealth) Sample(ctx context.Context) error {
	running, err := h.runtime.Sample(ctx)
	if !running {
		return ErrNotRunning
	}
	return err
}

// SetState moves the node's lifecycle forward. Every reader sees the new state once SetState has returned. A state
// earlier than the current one is ignored, so a late RUNNING cannot undo STOPPING. A node is ready, and can stall, only
// while it is RUNNING.
func (h *NodeHealth) SetState(state messages.State) {
	if !slices.Contains(rules.States[:], state) {
		h.noteOwnOutcome("SetState", fmt.Errorf("state %.64q is none of %s", state, rules.States))
		return
	}
	if state == messages.Stopping {
		h.node.Stopping()
	}
	h.runtime.SetState(state)
}

// State returns the node's lifecycle state.
func (h *NodeHealth) State() messages.State { return h.runtime.Life().State() }

// SetStandby says whether the node is on standby. A node on standby serves reads, and is ready without running its
// lease groups or reading its topics. To leave standby with no gap in readiness, first report the groups as running and
// the topics as READING.
func (h *NodeHealth) SetStandby(onStandby bool) { h.runtime.SetStandby(onStandby) }

// Standby reports whether the node is on standby.
func (h *NodeHealth) Standby() bool { return h.runtime.Life().Has(rules.Standby) }

// Drain sets the state STOPPING, and waits for delay so that load balancers notice. It then ends the open health
// watches and event streams, so that the host's servers can shut down. If ctx ends during the wait, Drain ends the
// streams at once and returns the context's error.
func (h *NodeHealth) Drain(ctx context.Context, delay time.Duration) error {
	defer h.node.Draining()()
	return h.runtime.Drain(ctx, delay)
}

// RunUntil is the whole lifecycle of a node that can serve at once. It starts the runtime and sets RUNNING, waits
// for ctx to end, and then drains for drainDelay. Shut the servers down after it, and call Close last.
func (h *NodeHealth) RunUntil(ctx context.Context, drainDelay time.Duration) {
	h.Start()
	h.SetState(messages.Running)
	h.runtime.AwaitEnd(ctx)
	_ = h.Drain(context.WithoutCancel(ctx), drainDelay) // Drain fails only if its context ends
}

// Drained returns a channel that is closed at the end of [NodeHealth.Drain].
func (h *NodeHealth) Drained() <-chan struct{} { return h.runtime.Drained() }

// Fatal declares an error that only a restart can cure. Once Fatal has returned, the node is neither ready nor live
// until the process ends. The report shows the first fatal error, and counts the later ones.
func (h *NodeHealth) Fatal(origin messages.Origin, err error) {
	h.liveness.Fatal(origin, err, h.evidence.FirstFatal)
	h.runtime.Fail()
}

// Guard runs one of the node's own loops, on the caller's goroutine. If the loop panics or calls runtime.Goexit, that
// is a fatal error. The panic goes no further, so that the node lives to explain itself. A loop that returns changes no
// verdict. Use [NodeHealth.Loop] for a loop that must not return.
func (h *NodeHealth) Guard(origin messages.Origin, loop func()) {
	hostcall.Contain(func() error { loop(); return nil }, func(err error) {
		if err != nil {
			h.Fatal(origin, err)
		}
	})
}
