package swarm

import (
	"slices"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// Each of these functions lists the paths of the components, or the names of the work, that some fault can befall.
var (
	stores            = every(scenario.Stores, scenario.SecondaryStores)
	leaseGroups       = every(scenario.LeaseGroups)
	subscriptions     = every(scenario.Subscriptions)
	jobs              = every(scenario.Jobs)
	listeners         = every(scenario.Listeners)
	supervisors       = every(scenario.Supervisors)
	probed            = where(func(c *component) bool { return !c.NoProbe }, scenario.Stores, scenario.SecondaryStores)
	explainers        = where(func(c *component) bool { return c.Explains }, scenario.Stores, scenario.SecondaryStores)
	checkedConditions = where(func(c *component) bool { return c.Checked }, scenario.Conditions)
	dispatchedKinds   = where(func(c *component) bool { return c.OnDispatcher }, scenario.Actors)
	freeKinds         = where(func(c *component) bool { return !c.OnDispatcher }, scenario.Actors)
)

func every(kinds ...*scenario.Kind) func(plan) []string {
	return func(p plan) []string { return p.node.Paths(kinds...) }
}

func where(matches func(*component) bool, kinds ...*scenario.Kind) func(plan) []string {
	return func(p plan) (paths []string) {
		for _, c := range p.node.Of(kinds...) {
			if matches(c) {
				paths = append(paths, c.Path())
			}
		}
		return paths
	}
}

func only(work string) func(plan) []string { return func(plan) []string { return []string{work} } }

// removable leaves out the actors on the dispatcher, which could not start again while the dispatcher is stuck.
func removable(p plan) []string {
	return slices.DeleteFunc(p.node.Addable(), func(path string) bool { return slices.Contains(dispatchedKinds(p), path) })
}

// leaseholders lists one lease group for each lease store.
func leaseholders(p plan) []string {
	return slices.CompactFunc(leaseGroups(p), func(a, b string) bool { return p.storeAt(a) == p.storeAt(b) })
}

// callers names the work that has a store to call.
func callers(p plan) []string {
	if len(p.storeNames()) == 0 {
		return nil
	}
	return p.works()
}

// holders names the work that other work can wait for. A request holds other work up in a call, and so needs a store.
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

// smallQueues names the queues that have few enough workers to be overloaded.
func smallQueues(p plan) []string {
	return slices.DeleteFunc([]string{dispatcher, drivers}, func(queue string) bool { return p.wirings()[queue].Workers == 0 })
}

// process lists the component "process", if the node has it. Holding its actor delays no verdict but its own, which
// is true of no other component.
func process(p plan) []string {
	if !p.node.Process {
		return nil
	}
	return []string{messages.PathProcess}
}
