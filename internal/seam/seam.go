// Package seam is all that the runtime knows of time and concurrency. It has two implementations:
// [Real], and the simulator's, which runs the same actors on one thread in a seeded order.
package seam

import (
	"context"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/waitgraph"
)

// Scheduler tells the time and runs the runtime's work. The simulator's clock implements it, which is
// how actors.WithClock puts a runtime into a simulation.
type Scheduler interface {
	// Monotonic is the time since some fixed moment. It runs on through a pause.
	Monotonic() time.Duration
	// Now returns the wall clock's time, which is only for timestamps.
	Now() time.Time

	// Every calls fn once a period, never twice at once, and drops the calls that it is late for.
	// Once stop has returned, no call is running. fn must not block.
	Every(period time.Duration, fn func()) (stop func())
	// Once calls fn after a delay, unless stopped before. fn must not block.
	Once(delay time.Duration, fn func()) (stop func())

	// Go runs fn apart from the actors. The host's code can block, so it may run only through Go.
	Go(fn func())
	// Await blocks until done is closed or ctx ends. Never call it on an actor.
	Await(ctx context.Context, done <-chan struct{}) error
	// AwaitBriefly gives work that is under way a moment to close done, and reports whether it did.
	// It returns even if nobody moves the clock.
	AwaitBriefly(done <-chan struct{}) bool

	// System returns the actor system of the runtime's own actors.
	System() *actor.ActorSystem
	// ActorOptions choose the mailbox and dispatcher of the runtime's actor with this path.
	ActorOptions(path string) []actor.PropsOption
}

// AggregatorPath is the path under which the aggregator asks for its ActorOptions.
const AggregatorPath = "aggregator"

// Stacks is all that the runtime knows of what goroutines are doing. [evidence.Camera] reads the real
// ones, and the simulator's scheduler asks its model of the host.
type Stacks interface {
	// Census counts the goroutines at each place. It may block.
	Census() waitgraph.Census
	// Watch records what the goroutines do for about length, and passes that film to show. It calls more just before
	// each call of show, and records another film if more returned true. It returns early if ctx ends.
	Watch(ctx context.Context, length time.Duration, more func() bool, show func(waitgraph.Film))
	// Caller returns the id of the calling goroutine, or zero.
	Caller() uint64
	// Succeeded tells a film that is being taken that the calling goroutine has got something done.
	Succeeded()
}

// NoStacks is the [Stacks] of a runtime that reads no stacks. It sees no goroutine.
type NoStacks struct{}

// Census implements [Stacks].
func (NoStacks) Census() waitgraph.Census { return waitgraph.Census{} }

// Watch implements [Stacks]. It shows one empty film, since further films would be empty too.
func (NoStacks) Watch(_ context.Context, _ time.Duration, more func() bool, show func(waitgraph.Film)) {
	more()
	show(waitgraph.Film{})
}

// Caller implements [Stacks].
func (NoStacks) Caller() uint64 { return 0 }

// Succeeded implements [Stacks].
func (NoStacks) Succeeded() {}

// Folders stands in for the post-mortem folders in a simulation, which has no disk. The simulator's scheduler
// implements it.
type Folders interface {
	// Recall returns what the last run left in a folder, and Remember replaces that. Neither blocks.
	Recall(folder string) rules.Memory
	Remember(folder string, memory rules.Memory)
}

// Simulated reports whether a scheduler is the simulator's.
func Simulated(s Scheduler) bool {
	_, isReal := s.(*Real)
	return !isReal
}
