package actors

import (
	"context"
	"errors"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/diagnose"
	"github.com/nodehealth/nodehealth/internal/errlog"
	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/hostcall"
	"github.com/nodehealth/nodehealth/internal/kinds/executor"
	"github.com/nodehealth/nodehealth/internal/kinds/job"
	"github.com/nodehealth/nodehealth/internal/kinds/liveness"
	"github.com/nodehealth/nodehealth/internal/kinds/loop"
	"github.com/nodehealth/nodehealth/internal/kinds/node"
	"github.com/nodehealth/nodehealth/internal/kinds/routes"
	"github.com/nodehealth/nodehealth/internal/kinds/store"
	"github.com/nodehealth/nodehealth/internal/kinds/supervisor"
	"github.com/nodehealth/nodehealth/internal/kinds/watched"
	"github.com/nodehealth/nodehealth/internal/notify"
	"github.com/nodehealth/nodehealth/internal/protoactor"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/runtime"
	"github.com/nodehealth/nodehealth/internal/seam"
	"github.com/nodehealth/nodehealth/internal/stall"
	"github.com/nodehealth/nodehealth/internal/tree"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/telemetry"
)

// NodeHealth is the health runtime of one node. Make one with [New].
type NodeHealth struct {
	// The parts refer to each other, so they are all here before any is wired.
	runtime  runtime.Runtime
	tree     tree.Tree
	board    stall.Board
	liveness liveness.Liveness
	loops    loops

	// New sets these, and they never change.
	errors   *errlog.Budget
	events   *notify.Events
	moves    notify.Moves
	evidence *diagnose.Recorder // nil in a simulation
	executor *executor.Executor
	node     *node.Node
	remember func() // saves what the next run must remember, in case this run ends now

	simulation protoactor.Simulation // nil on real time
}

// observer reads real stacks. It knows each kind's work by the frames in which that runs.
var observer = evidence.Observer{
	Work:    []string{watched.MessageFrame, supervisor.RunFrame, routes.RequestFrame, job.RunFrame},
	Request: routes.RequestFrame,
	Call:    store.DoFrame,
	Probe:   store.ProbeFrame,
}

// New returns the runtime of the node with this id. The node is in the state NEW, and the runtime is not started. The
// id is also the node's name among the members of a lease group. Like every name, it must have 1 to 128 printable
// characters and no "/".
func New(id string, options ...Option) (*NodeHealth, error) {
	chosen := newSettings(options)
	if err := errors.Join(checkName("node", id), chosen.options.Validate()); err != nil {
		return nil, err
	}
	h := &NodeHealth{remember: func() {}, loops: loops{byName: map[string]*loop.Loop{}}}
	h.wireRuntime(id, chosen)
	err := h.addFixedComponents()
	h.wireMemory(chosen)
	return h, err
}

