package model

import (
	"strconv"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// Work names a piece of the host's work. That of a reconcile or a run is its component's path.
type Work string

// The node's queues.
const (
	Dispatcher Work = "dispatcher"
	Drivers    Work = "drivers"
)

// CommandsOf names the commands of a context.
func CommandsOf(context string) Work { return Work("commands/" + context) }

// ActorOf names one actor of a kind.
func ActorOf(kind string, index int) Work {
	return Work(messages.PathActors + "/" + kind + "/" + strconv.Itoa(index))
}

// TaskOf names a supervisor's task.
func TaskOf(supervisor, task string) Work {
	return Work(messages.PathSupervisors + "/" + supervisor + "/" + task)
}

// RequestOf names the request to a route that does not end at once.
func RequestOf(server, route string) Work {
	return Work(messages.PathRoutes + "/" + server + " " + route)
}

// Call is one call to a store.
type Call struct {
	Store     string // its path
	Operation string
	By        Work // empty if it is none of the work's
}

// Witness is told of the calls that the host makes, just before the runtime is.
type Witness interface {
	CallBegan(*Call)
	CallEnded(*Call, scenario.Result)
}

type nobody struct{}

func (nobody) CallBegan(*Call)                  {}
func (nobody) CallEnded(*Call, scenario.Result) {}
