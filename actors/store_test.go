package actors_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/messages"
)

func TestSuccessfulCallsStandInForProbes(t *testing.T) {
	w := newWorld(t)
	events := w.fake(w.AddStore, "events")
	appends := events.Operation("append")
	w.run()
	w.until(5 * time.Second)
	appends.Record(nil)
	w.until(22 * time.Second)
	appends.Record(nil)
	appends.Record(errRefused)
	w.until(40 * time.Second)
	assert.Equal(t, secondsList(0, 20, 27, 30, 40), events.probedAt, "27s is the recheck of the failed call")
}

func TestCallsAreToldApart(t *testing.T) {
	errConflict := errors.New("conflict")
	w := newWorld(t)
	events := w.fake(w.AddStore, "events",
		actors.Answers(func(err error) bool { return errors.Is(err, errConflict) }),
		actors.Answers(func(error) bool { panic("a classifier with a bug") }))
	w.run()
	events.Operation("append").Record(errRefused)
	events.Operation("append").Record(fmt.Errorf("append: %w", errConflict))
	events.Operation("read").Record(context.DeadlineExceeded)
	events.Operation("list").Record(fmt.Errorf("list: %w", context.Canceled))
	events.Operation("no/name").Record(errRefused)
	w.until(time.Second)

	details := detailsAt[*messages.StoreDetails](w, "stores/events")
	assert.Equal(t, messages.CallCounts{Succeeded: 1, Failed: 3, Cancelled: 1}, details.Calls)
	assert.Equal(t, []string{"other", "read"}, details.FailingOperations)
	history, _ := w.ErrorsOf("stores/events")
	require.Len(t, history.Errors, 3)
	assert.False(t, history.Errors[0].Ongoing, "the append has succeeded since")
	assert.True(t, history.Errors[1].Ongoing)
}

func TestOperationNamesAreBounded(t *testing.T) {
	w := newWorld(t)
	events := w.fake(w.AddStore, "events")
	distinct := map[*actors.Operation]bool{}
	for i := range 1000 {
		distinct[events.Operation(fmt.Sprint("query-", i))] = true
	}
	assert.Len(t, distinct, 129)
	assert.Same(t, events.Operation("other"), events.Operation("query-999"))
	assert.NotSame(t, events.Operation("other"), events.Operation("query-0"))
}

func TestAProbeThatPanicsOrExitsHasFailed(t *testing.T) {
	w := newWorld(t)
	w.fake(w.AddStore, "panics").behaviour = func(context.Context) error { panic("postgres://app:hunter2@db") }
	w.fake(w.AddStore, "exits").behaviour = func(context.Context) error { runtime.Goexit(); return nil }
	w.run()
	assert.Equal(t, "DOWN never_connected", w.finding("stores/exits"))
	assert.Contains(t, detailsAt[*messages.StoreDetails](w, "stores/exits").LastError, "Goexit")
	assert.Contains(t, detailsAt[*messages.StoreDetails](w, "stores/panics").LastError, "postgres://app:***@db")
	history, _ := w.ErrorsOf("stores/panics")
	assert.True(t, history.Errors[0].InitialConnection)
}

func TestAHungProbeIsDatedAtItsStart(t *testing.T) {
	w := newWorld(t)
	events := w.fake(w.AddStore, "events")
	w.run()
	events.hang()
	w.until(20*time.Second - 1)
	assert.Equal(t, "UP", w.finding("stores/events"))
	w.until(20 * time.Second)
	assert.Equal(t, "DEGRADED slow_probe", w.finding("stores/events"))
	w.until(25 * time.Second)
	assert.Equal(t, "DOWN lost_contact", w.finding("stores/events"))
	assert.Equal(t, secondsList(0, 10), events.probedAt)
}

func TestProbesThatNeverReturnSlowDownAndNeverStop(t *testing.T) {
	w := newWorld(t)
	events := w.fake(w.AddStore, "events")
	events.leak()
	w.run()
	w.until(48 * time.Hour)
	assert.Equal(t, secondsList(0, 20, 40, 70, 115, 190, 325, 580, 895, 1210), events.probedAt[:10])
	assert.Equal(t, time.Hour+15*time.Second, events.probedAt[257]-events.probedAt[256])

	events.heal()
	w.until(49*time.Hour + time.Minute)
	require.True(t, w.Ready())
	events.hang()
	w.until(50 * time.Hour)
	events.heal()
	w.until(50*time.Hour + time.Minute)
	assert.True(t, w.Ready(), "probes that heed their context keep their pace, whatever the old ones do")
}

