package actors_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/messages"
)

// inOwnProcess runs a test that may end its process.
func inOwnProcess(t *testing.T, test func(*testing.T)) {
	const variable = "NODEHEALTH_TEST_CHILD"
	if os.Getenv(variable) == t.Name() {
		debug.SetMaxStack(16 << 20)
		test(t)
		return
	}
	t.Parallel()
	child := exec.Command(os.Args[0], "-test.v", "-test.run", "^"+strings.ReplaceAll(t.Name(), "/", "$/^")+"$")
	child.Env = append(os.Environ(), variable+"="+t.Name(), "GORACE=atexit_sleep_ms=0")
	output, err := child.CombinedOutput()
	require.NoError(t, err, "%.4000s", output)
	require.Contains(t, string(output), "--- PASS: "+t.Name())
}

// The host's state, in shapes that have the runtime call a method that prints it.
type (
	busyState    struct{ counts map[int]int }
	busyStringer busyState
	busyError    busyState
	// throwingError panics with its value, which fmt would print.
	throwingError func() any
)

func (s *busyStringer) String() string { return fmt.Sprint(s.counts) }
func (s *busyError) Error() string     { return fmt.Sprint(s.counts) }
func (e throwingError) Error() string  { panic(e()) }

// unwalkable returns values that end the process if they are printed, until the test ends.
func unwalkable(t *testing.T) []any {
	loop, ring, state := map[string]any{}, []any{nil}, &busyState{counts: map[int]int{}}
	loop["again"], ring[0] = loop, ring
	writing := make(chan struct{})
	go func() {
		defer close(writing)
		for i := 0; t.Context().Err() == nil; i++ {
			state.counts[i%1000]++
		}
	}()
	t.Cleanup(func() { <-writing })
	return []any{
		loop, ring, struct{ Inner any }{loop}, state, *state, (*busyStringer)(state), throwingError(func() any { return loop }),
	}
}

func TestThePanicOfAnyValueLeavesTheHostAlive(t *testing.T) {
	inOwnProcess(t, func(t *testing.T) {
		h := realNode(t)
		system := actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger { return slog.New(slog.DiscardHandler) }))
		props := actor.PropsFromFunc(func(c actor.Context) {
			if throw, ok := c.Message().(func()); ok {
				throw()
			}
		}, must(h.AddActors("accounts")).Watch())
		supervisor := must(h.AddSupervisor("ingest"))
		values := unwalkable(t)
		values = append(values, (*busyError)(values[3].(*busyState)))
		h.Start()
		for i, value := range values {
			throw := func() { panic(value) }
			must(h.AddStore(fmt.Sprint("store-", i), func(context.Context) error { panic(value) }))
			system.Root.Send(system.Root.Spawn(props), throw)
			_ = supervisor.Run(t.Context(), func(context.Context, *actors.Run) error { panic(value) })
			h.Guard(messages.Origin{}, throw)
		}
		eventually(t, func() bool {
			read := 0
			for _, history := range h.Errors() {
				for _, entry := range history.Errors {
					if strings.HasPrefix(entry.Message, "panic: ") {
						read++
					}
				}
			}
			return read >= 4*len(values)
		}, "the text of each panic")
		history, _ := h.ErrorsOf("liveness")
		assert.Equal(t, "panic: <map[string]interface {}>", history.Errors[0].Message)
	})
}

func TestLoggingAnyValueLeavesTheHostAlive(t *testing.T) {
	inOwnProcess(t, func(t *testing.T) {
		h := realNode(t)
		log := slog.New(must(h.AddSupervisor("ingest")).LogHandler(slog.NewJSONHandler(io.Discard, &slog.HandlerOptions{Level: slog.LevelError})))
		values := unwalkable(t)
		for range 100 {
			for _, value := range values {
				log.Info("polled", "state", value)
			}
		}
		log.With("state", values[3]).Error("polled", slog.Group("more", "state", values[0]))
		records, _ := h.SupervisorLogs("ingest")
		require.Len(t, records, 100*len(values)+1)
		assert.Equal(t, map[string]string{"state": "<*actors_test.busyState>", "more.state": "<map[string]interface {}>"}, records[len(records)-1].Attributes)
	})
}

// Many hosts add to an error's fields on its way up.
func TestAnErrorThatItsCallerAddsToLeavesTheHostAlive(t *testing.T) {
	inOwnProcess(t, func(t *testing.T) {
		h := realNode(t)
		job, read := must(h.AddJob("billing")), must(h.AddStore("events", answers)).Operation("read")
		h.Start()
		for path, do := range map[string]func(context.Context, func(context.Context) error) error{"jobs/billing": job.Do, "stores/events": read.Do} {
			failure := &busyError{counts: map[int]int{1: 1}}
			_ = do(t.Context(), func(context.Context) error { return errors.Join(failure) })
			var history messages.ErrorHistory
			for i := 0; len(history.Errors) == 0 || !strings.HasPrefix(history.Errors[0].Message, "map["); i++ {
				failure.counts[i%1000]++
				if i%10_000 == 9_999 {
					history, _ = h.ErrorsOf(path)
				}
			}
			assert.Equal(t, "map[1:1]", history.Errors[0].Message)
		}
	})
}

func TestTheRedactorSeesWhereAFatalErrorCameFrom(t *testing.T) {
	w := newWorld(t, actors.WithRedactor(strings.NewReplacer("4111", "CARD").Replace))
	w.run()
	w.Fatal(messages.Origin{Part: "till 4111", Task: "charge 4111 with token=hunter2"}, errRefused)
	assert.Equal(t, messages.Origin{Part: "till CARD", Task: "charge CARD with token=***"}, detailsAt[*messages.LivenessDetails](w, "liveness").Fatal.Origin)
}
