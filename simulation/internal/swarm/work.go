package swarm

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/model"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// The swarm gives each piece of work a name, which is usually the path of its component. An actor adds "/" and its
// index to the path of its kind, a task adds "/" and its name, and a request adds " " and its route.
const (
	dispatcher = model.Dispatcher
	drivers    = model.Drivers
	commands   = "commands" // the parent of the groups of commands
	kernel     = commands + "/" + scenario.DefaultCommandGroup
	task       = "reader" // each supervisor's one task
)

type (
	step      = scenario.Step
	wait      = scenario.Wait
	component = scenario.Component
)

// workKinds has, for the parent in each name of work, the stall that such work can have and the actions that block
// and release it.
var workKinds = map[string]struct {
	stall          messages.StallKind
	block, release scenario.Action
}{
	dispatcher:               {messages.StallDispatcher, scenario.DispatcherWedge, scenario.DispatcherHeal},
	drivers:                  {messages.StallDrivers, scenario.DriversWedge, scenario.DriversHeal},
	commands:                 {messages.StallKernel, scenario.CommandsBegin, scenario.CommandsFinish},
	messages.PathOwnership:   {messages.StallReconcile, scenario.ReconcileBegin, scenario.ReconcileEnd},
	messages.PathActors:      {messages.StallActor, scenario.ActorBlock, scenario.ActorUnblock},
	messages.PathRoutes:      {messages.StallRoute, scenario.RequestBegin, scenario.RequestEnd},
	messages.PathJobs:        {messages.StallJob, scenario.JobBegin, scenario.JobEnd},
	messages.PathListeners:   {messages.StallListener, scenario.ListenerBlock, scenario.ListenerUnblock},
	messages.PathSupervisors: {stall: messages.StallSupervisor},
	messages.PathLoops:       {stall: messages.StallLoop},
	messages.PathConditions:  {stall: messages.StallCondition},
}

func isQueue(work string) bool { return work == dispatcher || work == drivers }

func parentOf(path string) string {
	parent, _, _ := strings.Cut(path, "/")
	return parent
}

func nameOf(path string) string {
	_, name, _ := strings.Cut(path, "/")
	return name
}

// componentOf returns the path of an actor's kind or of a request's server. It returns any other name unchanged.
func componentOf(work string) string {
	if server, _, isRequest := strings.Cut(work, " "); isRequest {
		return server
	}
	if parentOf(work) == messages.PathActors && strings.Contains(nameOf(work), "/") {
		return work[:strings.LastIndexByte(work, '/')]
	}
	return work
}

// aim fills in the arguments that point a step at a component or at some work.
func aim(s step, path string) step {
	switch component := componentOf(path); {
	case s.Do == scenario.ComponentAdd, s.Do == scenario.ComponentRemove, s.Do == scenario.RuntimeWedge, s.Do == scenario.RuntimeHeal:
		s.Target = path
	case path == kernel:
	case parentOf(path) == commands:
		s.CommandGroup = nameOf(path)
	case component != path && parentOf(path) == messages.PathRoutes:
		s.Target, s.Route = nameOf(component), path[len(component)+1:]
	case component != path:
		index, _ := strconv.Atoi(path[len(component)+1:]) // plan.actors wrote the number
		s.Target, s.Index = nameOf(component), &index
	default:
		s.Target = nameOf(path)
	}
	return s
}

func (p plan) commandGroups() []string {
	return slices.Insert(p.node.Paths(scenario.CommandGroups), 0, kernel)
}

// actors names the actors that have a goroutine of their own.
func (p plan) actors() (names []string) {
	for _, kind := range p.node.Of(scenario.Actors) {
		for index := 0; index < kind.Size() && !kind.OnDispatcher; index++ {
			names = append(names, fmt.Sprint(kind.Path(), "/", index))
		}
	}
	return names
}

// requests names one request to each of the two routes of each server.
func (p plan) requests() (names []string) {
	for _, server := range p.node.Paths(scenario.Servers) {
		names = append(names, server+" read", server+" write")
	}
	return names
}

// works names all the host's work that can block.
func (p plan) works() []string {
	return slices.Concat([]string{dispatcher, drivers}, p.commandGroups(), p.actors(), p.requests(),
		p.node.Paths(scenario.LeaseGroups, scenario.Jobs, scenario.Listeners))
}

// wirings returns the declaration of each component that can have work, by path.
func (p *plan) wirings() map[string]*component {
	all := p.node.ByPath()
	maps.DeleteFunc(all, func(_ string, c *component) bool { return !c.Kind.HasWork() })
	all[dispatcher], all[drivers], all[kernel] = &p.node.Dispatcher, &p.node.Drivers, &component{}
	return all
}

// timeoutOf returns the stall timeout of some work. For anything that is not work, it returns the node's.
func (p *plan) timeoutOf(work string) time.Duration {
	options := p.options
	if wiring := p.wirings()[componentOf(work)]; wiring != nil {
		wiring.Options.Apply(&options)
	}
	return options.StallTimeout
}

// storeUsers returns the stores, and the lease groups, each of which stands for its lease store.
func (p plan) storeUsers() []*component {
	return p.node.Of(scenario.LeaseGroups, scenario.Stores, scenario.SecondaryStores)
}

// storeAt returns the name of the store at a path, or the name of the lease store of the group at that path.
func (p plan) storeAt(path string) string {
	if parentOf(path) == messages.PathOwnership {
		return p.node.Find(nameOf(path), scenario.LeaseGroups).StoreName()
	}
	return nameOf(path)
}

// storeNames lists the names of all the stores. A lease store is listed once for each of its groups.
func (p plan) storeNames() (names []string) {
	for _, user := range p.storeUsers() {
		names = append(names, user.StoreName())
	}
	return names
}
