package protoactor

import (
	"context"
	"runtime"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"
)

// Simulation is what a simulated future needs of the simulator.
type Simulation interface {
	// Once calls fn after a simulated delay, unless stopped before.
	Once(delay time.Duration, fn func()) (stop func())
	// Await lets the simulation run until done is closed.
	Await(ctx context.Context, done <-chan struct{}) error
	// Runs reports whether the simulation runs the calling goroutine.
	Runs() bool
}

// SimulateRequests returns a decorator with which an actor's RequestFuture works on simulated time. An actor that
// runs outside the simulation keeps its real futures.
func SimulateRequests(simulation Simulation) actor.ContextDecorator {
	return func(next actor.ContextDecoratorFunc) actor.ContextDecoratorFunc {
		return func(ctx actor.Context) actor.Context { return next(&simulatedContext{ctx, simulation}) }
	}
}

type simulatedContext struct {
	actor.Context
	simulation Simulation
}

func (c *simulatedContext) RequestFuture(pid *actor.PID, message any, timeout time.Duration) *actor.Future {
	if !c.simulation.Runs() {
		return c.Context.RequestFuture(pid, message, timeout)
	}
	future := NewSimulatedFuture(c.simulation, c.ActorSystem(), timeout)
	c.RequestWithCustomSender(pid, message, future.PID())
	return future
}

// NewSimulatedFuture returns a future that times out on simulated time, and whose Result lets the simulation run.
func NewSimulatedFuture(simulation Simulation, system *actor.ActorSystem, timeout time.Duration) *actor.Future {
	future := actor.NewFuture(system, -1)
	process, _ := system.ProcessRegistry.GetLocal(future.PID().Id)
	lock := &simulatedLock{simulation: simulation, future: future, done: make(chan struct{}), stopTimer: func() {}}
	lock.timeOut = func() {
		lock.Lock()
		if !*futureDone.in(future) {
			*futureErr.in(future) = actor.ErrTimeout
		}
		lock.Mutex.Unlock()
		process.Stop(future.PID())
	}
	(*futureCond.in(future)).L = lock
	if timeout >= 0 {
		lock.stopTimer = simulation.Once(timeout, lock.timeOut)
	}
	return future
}

// simulatedLock is the lock of a future's condition variable. Cond.Wait joins the queue of waiters, unlocks, and
// only then blocks. So Unlock can wait in the simulation until the future has ended, and Wait then returns at once.
type simulatedLock struct {
	sync.Mutex
	simulation         Simulation
	future             *actor.Future
	done               chan struct{}
	closed             bool
	timeOut, stopTimer func()
}

func (l *simulatedLock) Unlock() {
	ended := *futureDone.in(l.future)
	if ended && !l.closed {
		l.closed = true
		close(l.done)
		l.stopTimer()
		(*futureCond.in(l.future)).Broadcast() // the future itself wakes only one waiter
	}
	l.Mutex.Unlock()
	if ended || !calledByWait() {
		return
	}
	if err := l.simulation.Await(context.Background(), l.done); err != nil {
		l.timeOut() // the simulation has given up
	}
}

func calledByWait() bool {
	var callers [1]uintptr
	runtime.Callers(3, callers[:])
	frame, _ := runtime.CallersFrames(callers[:]).Next()
	return frame.Function == "sync.(*Cond).Wait"
}
