package actors

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/messages"
)

// lifecycle packs all that the plain probes must see at once into one word: the state, some flags,
// and an epoch that changes whenever the stall clocks start or stop.
type lifecycle uint64

const (
	stateMask lifecycle = 1<<3 - 1
	started   lifecycle = 1 << (iota + 2)
	standby
	fatal
	startedUp // it has been RUNNING

	epochShift = 16 // which also leaves room for a bit for each kind of stall
)

var states = [...]messages.State{messages.New, messages.Starting, messages.Running, messages.Stopping, messages.Stopped}

const runningState lifecycle = 2

func (l lifecycle) state() messages.State   { return states[l&stateMask] }
func (l lifecycle) has(flag lifecycle) bool { return l&flag != 0 }
func (l lifecycle) epoch() uint64           { return uint64(l >> epochShift) }

// armed reports whether the stall clocks run.
func (l lifecycle) armed() bool { return l&(stateMask|started) == runningState|started }

func (l lifecycle) with(flag lifecycle, set bool) lifecycle {
	if set {
		return l | flag
	}
	return l &^ flag
}

func (h *NodeHealth) life() lifecycle { return lifecycle(h.lifecycle.Load()) }

// setLife publishes a change of lifecycle. The caller holds h.switching.
func (h *NodeHealth) setLife(next lifecycle) {
	before := h.life()
	if next == before {
		return
	}
	if next.armed() != before.armed() {
		next += 1 << epochShift
		h.armedAt.Store(int64(h.watched()))
	}
	for !h.lifecycle.CompareAndSwap(uint64(before), uint64(next|before&fatal)) {
		before = h.life() // a fatal came in between
	}
	h.announceLife()
}

func (h *NodeHealth) announceLife() {
	h.inquest.review()
	for _, c := range h.roster.all() {
		if c.sampler == nil || c.stalls.Load() != nil { // those are the many, and the lifecycle does not judge them
			c.wake()
		}
	}
}

// SetState moves the node's lifecycle forward. Every reader sees the new state once it has returned. An
// earlier state does nothing, so a late RUNNING cannot undo STOPPING.
func (h *NodeHealth) SetState(state messages.State) {
	index := slices.Index(states[:], state)
	if index < 0 {
		h.node.cell.storeError(fmt.Errorf("state %.64q is none of %s", state, states), "SetState", false)
		return
	}
	h.switching.Lock()
	defer h.switching.Unlock()
	if life, next := h.life(), lifecycle(index); next > life&stateMask {
		h.setLife((life&^stateMask | next).with(startedUp, life.has(startedUp) || next == runningState))
	}
}

// State returns the node's lifecycle state.
func (h *NodeHealth) State() messages.State { return h.life().state() }

// SetStandby says whether the node is on standby: it serves reads, and need run no lease group and read
// no topic. To activate a node with no gap in its readiness, report those as running first.
func (h *NodeHealth) SetStandby(onStandby bool) {
	h.switching.Lock()
	defer h.switching.Unlock()
	h.setLife(h.life().with(standby, onStandby))
}

// Standby reports whether the node is on standby.
func (h *NodeHealth) Standby() bool { return h.life().has(standby) }

// Drain sets STOPPING, waits for delay so that load balancers notice, and then ends the open watches and
// event streams, so that the host's servers can shut down. If ctx ends first, it ends them then and
// returns the context's error.
func (h *NodeHealth) Drain(ctx context.Context, delay time.Duration) error {
	h.SetState(messages.Stopping)
	defer h.drainOnce.Do(func() { close(h.drained) })
	if delay <= 0 {
		return nil
	}
	waited := make(chan struct{})
	defer h.scheduler.Once(delay, func() { close(waited) })()
	return h.scheduler.Await(ctx, waited)
}

// Drained is closed at the end of [NodeHealth.Drain].
func (h *NodeHealth) Drained() <-chan struct{} { return h.drained }
