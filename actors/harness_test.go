package actors_test

import (
	"context"
	"errors"
	"flag"
	"log/slog"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/sim/engine"
	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/messages"
)

func TestMain(m *testing.M) {
	if !testkit.UnderRace {
		_ = flag.Set("test.parallel", "5") // the parallel tests mostly wait, so they need no core each
	}
	goleak.VerifyTestMain(m)
}

var (
	errRefused = errors.New("connection refused")
	quiet      = actors.WithLogger(slog.New(slog.DiscardHandler))
)

// must unwraps the result of an Add call that the test knows to be valid.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// world is a runtime on simulated time, with the default options: a tick is a second.
type world struct {
	*actors.NodeHealth
	t      *testing.T
	engine *engine.Engine
}

func newWorld(t *testing.T, options ...actors.Option) *world {
	t.Helper()
	return worldOn(t, newEngine(t, 1), options...)
}

func newEngine(t *testing.T, seed uint64) *engine.Engine {
	e := engine.New(seed)
	t.Cleanup(func() {
		assert.NoError(t, e.Crash())
		e.Close()
	})
	return e
}

func worldOn(t *testing.T, e *engine.Engine, options ...actors.Option) *world {
	return &world{must(actors.New("node-1", append([]actors.Option{actors.WithClock(e), quiet}, options...)...)), t, e}
}

func changed(change func(*actors.Options)) actors.Option {
	options := actors.DefaultOptions()
	change(&options)
	return actors.WithOptions(options)
}

func (w *world) run() {
	w.Start()
	w.SetState(messages.Running)
	w.engine.Settle()
}

// until moves the simulation to a time since its start.
func (w *world) until(at time.Duration) { w.engine.AdvanceTo(at) }

func (w *world) report() *messages.Report {
	w.t.Helper()
	report, err := w.Health(w.t.Context())
	require.NoError(w.t, err)
	return report
}

// finding is a component's status and reason, such as "DOWN lost_contact".
func (w *world) finding(path string) string {
	w.t.Helper()
	component := w.report().Find(path)
	require.NotNil(w.t, component, path)
	return findingOf(component.Verdict)
}

func findingOf(verdict messages.Verdict) string {
	if verdict.Reason == "" {
		return string(verdict.Status)
	}
	return string(verdict.Status) + " " + string(verdict.Reason)
}

func detailsAt[D messages.Details](w *world, path string) D {
	w.t.Helper()
	return w.report().Find(path).Details.(D)
}

// spawn starts one of the host's actors inside the simulation.
func (w *world) spawn(name string, watch actor.PropsOption, receive actor.ReceiveFunc) *actor.PID {
	system := w.engine.System()
	pid := must(system.Root.SpawnNamed(actor.PropsFromFunc(receive, watch, actor.WithDispatcher(w.engine)), name))
	w.t.Cleanup(func() { system.ProcessRegistry.Remove(pid) })
	w.engine.Settle()
	return pid
}

func (w *world) send(pid *actor.PID, message any) {
	w.engine.System().Root.Send(pid, message)
	w.engine.Settle()
}

// fakeStore does what its behaviour says, and notes when each probe began.
type fakeStore struct {
	*actors.Store
	engine    *engine.Engine
	behaviour func(context.Context) error
	probedAt  []time.Duration
}

func (w *world) fake(add func(string, func(context.Context) error, ...actors.ComponentOption) (*actors.Store, error), name string, options ...actors.ComponentOption) *fakeStore {
	s := &fakeStore{engine: w.engine}
	s.heal()
	s.Store = must(add(name, func(ctx context.Context) error {
		s.probedAt = append(s.probedAt, w.engine.Monotonic())
		return s.behaviour(ctx)
	}, options...))
	return s
}

func (s *fakeStore) heal() { s.behaviour = func(context.Context) error { return nil } }
func (s *fakeStore) fail() { s.behaviour = func(context.Context) error { return errRefused } }

func (s *fakeStore) hang() {
	s.behaviour = func(ctx context.Context) error { return s.engine.Await(ctx, nil) }
}

func (s *fakeStore) leak() {
	s.behaviour = func(context.Context) error { return s.engine.Await(context.Background(), nil) }
}

func secondsList(each ...int) []time.Duration {
	list := make([]time.Duration, len(each))
	for i, n := range each {
		list[i] = time.Duration(n) * time.Second
	}
	return list
}

// realNode is a runtime on real goroutines and real time, closed when the test ends.
func realNode(t testing.TB, options ...actors.Option) *actors.NodeHealth {
	h := must(actors.New("node-1", append([]actors.Option{quiet}, options...)...))
	t.Cleanup(func() { _ = h.Close() }) // goleak checks what is left
	return h
}

func answers(context.Context) error { return nil }

func eventually(t *testing.T, holds func() bool, what string) {
	t.Helper()
	require.Eventually(t, holds, time.Minute, time.Millisecond, what)
}

// outliveGoroutines makes a test in a process of its own last until the goroutines that it has started are gone.
// goleak gives them only half a second, and thousands of them need more.
func outliveGoroutines(t *testing.T) {
	earlier := goleak.IgnoreCurrent()
	t.Cleanup(func() { eventually(t, func() bool { return goleak.Find(earlier) == nil }, "the test's goroutines end") })
}
