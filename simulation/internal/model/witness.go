package model

import (
	"strconv"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// WorkName names a piece of the host's work. The name of a reconcile or a run is the path of its component.
type WorkName string

// The node's queues.
const (
	Dispatcher WorkName = "dispatcher"
	Drivers    WorkName = "drivers"
)

// CommandsOf names the commands of a context.
func CommandsOf(context string) WorkName { return WorkName("commands/" + context) }

// ActorOf names one actor of a kind.
func ActorOf(kind string, index int) WorkName {
	return WorkName(messages.PathActors + "/" + kind + "/" + strconv.Itoa(index))
}

// TaskOf names a supervisor's task.
func TaskOf(supervisor, task string) WorkName {
	return WorkName(messages.PathSupervisors + "/" + supervisor + "/" + task)
}

// RequestOf names the request to a route that does not end at once.
func RequestOf(server, route string) WorkName {
	return WorkName(messages.PathRoutes + "/" + server + " " + route)
}

// Call is one call to a store.
type Call struct {
	Store     string // its path
	Operation string
	By        WorkName // empty if it is none of the work's
}

// Witness is told of the calls that the host makes, just before the runtime is.
type Witness interface {
	CallBegan(*Call)
	CallEnded(*Call, scenario.Result)
}

type nobody struct{}

func (nobody) CallBegan(*Call)                  {}
func (nobody) CallEnded(*Call, scenario.Result) {}