func (h *NodeHealth) wireRuntime(id string, chosen settings) {
	scheduler, isScheduler := chosen.clock.(seam.Scheduler)
	if !isScheduler {
		scheduler = seam.NewReal(chosen.clock)
	}
	h.simulation, _ = scheduler.(protoactor.Simulation)
	calls := hostcall.NewCalls(scheduler.Go)
	recorder := notify.NewTelemetry(calls, func() rules.Life { return h.runtime.Life() }, telemetry.Config{
		Node: id, Logger: chosen.logger, TracerProvider: chosen.tracers, MeterProvider: chosen.meters,
		Verdicts: func() (ready, live bool) { return h.Ready(), h.Live() },
		Report: func(ctx context.Context) (*messages.Report, error) {
			poll, _, err := h.tree.Recent(ctx)
			return poll.Report, err
		},
	})
	// The evidence is told first, so that the diagnosis of a stall is in the log and the span that tell of it.
	h.events = notify.NewEvents(calls, func(change messages.Change) { h.evidence.Changed(change) }, recorder.Changed)
	h.moves.Log = recorder.Moved
	h.errors = errlog.NewBudget(errlog.Config{
		Clock: scheduler, Redact: chosen.redact,
		Go: func(path string, read func()) { calls.Run(hostcall.Name{Role: "an error's text", Path: path}, read) },
		Stored: func(path string, entry messages.ErrorEntry) {
			h.evidence.StoredError(path, entry)
			recorder.StoredError(path, entry)
		},
	})
	h.runtime.Init(runtime.Config{
		ID: id, Options: rules.Options(chosen.options), Scheduler: scheduler, Calls: calls, Errors: h.errors, Tree: &h.tree, Telemetry: recorder,
		Started: func() { h.evidence.Start() }, Ticked: h.board.Ticked,
		LifeChanged: func() {
			h.evidence.Review()
			h.board.TakeCensusIfDue()
		},
		Sampled: h.events.Sampled, Unanswered: h.liveness.Unanswered,
	})
	stacks, simulated := scheduler.(seam.Stacks)
	if !simulated {
		camera := &evidence.Camera{Observer: observer, Clock: chosen.clock}
		stacks = camera
		if chosen.options.NoStacks {
			camera = nil
		}
		h.evidence = diagnose.New(diagnose.Config{
			Node: &h.runtime, Liveness: &h.liveness, Camera: camera, GraphOf: h.board.GraphOf, Folder: chosen.postMortemDir, TerminationMessage: chosen.terminationPath,
			DiskOutcome: h.noteOwnOutcome, WantReport: func() { h.tree.NextPoll() }, Ready: h.Ready, Diagnosed: recorder.Diagnosed,
		})
	}
	if chosen.options.NoStacks {
		stacks = seam.NoStacks{}
	}
	h.board.Init(stall.Config{
		Node: &h.runtime, Components: &h.runtime, Options: h.runtime.Options, Scheduler: scheduler, Stacks: stacks,
		Capture: func(fn func()) { calls.Run(hostcall.Name{Role: hostcall.Capture}, fn) },
		Entered: h.evidence.StallEntered, Witness: h.evidence, Changed: h.liveness.Wake,
	})
	h.tree.Start(tree.Config{
		Runtime: &h.runtime, System: h.runtime.System(), Ready: h.Ready, Live: h.Live, Changed: h.events.Changed,
		Complete: h.evidence.Complete, Made: h.evidence.Made, Ticked: h.evidence.Ticked,
	})
}

// addFixedComponents adds the components that every node has.
func (h *NodeHealth) addFixedComponents() error {
	base := h.runtime.Options()
	settings := component.Settings{Options: *base}
	nodeCell, livenessCell, executorCell := h.runtime.NewCell(node.Kind, settings), h.runtime.NewCell(liveness.Kind, settings), h.runtime.NewCell(executor.Kind, settings)
	h.liveness.Init(h.baseOf(livenessCell, settings.Waits), settings.Options, liveness.Hooks{
		Ready: h.Ready,
		Decided: func() {
			nodeCell.Wake()
			h.remember()
		},
		Entered: h.evidence.StallEntered,
		Changed: func(change messages.Change) {
			change.Ready, change.Live = h.Ready(), h.Live()
			h.events.Changed(change)
		},
	})
	h.executor = executor.New(h.baseOf(executorCell, settings.Waits), settings.Options)
	h.node = node.New(h.baseOf(nodeCell, settings.Waits), settings.Options, &h.liveness)
	addFixed := func(cell *runtime.Cell, fixed component.Component) error {
		return errors.Join(cell.Enrol(fixed), cell.Follow(fixed, nil, base))
	}
	return errors.Join(addFixed(nodeCell, h.node), addFixed(livenessCell, &h.liveness), addFixed(executorCell, h.executor))
}

// wireMemory lets the node remember the stalls of earlier runs, through the post-mortem folder or a simulation's
// stand-in for it.
func (h *NodeHealth) wireMemory(chosen settings) {
	h.remember = h.evidence.Review
	switch folders, simulated := chosen.clock.(seam.Folders); {
	case chosen.postMortemDir == "":
	case simulated:
		h.remember = func() { folders.Remember(chosen.postMortemDir, h.liveness.Ending().Memory) }
		h.liveness.Recall(folders.Recall(chosen.postMortemDir))
	case h.evidence != nil:
		h.liveness.AwaitMemory()
	}
}

// noteOwnOutcome keeps the failures that belong to no component in the node's error history, and so in the log.
func (h *NodeHealth) noteOwnOutcome(operation string, err error) {
	h.node.Cell.NoteOutcome(operation, err)
}

// ID returns the node's id.
func (h *NodeHealth) ID() string { return h.runtime.ID() }
