package swarm

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/model"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// The work that every node has. All work goes by the names of package model.
const (
	dispatcher = string(model.Dispatcher)
	drivers    = string(model.Drivers)
	commands   = "commands" // the parent of the contexts
	kernel     = commands + "/" + scenario.DefaultContext
)

func isQueue(work string) bool { return work == dispatcher || work == drivers }

func parentOf(path string) string {
	parent, _, _ := strings.Cut(path, "/")
	return parent
}

func nameOf(path string) string {
	_, name, _ := strings.Cut(path, "/")
	return name
}

// routes are those of each server.
var routes = []string{"read", "write"}

// componentOf takes an actor to its kind, a request to its server, and anything else to itself.
func componentOf(work string) string {
	if server, _, isRequest := strings.Cut(work, " "); isRequest {
		return server
	}
	if parentOf(work) == messages.PathActors && strings.Contains(nameOf(work), "/") {
		return work[:strings.LastIndexByte(work, '/')]
	}
	return work
}

// aim points a step at a component or some work.
func aim(s step, path string) step {
	switch component := componentOf(path); {
	case s.Do == scenario.ComponentAdd, s.Do == scenario.ComponentRemove, s.Do == scenario.RuntimeWedge, s.Do == scenario.RuntimeHeal:
		s.Target = path
	case parentOf(path) == commands:
		if path != kernel {
			s.Context = nameOf(path)
		}
	case component != path && parentOf(path) == messages.PathRoutes:
		s.Target, s.Route = nameOf(component), path[len(component)+1:]
	case component != path:
		index, _ := strconv.Atoi(path[len(component)+1:]) // model.ActorOf wrote it
		s.Target, s.Index = nameOf(component), &index
	default:
		s.Target = nameOf(path)
	}
	return s
}

// paths lists the node's components below these parents.
func (p plan) paths(parents ...string) []string {
	return slices.DeleteFunc(p.node.Components(), func(path string) bool { return !slices.Contains(parents, parentOf(path)) })
}

func (p plan) contexts() []string {
	names := []string{kernel}
	for _, context := range p.node.Contexts {
		names = append(names, string(model.CommandsOf(context.Name)))
	}
	return names
}

// actors names those that have a goroutine of their own.
func (p plan) actors() (names []string) {
	for _, kind := range p.node.Actors {
		for index := 0; index < kind.Size() && !kind.OnDispatcher; index++ {
			names = append(names, string(model.ActorOf(kind.Name, index)))
		}
	}
	return names
}

func (p plan) requests() (names []string) {
	for _, server := range p.node.Routes {
		for _, route := range routes {
			names = append(names, string(model.RequestOf(server.Name, route)))
		}
	}
	return names
}

// works names all the host's work that can block.
func (p plan) works() []string {
	return slices.Concat([]string{dispatcher, drivers}, p.contexts(), p.actors(), p.requests(),
		p.paths(messages.PathOwnership, messages.PathJobs, messages.PathListeners))
}

// dependants names all that can need a store.
func (p plan) dependants() []string {
	return append(p.works(), p.paths(messages.PathSubscriptions, messages.PathSupervisors)...)
}

// wirings maps each component that can have work to how that is wired.
func (p *plan) wirings() map[string]*scenario.Wiring {
	n := &p.node
	all := map[string]*scenario.Wiring{dispatcher: &n.Dispatcher.Wiring, drivers: &n.Drivers.Wiring, kernel: {}}
	for i, context := range n.Contexts {
		all[commands+"/"+context.Name] = &n.Contexts[i].Wiring
	}
	for i, group := range n.LeaseGroups {
		all[messages.PathOwnership+"/"+group.Name] = &n.LeaseGroups[i].Wiring
	}
	for i, kind := range n.Actors {
		all[messages.PathActors+"/"+kind.Name] = &n.Actors[i].Wiring
	}
	for i, supervisor := range n.Supervisors {
		all[messages.PathSupervisors+"/"+supervisor.Name] = &n.Supervisors[i].Wiring
	}
	for i, condition := range n.Conditions {
		all[messages.PathConditions+"/"+condition.Name] = &n.Conditions[i].Wiring
	}
	for i, server := range n.Routes {
		all[messages.PathRoutes+"/"+server.Name] = &n.Routes[i].Wiring
	}
	for i, job := range n.Jobs {
		all[messages.PathJobs+"/"+job.Name] = &n.Jobs[i].Wiring
	}
	for i, listener := range n.Listeners {
		all[messages.PathListeners+"/"+listener.Name] = &n.Listeners[i].Wiring
	}
	return all
}

// timeoutOf is the stall timeout of some work, or the node's for anything else.
func (p *plan) timeoutOf(work string) time.Duration {
	options := p.options
	if wiring := p.wirings()[componentOf(work)]; wiring != nil {
		wiring.Options.Apply(&options)
	}
	return options.StallTimeout
}

// storeAt is the name of the store at a path, or of a group's lease store.
func (p plan) storeAt(path string) string {
	for _, group := range p.node.LeaseGroups {
		if path == messages.PathOwnership+"/"+group.Name {
			return group.Store()
		}
	}
	return nameOf(path)
}

// storeSpec is what the node says of a store or a secondary store.
func (p plan) storeSpec(path string) scenario.Store {
	for _, store := range slices.Concat(p.node.Stores, p.node.SecondaryStores) {
		if store.Name == nameOf(path) {
			return store
		}
	}
	return scenario.Store{}
}

// storeNames lists those of all three kinds, some perhaps twice.
func (p plan) storeNames() (names []string) {
	for _, path := range p.paths(messages.PathStores, messages.PathSecondaryStores, messages.PathOwnership) {
		names = append(names, p.storeAt(path))
	}
	return names
}
