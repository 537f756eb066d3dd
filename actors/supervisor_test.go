package actors_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/messages"
)

func TestSupervisorErrorsExplainThemselves(t *testing.T) {
	r := simulatedIngest(t)
	type story struct {
		state, phase               string
		initial, operator, ongoing bool
	}
	stories := func() (all []story) {
		for _, e := range r.history().Errors {
			assert.Equal(t, e.Ongoing, e.ClearedAt.IsZero())
			all = append(all, story{e.State, e.Operation, e.InitialConnection, e.NeedsOperator, e.Ongoing})
		}
		return all
	}

	r.runTo(messages.PhaseConnect, actors.StreamError(io.EOF))
	r.expect(messages.SupervisorConnecting, messages.ReasonRetrying)
	assert.Equal(t, []story{{"CONNECTING_TO_STREAM", "connect", true, false, true}}, stories())

	r.runTo(messages.PhaseCreate, actors.NeedsOperator(io.EOF))
	r.TaskEnded(io.EOF)
	assert.Equal(t, []story{
		{"CONNECTING_TO_STREAM", "connect", true, false, false},
		{"CREATING_TASKS", "create", false, true, true},
		{"UNHEALTHY", "task", false, false, true},
	}, stories(), "getting past connect clears connect alone")

	r.runTo(messages.PhaseConnect, nil)
	assert.False(t, stories()[1].ongoing, "a clean run clears a phase that it did not need")
	assert.True(t, stories()[2].ongoing, "a clean run says nothing of the tasks")
	r.TaskEnded(nil)
	assert.False(t, stories()[2].ongoing)

	details := r.expect(messages.SupervisorUnhealthy, messages.ReasonRunsFailing)
	assert.Equal(t, &messages.SupervisorDetails{
		State: messages.SupervisorUnhealthy, EverConnected: true, Blocked: true, NeedsOperator: true,
		Recovery: "1 of 3", Errors: 3, ErrorsTotal: 3, LastError: "EOF",
	}, details)
	assert.True(t, r.health.Ready() && r.health.Live(), "it is not required")
}

func TestSupervisorMarksSurviveWrapping(t *testing.T) {
	for name, wrap := range map[string]func(error) error{
		"bare":    func(err error) error { return err },
		"wrapped": func(err error) error { return fmt.Errorf("poll: %w", err) },
		"joined":  func(err error) error { return fmt.Errorf("poll: %w", errors.Join(io.ErrClosedPipe, err)) },
	} {
		t.Run(name, func(t *testing.T) {
			r := simulatedIngest(t)
			err := wrap(actors.NeedsOperator(wrap(actors.StreamError(io.EOF))))
			assert.ErrorIs(t, err, io.EOF)
			assert.EqualError(t, err, wrap(wrap(io.EOF)).Error())
			r.runTo(messages.PhaseConnect, err)
			assert.True(t, r.expect(messages.SupervisorUnableToConnect, messages.ReasonRunsFailing).NeedsOperator)
		})
	}
	assert.NoError(t, actors.NeedsOperator(actors.StreamError(nil)))
}

func TestSupervisorKeepsNothingWhileSuspendedOrStopped(t *testing.T) {
	r := simulatedIngest(t)
	mustNotRun := func(context.Context, *actors.Run) error { return errors.New("it ran") }
	r.TaskEnded(io.EOF)
	_ = r.Run(t.Context(), func(context.Context, *actors.Run) error {
		r.Suspend()
		return actors.NeedsOperator(io.ErrClosedPipe)
	})
	r.TaskEnded(io.ErrClosedPipe)
	r.Progress()
	assert.True(t, r.Suspended())
	assert.ErrorIs(t, r.Run(t.Context(), mustNotRun), actors.ErrSuspended)
	r.sim.Advance(time.Hour)
	r.expect(messages.SupervisorSuspended, "")

	r.Resume()
	assert.False(t, r.Suspended())
	assert.Empty(t, r.expect(messages.SupervisorConnecting, "").Phase, "no run is under way")
	require.Len(t, r.history().Errors, 1)
	assert.True(t, r.history().Errors[0].Ongoing)

	r.Suspend()
	r.Stop()
	r.Resume()
	assert.False(t, r.Suspended())
	assert.ErrorIs(t, r.Run(t.Context(), mustNotRun), actors.ErrStopped)
	r.sim.Advance(time.Hour)
	r.expect(messages.SupervisorShuttingDown, "")
}

