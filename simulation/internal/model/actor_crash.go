package model

import (
	"time"

	"github.com/asynkron/protoactor-go/actor"
)

const (
	simulatedPanic = "a simulated panic"
	// maxRestarts is how many restarts Proto.Actor's default strategy allows in a row.
	maxRestarts = 10
)

// crash is how an actor panics, and what its supervisor does about it.
type crash struct {
	broken   bool          // the actor panics at each start
	backOff  time.Duration // before each restart
	restarts int           // since the actor last started without a panic
	givenUp  bool
	restart  func() // restarts the actor at once; nil unless the supervisor is backing off
	stop     func() // cancels the back-off
}

// failure is a panic value that tells the supervisor which actor has failed.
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

// strategy acts as Proto.Actor's default supervision does or, for an actor with a back-off, as its back-off strategy
// does, but on simulated time. It has no state, since an actor system keeps a guardian for each strategy that it has seen.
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
