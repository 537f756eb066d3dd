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

// Close stops the ticks and the sampling, and drops the probes in flight without counting them as
// failures. It leaves no goroutine but those inside a callback of the host that ignores its context. It
// gives those a second, and returns an error that names them. Its own captures of stacks get longer.
//
// A closed runtime still answers, as unready. Start starts it again.
func (h *NodeHealth) Close() error { return errors.Join(h.runtime.Close(), h.evidence.Stop()) }

// Running reports whether the runtime is started and not closed.
func (h *NodeHealth) Running() bool { return h.runtime.Running() }

// Sample takes one sample now: it probes the stores, reads the subscriptions and checks the conditions,
// each on its own. It returns when their verdicts are published, or when ctx ends. A probe that is already
// running is waited for, and not repeated.
func (h *NodeHealth) Sample(ctx context.Context) error {
	running, err := h.runtime.Sample(ctx)
	if !running {
		return ErrNotRunning
	}
	return err
}

// SetState moves the node's lifecycle forward. Every reader sees the new state once it has returned. An
// earlier state does nothing, so a late RUNNING cannot undo STOPPING.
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

// SetStandby says whether the node is on standby: it serves reads, and need run no lease group and read
// no topic. To activate a node with no gap in its readiness, report those as running first.
func (h *NodeHealth) SetStandby(onStandby bool) { h.runtime.SetStandby(onStandby) }

// Standby reports whether the node is on standby.
func (h *NodeHealth) Standby() bool { return h.runtime.Life().Has(rules.Standby) }

// Drain sets STOPPING, waits for delay so that load balancers notice, and then ends the open watches and
// event streams, so that the host's servers can shut down. If ctx ends first, it ends them then and
// returns the context's error.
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
	_ = h.Drain(context.WithoutCancel(ctx), drainDelay) // which fails only with its context
}

// Drained is closed at the end of [NodeHealth.Drain].
func (h *NodeHealth) Drained() <-chan struct{} { return h.runtime.Drained() }

// Fatal declares an error after which only a restart will help. Once it has returned the node is neither
// ready nor live, for good. The first one is shown, and the rest are counted.
func (h *NodeHealth) Fatal(origin messages.Origin, err error) {
	h.liveness.Fatal(origin, err, h.evidence.FirstFatal)
	h.runtime.Fail()
}

// Guard runs one of the node's own loops, on the caller's goroutine. If the loop panics or calls
// runtime.Goexit, that is a fatal error. The panic goes no further, so that the node lives to explain itself.
// A loop that returns is no trouble. Use [NodeHealth.Loop] for a loop that must not return.
func (h *NodeHealth) Guard(origin messages.Origin, loop func()) {
	hostcall.Contain(func() error { loop(); return nil }, func(err error) {
		if err != nil {
			h.Fatal(origin, err)
		}
	})
}
