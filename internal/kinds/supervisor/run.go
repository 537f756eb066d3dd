package supervisor

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"go.opentelemetry.io/otel/trace"

	"github.com/nodehealth/nodehealth/internal/errchain"
	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/hostcall"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/telemetry"
)

// maxPhaseEvents bounds the span of a run that goes round its phases for days.
const maxPhaseEvents = 16

// runOperation stands for all the phases, for an error that only a whole clean run can clear.
const runOperation = "run"

// The errors that [Supervisor.Run] returns when it does not call its function.
var (
	ErrSuspended = errors.New("the supervisor is suspended")
	ErrStopped   = errors.New("the supervisor is stopped")
)

// RunFrame is the start of the name of the stack frame that marks a run's goroutine.
var RunFrame = evidence.MethodsOf[Run]() + "execute"

var phases = [...]messages.Phase{messages.PhaseConnect, messages.PhaseDiscover, messages.PhaseCreate}

// Run is one pass of a supervisor's loop. [Supervisor.Run] makes it, in the phase connect.
type Run struct {
	supervisor *Supervisor

	// Under the supervisor's mutex, until the run has ended.
	phase   messages.Phase
	entered []telemetry.PhaseStart
	ended   bool
}

// Run calls run once, on the caller's goroutine.
func (s *Supervisor) Run(ctx context.Context, run func(context.Context, *Run) error) error {
	r, err := s.begin()
	if err != nil {
		return err
	}
	return hostcall.Run(func() error { return r.execute(ctx, run) }, func(err error, returned bool) { r.end(ctx, err, returned) })
}

// execute marks on a stack where the host's work begins.
//
//go:noinline
func (r *Run) execute(ctx context.Context, run func(context.Context, *Run) error) error {
	return run(ctx, r)
}

func (s *Supervisor) begin() (r *Run, refusal error) {
	s.report(func(now rules.Stamp) {
		switch {
		case s.rule.Stopped():
			refusal = ErrStopped
		case !s.rule.Counting():
			refusal = ErrSuspended
		default:
			s.rule.RunBegan(now.At)
			r = &Run{supervisor: s}
			s.latestRun, s.loop = r, s.Board.Tracer().Caller()
			r.reach(now, messages.PhaseConnect)
		}
	})
	return r, refusal
}

// Enter moves the run to a phase.
func (r *Run) Enter(phase messages.Phase) {
	s := r.supervisor
	if !slices.Contains(phases[:], phase) {
		s.fail(fmt.Errorf("phase %.64q is none of %s", phase, phases), "Enter", func(rules.Stamp, rules.ErrorMarks) {})
		return
	}
	var left messages.Phase
	counted := s.report(func(now rules.Stamp) {
		if !r.ended && phase != r.phase {
			left = r.phase
			r.reach(now, phase)
			s.rule.Entered(phase)
		}
	})
	if counted && left != "" {
		s.Cell.Errors().Clear(string(left))
	}
}

func (r *Run) reach(now rules.Stamp, phase messages.Phase) {
	r.phase = phase
	// Past the bound the last place is reused, so that the span still names the phase in which the run ended.
	r.entered = append(r.entered[:min(len(r.entered), maxPhaseEvents-1)], telemetry.PhaseStart{Phase: phase, At: now.Wall})
}

func (r *Run) end(ctx context.Context, err error, returned bool) {
	s := r.supervisor
	s.Cell.Locked(func(now rules.Stamp) {
		r.ended = true
		if s.latestRun == r {
			s.latestRun = nil
		}
		if err == nil {
			s.restart.SucceededAt(runOperation)
			s.finished = now.At
		}
	})
	switch {
	case err == nil:
		counted := s.report(func(now rules.Stamp) { s.rule.RunSucceeded(now.At) })
		if counted {
			for _, phase := range phases { // even a phase that the run did not enter
				s.Cell.Errors().Clear(string(phase))
			}
		}
	case returned && errors.Is(ctx.Err(), context.Canceled) && cancellation(err):
		s.report(func(now rules.Stamp) { s.rule.RunEnded(now.At) })
		err = nil
	default:
		s.fail(err, string(r.phase), func(now rules.Stamp, marks rules.ErrorMarks) { s.rule.RunFailed(now.At, marks) })
	}
	r.record(ctx, err)
}

func (r *Run) record(ctx context.Context, failure error) {
	node := r.supervisor.Node
	if !node.Tracing() {
		return
	}
	span := telemetry.Run{
		Parent: trace.SpanContextFromContext(ctx), Supervisor: r.supervisor.name,
		Start: r.entered[0].At, End: node.Wall(), Phases: r.entered, ErrorType: errchain.Type(failure),
	}
	node.Span(1, func(recorder *telemetry.Recorder) { recorder.Run(span) })
}
