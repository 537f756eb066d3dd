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
	jobs          = below(messages.PathJobs)
	listeners     = below(messages.PathListeners)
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
	return slices.DeleteFunc(stores(p), func(path string) bool { return !p.storeSpec(path).Explains })
}

func probed(p plan) []string {
	return slices.DeleteFunc(stores(p), func(path string) bool { return p.storeSpec(path).NoProbe })
}

// holders names the work that other work can wait for. A request holds others up in a call, and so needs a store.
func holders(p plan) []string {
	names := append(p.actors(), dispatcher, drivers)
	if len(p.storeNames()) > 0 {
		names = append(names, p.requests()...)
	}
	return names
}

// reporters leaves out the listeners, which cannot report progress.
func reporters(p plan) []string {
	return slices.DeleteFunc(p.works(), func(work string) bool { return parentOf(work) == messages.PathListeners })
}

// longOnPurpose names the work that is healthy for as long as it gets through its waits.
func longOnPurpose(p plan) []string { return append(p.requests(), jobs(p)...) }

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