func TestSupervisorIsOverdueOnTimeUnasked(t *testing.T) {
	const timeout = 7300 * time.Millisecond // between two ticks
	r := simulatedIngest(t, actors.Required(), actors.Override(func(o *actors.Options) { o.RunTimeout = timeout }))
	assert.False(t, r.health.Ready(), "from the moment that it is added")
	r.runClean()
	assert.Equal(t, timeout, r.unreadyAfter())

	r.Progress()
	r.sim.Advance(timeout - time.Millisecond)
	r.Progress()
	assert.Equal(t, timeout, r.unreadyAfter(), "progress puts the deadline off")

	r.Suspend()
	r.sim.Advance(time.Minute)
	r.Resume()
	assert.Equal(t, timeout, r.unreadyAfter(), "a resume arms it again")

	r.runClean()
	r.sim.Pause(time.Hour)
	r.sim.Advance(time.Second)
	r.expect(messages.SupervisorRunning, "")
}

func TestSupervisorIsNotExpectedOnStandbyNorWithinItsStartDelay(t *testing.T) {
	r := simulatedIngest(t, actors.Required(), actors.StartDelay(time.Minute))
	r.health.SetStandby(true)
	r.sim.Advance(time.Hour)
	r.expect(messages.SupervisorWaitingToRun, "")

	r.health.SetStandby(false)
	r.sim.Advance(time.Minute + r.health.Options().StallTimeout - time.Millisecond)
	r.expect(messages.SupervisorWaitingToRun, messages.ReasonNeverRan)
	r.sim.Advance(time.Millisecond)
	r.expect(messages.SupervisorUnhealthy, messages.ReasonRunOverdue)
}

func TestSupervisorWiringMistakesAreRefused(t *testing.T) {
	r := simulatedIngest(t)
	refused := func(name, cause string, options ...actors.ComponentOption) {
		_, err := r.health.AddSupervisor(name, options...)
		assert.ErrorContains(t, err, cause)
	}
	refused("ingest", "the name is taken")
	refused("errors", "/supervisor/errors")
	refused("a/b", "with no /")
	refused("x", "Answers does not apply", actors.Answers(func(error) bool { return true }))
	refused("x", "StartDelay is -1s", actors.StartDelay(-time.Second))
	refused("x", "healthyAfter", actors.Override(func(o *actors.Options) { o.HealthyAfter = 0 }))
	refused("x", "stallTimeout cannot be overridden", actors.Override(func(o *actors.Options) { o.StallTimeout *= 2 }))
	assert.ErrorContains(t, r.Run(t.Context(), nil), "its function is nil")
}

func TestSupervisorRemovedMidRunLeavesNothing(t *testing.T) {
	r := simulatedIngest(t, actors.Required())
	_ = r.Run(t.Context(), func(context.Context, *actors.Run) error {
		r.Remove()
		return io.EOF
	})
	r.Remove()
	r.settle()
	assert.True(t, r.health.Ready())
	assert.Empty(t, r.health.Errors())
	_, exists := r.health.SupervisorLogs("ingest")
	assert.False(t, exists)
	assert.ErrorIs(t, r.Run(t.Context(), func(context.Context, *actors.Run) error { return nil }), actors.ErrStopped)
	_, err := r.health.AddSupervisor("ingest")
	assert.NoError(t, err, "the name is free again")
}

func TestSupervisorLosesNoErrorAmongGoroutines(t *testing.T) {
	const goroutines, rounds = 4, 500
	r := realIngest(t)
	var group sync.WaitGroup
	for range goroutines {
		group.Go(func() {
			for range rounds {
				r.runTo(messages.PhaseDiscover, io.EOF)
				r.TaskEnded(io.EOF)
				r.Progress()
				r.health.Errors()
			}
		})
	}
	group.Wait()
	details := r.expect(messages.SupervisorUnhealthy, messages.ReasonRunsFailing)
	assert.EqualValues(t, goroutines*rounds, details.FailedRuns)
	assert.EqualValues(t, 2*goroutines*rounds, details.ErrorsTotal)
	assert.Equal(t, r.health.Options().ErrorsStored, details.Errors)
}

func TestSupervisorProgressDoesNotAllocate(t *testing.T) {
	r := simulatedIngest(t)
	r.runClean()
	r.settle()
	assert.Zero(t, testing.AllocsPerRun(1000, r.Progress))
}
