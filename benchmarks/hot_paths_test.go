package benchmarks

import (
	"context"
	"log/slog"
	"sync/atomic"
	"testing"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
)

var (
	counter atomic.Uint64
	noError error // a variable, so that the compiler must test it
)

func runningNode(b *testing.B) *actors.NodeHealth {
	node := newNode(b, 0, period)
	b.Cleanup(func() { require.NoError(b, node.Close()) })
	b.ReportAllocs()
	return node
}

func newOperation(b *testing.B) *actors.Operation {
	store, err := runningNode(b).AddStore("events", func(context.Context) error { return nil })
	require.NoError(b, err)
	return store.Operation("append")
}

func atomicAdd(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		counter.Add(1)
	}
}

func BenchmarkRecord(b *testing.B) {
	b.Run("with=nodehealth", func(b *testing.B) {
		appends := newOperation(b)
		for b.Loop() {
			appends.Record(noError)
		}
	})
	b.Run("with=atomic", atomicAdd)
}

func BenchmarkDo(b *testing.B) {
	b.Run("with=nodehealth", func(b *testing.B) {
		appends, ctx := newOperation(b), b.Context()
		call := func(context.Context) error { return noError }
		for b.Loop() {
			_ = appends.Do(ctx, call)
		}
	})
	b.Run("with=atomic", atomicAdd)
}

func BenchmarkRecordOnEveryCore(b *testing.B) {
	b.Run("with=nodehealth", func(b *testing.B) {
		appends := newOperation(b)
		b.ResetTimer()
		b.RunParallel(func(turns *testing.PB) {
			for turns.Next() {
				appends.Record(noError)
			}
		})
	})
	b.Run("with=atomic", func(b *testing.B) {
		b.ReportAllocs()
		b.RunParallel(func(turns *testing.PB) {
			for turns.Next() {
				counter.Add(1)
			}
		})
	})
}

func BenchmarkCommand(b *testing.B) {
	b.Run("with=nodehealth", func(b *testing.B) {
		commands, err := runningNode(b).AddCommands("accounts")
		require.NoError(b, err)
		for b.Loop() {
			commands.Begin()
			commands.End()
		}
	})
	b.Run("with=atomic", atomicAdd)
}

func BenchmarkMessage(b *testing.B) {
	b.Run("with=nodehealth", func(b *testing.B) {
		accounts, err := runningNode(b).AddActors("accounts", actors.Critical())
		require.NoError(b, err)
		sendAndReceive(b, accounts.Watch())
	})
	b.Run("with=unwatched", func(b *testing.B) {
		b.ReportAllocs()
		sendAndReceive(b)
	})
}

// batch is how many operations a benchmark does before it waits for them.
const batch = 1000

type deposit struct{ last bool }

// sendAndReceive waits after each batch, so that the time is a message's and not a growing mailbox's.
func sendAndReceive(b *testing.B, options ...actor.PropsOption) {
	root, received := quietSystem().Root, make(chan struct{}, 1)
	pid := root.Spawn(actor.PropsFromFunc(func(ctx actor.Context) {
		if message, isDeposit := ctx.Message().(*deposit); isDeposit && message.last {
			received <- struct{}{}
		}
	}, options...))
	some, last := &deposit{}, &deposit{last: true}
	for sent := 1; b.Loop(); sent++ {
		if sent%batch != 0 {
			root.Send(pid, some)
			continue
		}
		root.Send(pid, last)
		<-received
	}
}

func quietSystem(options ...actor.ConfigOption) *actor.ActorSystem {
	silent := actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger { return slog.New(slog.DiscardHandler) })
	return actor.NewActorSystem(append(options, silent)...)
}
