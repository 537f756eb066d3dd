package actors_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/messages"
)

type (
	blockUntil struct{ released chan struct{} }
	explode    struct{}
)

func (w *world) obedient(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case blockUntil:
		_ = w.engine.Await(context.Background(), message.released)
	case explode:
		panic("a bad message")
	}
}

func TestAStuckActorIsNamedWithItsMessage(t *testing.T) {
	for critical, want := range map[bool]string{true: "DOWN stuck", false: "DEGRADED stuck"} {
		w := newWorld(t)
		var option actors.ComponentOption
		if critical {
			option = actors.Critical()
		}
		watch := must(w.AddActors("accounts", option)).Watch()
		w.run()
		stuck, busy := w.spawn("account-42", watch, w.obedient), w.spawn("account-7", watch, w.obedient)
		w.engine.Every(time.Second, func() { w.engine.System().Root.Send(busy, "deposit") })
		released := make(chan struct{})
		w.send(stuck, actor.WrapEnvelope(blockUntil{released}))
		w.send(stuck, "one")
		w.send(stuck, "two")
		w.until(181 * time.Second)

		assert.Equal(t, want, w.finding("actors/accounts"))
		assert.Equal(t, !critical, w.Live())
		assert.Equal(t, &messages.ActorsDetails{
			Critical: critical, Count: 2, DeepestMailbox: 2, WorstPID: "account-42", StuckMessage: "actors_test.blockUntil", StuckFor: 180,
		}, detailsAt[*messages.ActorsDetails](w, "actors/accounts"))

		close(released)
		w.until(183 * time.Second)
		assert.Equal(t, messages.Up, w.report().Status)
	}
}

func TestActorsThatAreStuckInTurnAreNoStall(t *testing.T) {
	w := newWorld(t)
	watch := must(w.AddActors("accounts", actors.Critical())).Watch()
	w.run()
	for i, name := range []string{"a", "b", "c", "d"} {
		released := make(chan struct{})
		w.send(w.spawn(name, watch, w.obedient), blockUntil{released})
		w.engine.Once(170*time.Second, func() { close(released) })
		require.Zero(t, w.failsLivenessAt(time.Duration(i+1)*100*time.Second))
	}
}

func TestAnActorThatHangsInStartedIsStuck(t *testing.T) {
	w := newWorld(t)
	watch := must(w.AddActors("accounts", actors.Critical())).Watch()
	w.run()
	w.spawn("rebuilding", watch, func(actor.Context) { _ = w.engine.Await(context.Background(), nil) })
	assert.Equal(t, 181*time.Second, w.failsLivenessAt(time.Hour))
	assert.Equal(t, "*actor.Started", detailsAt[*messages.ActorsDetails](w, "actors/accounts").StuckMessage)
}

func TestAPanicDegradesAndIsClearedByTheNextMessage(t *testing.T) {
	w := newWorld(t)
	watch := must(w.AddActors("accounts", actors.Critical())).Watch(actors.WrapMailbox(actor.UnboundedLockfree()))
	w.run()
	pid := w.spawn("account-1", watch, w.obedient)
	w.send(pid, explode{})
	w.until(time.Second)
	assert.Equal(t, "DEGRADED panicked", w.finding("actors/accounts"))
	assert.Equal(t, int64(1), detailsAt[*messages.ActorsDetails](w, "actors/accounts").Restarts)
	assert.True(t, w.Errors()[0].Errors[0].Ongoing)

	w.send(pid, "deposit")
	assert.Zero(t, w.failsLivenessAt(time.Hour))
	assert.Equal(t, "UP", w.finding("actors/accounts"))
	assert.False(t, w.Errors()[0].Errors[0].Ongoing)
}

func TestAPanicTellsItsLineAndWhatBecameOfTheMessage(t *testing.T) {
	w := newWorld(t)
	watch := must(w.AddActors("accounts")).Watch()
	w.run()
	line := lineBelow(3)
	pid := w.spawn("account-1", watch, func(ctx actor.Context) {
		if said, ok := ctx.Message().(string); ok {
			panic(said)
		}
	})
	w.send(pid, "password=hunter2 is wrong")
	w.send(pid, strings.Repeat("much too long ", 1000))
	w.until(time.Second)

	history, fate := w.Errors()[0], "at "+line+", in string, which is dropped and not retried"
	assert.Equal(t, "panic: password=*** is wrong, "+fate, history.Errors[0].Message)
	assert.Contains(t, history.Errors[1].Message, fate)
	assert.Equal(t, "panic", history.Errors[0].Type)
	assert.True(t, history.Errors[0].Dropped && history.Kinds[0].Dropped)
	assert.Equal(t, `The actor "account-1" panicked, at `+line+". Its message is dropped, and not retried.",
		w.report().Find("actors/accounts").Message, "which is the log's line too")
}

func TestAStoppedActorIsStuckOnlyIfTheHostAsks(t *testing.T) {
	w := newWorld(t)
	kind := must(w.AddActors("singletons", actors.Critical()))
	w.run()
	w.engine.System().Root.Poison(w.spawn("optional", kind.Watch(), w.obedient))
	assert.Zero(t, w.failsLivenessAt(10*time.Minute))
	assert.Zero(t, detailsAt[*messages.ActorsDetails](w, "actors/singletons").Count)

	w.engine.System().Root.Stop(w.spawn("needed", kind.Watch(actors.StuckIfStopped()), w.obedient))
	assert.Equal(t, 13*time.Minute+time.Second, w.failsLivenessAt(time.Hour))

	w.spawn("needed", kind.Watch(actors.StuckIfStopped()), w.obedient)
	w.until(13*time.Minute + 2*time.Second)
	assert.True(t, w.Live())
}

func TestAnActorThatIsRespawnedBetweenTicksIsNotMissing(t *testing.T) {
	w := newWorld(t)
	watch := must(w.AddActors("singletons", actors.Critical())).Watch(actors.StuckIfStopped())
	w.run()
	for minute := range time.Duration(10) {
		w.engine.System().Root.Stop(w.spawn("needed", watch, w.obedient))
		require.Zero(t, w.failsLivenessAt((minute+1)*time.Minute))
	}
}

func TestAnActorsIDIsMaskedLikeAnyTextOfTheHosts(t *testing.T) {
	w := newWorld(t, actors.WithRedactor(strings.NewReplacer("alice", "someone").Replace))
	watch := must(w.AddActors("sessions", actors.Critical())).Watch()
	w.run()
	w.send(w.spawn("alice?token=s3cr3tT0ken", watch, w.obedient), blockUntil{})
	w.until(4 * time.Minute)
	shown := string(must(json.Marshal(w.report())))
	assert.Contains(t, shown, "someone?token=")
	assert.NotContains(t, shown, "s3cr3tT0ken")
	assert.NotContains(t, shown, "alice")
}