func TestFailuresAroundAPauseAreNotRecorded(t *testing.T) {
	w := newWorld(t)
	events := w.fake(w.AddStore, "events")
	w.run()
	w.until(2 * time.Second)
	w.engine.Jump(5 * time.Second)
	events.Operation("append").Record(context.DeadlineExceeded)
	w.until(8 * time.Second)
	events.Operation("append").Record(context.DeadlineExceeded)
	events.Operation("read").Record(nil) // so that the sample at 10s does not probe
	w.until(15 * time.Second)

	assert.Equal(t, "UP", w.finding("stores/events"))
	assert.Equal(t, secondsList(0, 10), events.probedAt, "the first tick after the two that follow the pause")
	assert.Equal(t, messages.Seconds(3), w.report().Paused)
}

func TestSampleWaitsForItsVerdictsButAHungStoreDelaysNoOther(t *testing.T) {
	w := newWorld(t)
	slow, quick := w.fake(w.AddStore, "slow"), w.fake(w.AddSecondaryStore, "quick")
	slow.behaviour = func(ctx context.Context) error { return w.engine.Delay(ctx, 3*time.Second) }
	w.run()

	ctx, cancel := w.engine.WithTimeout(t.Context(), time.Second)
	defer cancel()
	require.ErrorIs(t, w.Sample(ctx), context.DeadlineExceeded)
	assert.False(t, w.Ready())

	require.NoError(t, w.Sample(t.Context()))
	assert.True(t, w.Ready())
	assert.Equal(t, 3*time.Second, w.engine.Monotonic())
	assert.Equal(t, secondsList(0), slow.probedAt)
	assert.Equal(t, secondsList(0, 0, 1), quick.probedAt)
}

func TestARequestCallsNoStore(t *testing.T) {
	w := newWorld(t)
	events := w.fake(w.AddStore, "events")
	w.run()
	history := w.History()
	for range 100 {
		w.report()
	}
	assert.Len(t, events.probedAt, 1)
	assert.Equal(t, history, w.History())
}

func TestTheHotPathsAllocateNothing(t *testing.T) {
	w := newWorld(t)
	appends, commands := w.fake(w.AddStore, "events").Operation("append"), must(w.AddCommands("accounts"))
	w.run()
	checks := make([]messages.Check, 0, 16)
	assert.Zero(t, testing.AllocsPerRun(100, func() {
		commands.Begin()
		appends.Record(nil)
		appends.Record(context.Canceled)
		commands.End()
		_, _ = w.Ready(), w.Live()
		_ = w.AppendLiveChecks(w.AppendReadyChecks(checks))
	}))
}

func TestAProcessThatIsPausedAllTheTimeStillSeesAnOutage(t *testing.T) {
	w := newWorld(t)
	events := w.fake(w.AddStore, "events")
	w.run()
	events.fail()
	w.stutter(20, func() {})
	assert.Equal(t, "DOWN lost_contact", w.finding("stores/events"))
}

// stutter pauses the process again and again, so that it never settles.
func (w *world) stutter(times int, between func()) {
	for range times {
		w.engine.Jump(3 * time.Second)
		w.until(w.engine.Monotonic() + time.Second)
		between()
	}
}

// moodyError blocks in Unwrap from its nth call on.
type moodyError struct {
	calls, from int
	block       func()
}

func (*moodyError) Error() string { return "moody" }

func (e *moodyError) Unwrap() error {
	e.calls++
	if e.calls >= e.from {
		e.block()
	}
	return nil
}

func TestAnErrorWhoseUnwrapBlocksHoldsNoMutex(t *testing.T) {
	for from := 1; from <= 4; from++ {
		w := newWorld(t)
		block := func() { _ = w.engine.Await(context.Background(), nil) }
		events := w.fake(w.AddStore, "events")
		events.behaviour = func(context.Context) error { return &moodyError{from: from, block: block} }
		w.run()
		w.engine.Go(func() { events.Operation("append").Record(&moodyError{from: from, block: block}) })
		assert.Zero(t, w.failsLivenessAt(5*time.Minute))
	}
}
