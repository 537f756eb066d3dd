package model

import (
	"time"

	"github.com/asynkron/protoactor-go/actor"
)

const (
	simulatedPanic = "a simulated panic"
	// maxRestarts is how many Proto.Actor's default strategy allows in a row.
	maxRestarts = 10
)

// crash is how an actor panics, and what its supervisor does about it.
type crash struct {
	broken   bool          // it panics at each start
	backOff  time.Duration // before each restart
	restarts int           // since it last started
	givenUp  bool
	restart  func() // unless nil, does now what the supervisor is waiting to do
	stop     func() // that wait
}

// failure takes the actor to its supervisor.
type failure struct{ actor *hostActor }

func (failure) Error() string { return simulatedPanic }

func (a *hostActor) start() {
	if a.broken {
		a.panic()
	}
	a.restarts = 0
}

func (a *hostActor) panic() {
	if a.broken || a.backOff > 0 {
		panic(failure{a})
	}
	panic(simulatedPanic)
}

// strategy is Proto.Actor's default one or, with a back-off, its other, on simulated time. It has no state,
// since an actor system keeps a guardian for each strategy that it has seen.
type strategy struct{}

func (strategy) HandleFailure(_ *actor.ActorSystem, supervisor actor.Supervisor, child *actor.PID, _ *actor.RestartStatistics, reason, _ any) {
	f, known := reason.(failure)
	switch a := f.actor; {
	case known && a.backOff > 0:
		a.restart = func() {
			a.cancelRestart()
			supervisor.RestartChildren(child)
		}
		a.stop = a.host.World.Once(a.backOff, a.restart)
	case known && a.restarts >= maxRestarts:
		a.givenUp = true
		supervisor.StopChildren(child)
	case known:
		a.restarts++
		fallthrough
	default:
		supervisor.RestartChildren(child)
	}
}

func (a *hostActor) cancelRestart() {
	if a.restart != nil {
		a.stop()
		a.restart = nil
	}
}

// mend ends a crash loop at once.
func (a *hostActor) mend() error {
	a.broken = false
	if a.restart != nil {
		a.restart()
	}
	if !a.givenUp {
		return nil
	}
	a.givenUp, a.current, a.mail = false, nil, 0
	return a.spawn()
}
