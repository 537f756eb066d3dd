package seam

import (
	"context"
	"log/slog"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/benbjohnson/clock"
)

// briefly is long enough for a cancelled driver call to return, and short enough for a shutdown.
const briefly = time.Second

// Real schedules on goroutines, and tells the time from a clock.Clock.
type Real struct {
	clock  clock.Clock
	origin time.Time
	system *actor.ActorSystem
	relay  relay
}

// NewReal returns a scheduler with an actor system of its own.
func NewReal(c clock.Clock) *Real {
	return &Real{clock: c, origin: c.Now(), system: NewSystem()}
}

// NewSystem returns an actor system that prints nothing.
func NewSystem(options ...actor.ConfigOption) *actor.ActorSystem {
	return actor.NewActorSystem(append([]actor.ConfigOption{
		actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger { return slog.New(slog.DiscardHandler) }),
		// A dead letter starts a goroutine that sleeps this long, and would outlive Close.
		actor.WithDeadLetterThrottleInterval(time.Nanosecond),
	}, options...)...)
}

// Monotonic implements [Scheduler].
func (r *Real) Monotonic() time.Duration { return r.clock.Since(r.origin) }

// Now implements [Scheduler].
func (r *Real) Now() time.Time { return r.clock.Now() }

// Every implements [Scheduler].
func (r *Real) Every(period time.Duration, fn func()) (stop func()) {
	ticker := r.clock.Ticker(period)
	quit, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		for {
			select {
			case <-ticker.C:
				fn()
			case <-quit:
				return
			}
		}
	}()
	return func() {
		ticker.Stop()
		close(quit)
		<-done
	}
}

// Once implements [Scheduler].
func (r *Real) Once(delay time.Duration, fn func()) (stop func()) {
	timer := r.clock.AfterFunc(delay, fn)
	return func() { timer.Stop() }
}

// Go implements [Scheduler].
func (*Real) Go(fn func()) { go fn() }

// Await implements [Scheduler].
func (*Real) Await(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// AwaitBriefly implements [Scheduler], on real time: a mock clock may never be moved again.
func (r *Real) AwaitBriefly(done <-chan struct{}) bool {
	ctx, cancel := context.WithTimeout(context.Background(), briefly)
	defer cancel()
	return r.Await(ctx, done) == nil
}

// System implements [Scheduler].
func (r *Real) System() *actor.ActorSystem { return r.system }

// ActorOptions implements [Scheduler].
func (r *Real) ActorOptions(string) []actor.PropsOption {
	return []actor.PropsOption{actor.WithDispatcher(&r.relay)}
}
