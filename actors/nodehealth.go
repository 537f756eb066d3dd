package actors

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/internal/errlog"
	"github.com/nodehealth/nodehealth/internal/hostcall"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/seam"
	"github.com/nodehealth/nodehealth/messages"
)

// NodeHealth is the health runtime of one node. Make one with [New].
type NodeHealth struct {
	// What the plain probes read.
	lifecycle atomic.Uint64 // a lifecycle
	gates     [gateCount]gate
	stalls    stallFlags

	id        string
	token     string // tells this runtime from the others in the process
	options   Options
	stacks    seam.Stacks
	scheduler seam.Scheduler
	timeline  atomic.Pointer[rules.Timeline]
	armedAt   atomic.Int64  // when the stall clocks last began to run
	samples   atomic.Uint64 // taken so far

	switching sync.Mutex // orders the changes of lifecycle, Start and Close among them
	session   atomic.Pointer[session]
	drained   chan struct{}
	drainOnce sync.Once

	roster     roster
	ticker     ticker
	aggregator aggregator
	requests   requests
	events     events
	tracer     callTracer
	queues     sharedQueues
	callbacks  *hostcall.Calls
	recording  recording
	shelf      *errlog.Shelf
	inquest    *inquest // nil in a simulation

	node     node
	executor executor
	liveness liveness
}

var runtimesMade atomic.Uint64

// session is the time from one Start to its Close.
type session struct {
	ctx                    context.Context
	cancel                 context.CancelFunc
	stopTicks, stopSamples func()
}

// New returns the runtime of the node with this id, in the state NEW and not started. Among the members
// of a lease group the node goes by that id.
func New(id string, options ...Option) (*NodeHealth, error) {
	chosen := newSettings(options)
	if err := errors.Join(checkName("node", id), chosen.options.Validate()); err != nil {
		return nil, err
	}
	h := &NodeHealth{id: id, options: chosen.options, scheduler: chosen.scheduler(), drained: make(chan struct{})}
	timeline := rules.Timeline{Tick: h.options.Tick()}.Switched(h.scheduler.Monotonic(), false)
	h.timeline.Store(&timeline)
	h.callbacks = hostcall.NewCalls(h.scheduler.Go)
	h.ticker.health, h.tracer.health = h, h
	h.token, h.stacks = strconv.FormatUint(runtimesMade.Add(1), 10), observer
	if simulated, ok := h.scheduler.(seam.Stacks); ok {
		h.stacks = simulated
	}
	h.recording.init(h, chosen)
	h.inquest = newInquest(h, chosen)
	h.shelf = errlog.NewShelf(errlog.Config{
		Clock: h.scheduler, Redact: chosen.redact, Stored: h.recording.storedError,
		Go: func(path string, read func()) {
			h.callbacks.Run(hostcall.Name{Role: "an error's text", Path: path}, read)
		},
	})
	h.aggregator.init(h)
	if err := errors.Join(h.node.init(h), h.liveness.init(h), h.executor.init(h)); err != nil {
		return nil, err
	}
	return h, nil
}

// ID returns the node's id.
func (h *NodeHealth) ID() string { return h.id }

// Options returns the options that the runtime was made with.
func (h *NodeHealth) Options() Options { return h.options }

// watched is the watched time, by which every age and threshold is measured.
func (h *NodeHealth) watched() time.Duration {
	return h.timeline.Load().At(h.scheduler.Monotonic())
}

// wall is the wall clock, which only labels events.
func (h *NodeHealth) wall() time.Time { return h.scheduler.Now().UTC() }

func (h *NodeHealth) now() rules.Stamp { return rules.Stamp{At: h.watched(), Wall: h.wall()} }

// unsettled reports whether a failure now may be the doing of a pause.
func (h *NodeHealth) unsettled() bool {
	timeline := h.timeline.Load()
	return timeline.Started && timeline.Unsettled(h.scheduler.Monotonic())
}

// ticks counts the ticks so far.
func (h *NodeHealth) ticks() uint64 { return h.timeline.Load().Ticks }

var up = messages.Verdict{Status: messages.Up}
