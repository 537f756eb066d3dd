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

// runOperation stands for all the phases where only a whole run can show that an error has ended.
const runOperation = "run"

// What [Supervisor.Run] returns in place of running.
var (
	ErrSuspended = errors.New("the supervisor is suspended")
	ErrStopped   = errors.New("the supervisor is stopped")
)

// RunFrame starts the name of the frame by which a run's goroutine is known.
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
	returned := false
	hostcall.Contain(func() error {
		outcome := r.execute(ctx, run)
		returned = true
		return outcome
	}, func(outcome error) {
		err = outcome
		if !returned {
			err = hostcall.LocatePanic(outcome)
		}
		r.end(ctx, err, returned)
	})
	return err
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
			s.latestRun, s.loop = r, s.board.Tracer().Caller()
			r.reach(now, messages.PhaseConnect)
		}
	})
	return r, refusal
}

// Enter moves the run to a phase.
func (r *Run) Enter(phase messages.Phase) {
	s := r.supervisor
	if !slices.Contains(phases[:], phase) {
		s.fail(fmt.Errorf("phase %.64q is none of %s", phase, phases), "Enter", func(rules.Stamp, rules.Failure) {})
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
		s.cell.Errors().Clear(string(left))
	}
}

func (r *Run) reach(now rules.Stamp, phase messages.Phase) {
	r.phase = phase
	// Past the bound the last place is reused, so that the span still names the phase in which the run ended.
	r.entered = append(r.entered[:min(len(r.entered), maxPhaseEvents-1)], telemetry.PhaseStart{Phase: phase, At: now.Wall})
}

func (r *Run) end(ctx context.Context, err error, returned bool) {
	s := r.supervisor
	s.cell.Locked(func(now rules.Stamp) {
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
		if s.report(func(now rules.Stamp) { s.rule.RunSucceeded(now.At) }) {
			for _, phase := range phases { // even one that it had no need to enter
				s.cell.Errors().Clear(string(phase))
			}
		}
	case returned && errors.Is(ctx.Err(), context.Canceled) && cancellation(err):
		s.report(func(now rules.Stamp) { s.rule.RunCancelled(now.At) })
		err = nil
	default:
		s.fail(err, string(r.phase), func(now rules.Stamp, marks rules.Failure) { s.rule.RunFailed(now.At, marks) })
	}
	r.record(ctx, err)
}

func (r *Run) record(ctx context.Context, failure error) {
	node := r.supervisor.node
	if !node.Tracing() {
		return
	}
	span := telemetry.Run{
		Parent: trace.SpanContextFromContext(ctx), Supervisor: r.supervisor.name,
		Start: r.entered[0].At, End: node.Wall(), Phases: r.entered, ErrorType: errchain.Type(failure),
	}
	node.Span(1, func(recorder *telemetry.Recorder) { recorder.Run(span) })
}
