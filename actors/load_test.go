package actors_test

import (
	"runtime"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/seam"
	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/messages"
)

// These keep the cores busy, so they do not run beside the cases that need a look.
func TestLoadIsNoStall(t *testing.T) {
	t.Parallel()
	testkit.EachAlone(t, map[string]func(*field){
		"a pool that sheds load": func(f *field) {
			pool := f.newWorkers(4, 40)
			f.work.Go(func() {
				f.every(4*time.Millisecond, func() { _ = pool.offer(func() { time.Sleep(40 * time.Millisecond) }) })
			})
			f.staysOverloaded()
		},
		"busy actors that keep a dispatcher's workers": func(f *field) {
			pool, root := f.startWorkers(4, 256), seam.NewSystem().Root
			must(f.AddDispatcher("main", pool))
			props := actor.PropsFromFunc(func(actor.Context) {
				if f.ctx.Err() == nil {
					time.Sleep(10 * time.Millisecond)
				}
			}, actor.WithDispatcher(pool), must(f.AddActors("accounts", actors.Critical())).Watch())
			for range 8 {
				pid := root.Spawn(props)
				for range 10_000 {
					root.Send(pid, "deposit")
				}
			}
			f.staysOverloaded()
			assert.Equal(f.t, messages.ReasonOverloaded, must(f.Health(f.ctx)).Find("actors/accounts").Reason)
		},
		"a mailbox that has dropped messages": func(f *field) {
			root, burstSent := seam.NewSystem().Root, make(chan struct{})
			watch := must(f.AddActors("accounts", actors.Critical())).Watch(actors.WrapMailbox(actor.BoundedDropping(8)))
			// That mailbox spins for ever once it has overflowed, so its dispatcher must be able to end it.
			pid := root.Spawn(actor.PropsFromFunc(func(actor.Context) { <-burstSent }, watch, actor.WithDispatcher(throttled{f})))
			for range 50 {
				root.Send(pid, "deposit")
			}
			close(burstSent)
			f.staysLive()
			assert.Equal(f.t, &messages.ActorsDetails{Critical: true, Count: 1}, must(f.Health(f.ctx)).Find("actors/accounts").Details)
		},
	}, func(t *testing.T, play func(*field)) { play(newField(t)) })
}

func (f *field) staysOverloaded() {
	isOverloaded := func() bool { verdict, _ := f.liveness(); return verdict.Reason == messages.ReasonOverloaded }
	require.Eventually(f.t, isOverloaded, time.Minute, 10*time.Millisecond)
	testkit.Stays(f.t, func() bool { return f.Live() && f.Ready() }, 2*f.Options().StallTimeout, 10*time.Millisecond, "the node is live and ready")
	require.Eventually(f.t, isOverloaded, time.Minute, 10*time.Millisecond)
}

// throttled is a dispatcher that slows each pass over a mailbox down, and ends it with the test.
type throttled struct{ *field }

func (d throttled) Schedule(run func()) { go run() }

func (d throttled) Throughput() int {
	time.Sleep(time.Millisecond)
	if d.ctx.Err() != nil {
		runtime.Goexit()
	}
	return 300
}
