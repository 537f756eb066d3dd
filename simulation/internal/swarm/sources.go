package swarm

import (
	"maps"
	"slices"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/model"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
	"github.com/nodehealth/nodehealth/simulation/internal/swarm/checker"
)

// task is the name of each supervisor's one task.
const task = "reader"

var stallKinds = map[string]messages.StallKind{
	dispatcher: messages.StallDispatcher, drivers: messages.StallDrivers, commands: messages.StallKernel,
	messages.PathOwnership: messages.StallReconcile, messages.PathActors: messages.StallActor,
	messages.PathSupervisors: messages.StallSupervisor, messages.PathConditions: messages.StallCondition,
	messages.PathRoutes: messages.StallRoute, messages.PathJobs: messages.StallJob, messages.PathListeners: messages.StallListener,
}

// sources tells the checker how all the work is wired.
func (h *host) sources() (sources []checker.Source) {
	for _, path := range slices.Sorted(maps.Keys(h.wired)) {
		source := checker.Source{Path: path, Kind: stallKinds[parentOf(path)], Options: h.options, Critical: h.wired[path].Critical, CanStall: h.canStall(path)}
		h.wired[path].Options.Apply(&source.Options)
		for _, store := range h.paths(messages.PathStores, messages.PathSecondaryStores, messages.PathOwnership) {
			if h.needs(path, store) {
				source.Needs = append(source.Needs, h.storeAt(store))
			}
		}
		source.Works = slices.DeleteFunc(h.works(), func(work string) bool { return componentOf(work) != path })
		switch parent := parentOf(path); {
		case parent == dispatcher, parent == drivers, parent == commands:
			source.Path = messages.PathNode
		case parent == messages.PathSupervisors:
			source.Works = []string{path, string(model.TaskOf(nameOf(path), task))}
		case parent == messages.PathConditions:
			source.Works = []string{path}
		case slices.Contains(kinds(true)(h.plan), path):
			source.Works, source.MailOf = []string{path}, nameOf(path)
		}
		sources = append(sources, source)
	}
	return append(sources, h.systemSources()...)
}

// canStall reports whether the work of a component can fail liveness.
func (h *host) canStall(path string) bool {
	switch parentOf(path) {
	case messages.PathActors, messages.PathSupervisors, messages.PathConditions:
		return h.wired[path].Critical
	case messages.PathRoutes:
		return !h.node.Routes[0].NotCritical
	case messages.PathJobs:
		return !slices.ContainsFunc(h.node.Jobs, func(j scenario.Job) bool { return j.Name == nameOf(path) && j.NotCritical })
	default:
		return true
	}
}

// gates lists the components that make the node unready when they are DOWN.
func (p plan) gates() []string {
	gates := append(p.paths(messages.PathStores, messages.PathOwnership, messages.PathTopics), messages.PathNode)
	require := func(required bool, parent, name string) {
		if required {
			gates = append(gates, parent+"/"+name)
		}
	}
	for _, supervisor := range p.node.Supervisors {
		require(supervisor.Required, messages.PathSupervisors, supervisor.Name)
	}
	for _, condition := range p.node.Conditions {
		require(condition.Required, messages.PathConditions, condition.Name)
	}
	for _, server := range p.node.Routes {
		require(server.Required, messages.PathRoutes, server.Name)
	}
	return gates
}
