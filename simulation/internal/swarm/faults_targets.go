package swarm

import (
	"slices"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

var (
	stores        = below(messages.PathStores, messages.PathSecondaryStores)
	groups        = below(messages.PathOwnership)
	subscriptions = below(messages.PathSubscriptions)
	supervisors   = below(messages.PathSupervisors)
)

func below(parents ...string) func(plan) []string {
	return func(p plan) []string { return p.paths(parents...) }
}

func only(work string) func(plan) []string { return func(plan) []string { return []string{work} } }

// everything leaves out the actors on the dispatcher, which could not start while that is stuck.
func everything(p plan) []string {
	return slices.DeleteFunc(p.node.Components(), func(path string) bool { return slices.Contains(kinds(true)(p), path) })
}

func kinds(onDispatcher bool) func(plan) []string {
	return func(p plan) (paths []string) {
		for _, kind := range p.node.Actors {
			if kind.OnDispatcher == onDispatcher {
				paths = append(paths, messages.PathActors+"/"+kind.Name)
			}
		}
		return paths
	}
}

// leaseholders has one group for each lease store.
func leaseholders(p plan) []string {
	return slices.CompactFunc(groups(p), func(a, b string) bool { return p.storeAt(a) == p.storeAt(b) })
}

func callers(p plan) []string {
	if len(p.storeNames()) == 0 {
		return nil
	}
	return p.works()
}

func explainers(p plan) []string {
	all := slices.Concat(p.node.Stores, p.node.SecondaryStores)
	return slices.DeleteFunc(stores(p), func(path string) bool {
		return !slices.ContainsFunc(all, func(s scenario.Store) bool { return s.Name == nameOf(path) && s.Explains })
	})
}

func checkedConditions(p plan) (paths []string) {
	for _, condition := range p.node.Conditions {
		if condition.Checked {
			paths = append(paths, messages.PathConditions+"/"+condition.Name)
		}
	}
	return paths
}

func (p plan) queueOf(work string) scenario.Queue {
	if work == dispatcher {
		return p.node.Dispatcher
	}
	return p.node.Drivers
}

func smallQueues(p plan) []string {
	return slices.DeleteFunc([]string{dispatcher, drivers}, func(work string) bool { return p.queueOf(work).Workers == 0 })
}

// process is the one component whose actor can be held with no verdict but its own put off.
func process(p plan) []string {
	if !p.node.Process {
		return nil
	}
	return []string{messages.PathProcess}
}
