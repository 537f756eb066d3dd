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

func parentOf(path string) string {
	parent, _, _ := strings.Cut(path, "/")
	return parent
}

func nameOf(path string) string {
	_, name, _ := strings.Cut(path, "/")
	return name
}

// componentOf takes an actor to its kind, and anything else to itself.
func componentOf(work string) string {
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

// works names all the host's work that can block.
func (p plan) works() []string {
	return slices.Concat([]string{dispatcher, drivers}, p.contexts(), p.paths(messages.PathOwnership), p.actors())
}

// dependants names all that can need a store.
func (p plan) dependants() []string {
	return append(p.works(), p.paths(messages.PathSubscriptions, messages.PathSupervisors)...)
}

// wirings maps each component that can have work to how that is wired.
func (p *plan) wirings() map[string]*scenario.Work {
	n := &p.node
	all := map[string]*scenario.Work{dispatcher: &n.Dispatcher.Work, drivers: &n.Drivers.Work, kernel: {}}
	for i, context := range n.Contexts {
		all[commands+"/"+context.Name] = &n.Contexts[i].Work
	}
	for i, group := range n.LeaseGroups {
		all[messages.PathOwnership+"/"+group.Name] = &n.LeaseGroups[i].Work
	}
	for i, kind := range n.Actors {
		all[messages.PathActors+"/"+kind.Name] = &n.Actors[i].Work
	}
	for i, supervisor := range n.Supervisors {
		all[messages.PathSupervisors+"/"+supervisor.Name] = &n.Supervisors[i].Work
	}
	for i, condition := range n.Conditions {
		all[messages.PathConditions+"/"+condition.Name] = &n.Conditions[i].Work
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

// storeNames lists those of all three kinds, some perhaps twice.
func (p plan) storeNames() (names []string) {
	for _, path := range p.paths(messages.PathStores, messages.PathSecondaryStores, messages.PathOwnership) {
		names = append(names, p.storeAt(path))
	}
	return names
}
