package swarm

import (
	"maps"
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// The operations. Each sort of call has its own, since a success clears only that operation's errors.
const (
	appends = "append" // which a store may require
	polls   = "poll"   // which is meant to block
)

func (d *drawing) drawNode() {
	n := &d.node
	n.ID, n.Process = pick(d.dice, "", "node-5", "node-9"), d.oneIn(3) // their shares of trialAfter lie far apart
	n.Dispatcher, n.Drivers = d.queue(), d.queue()
	n.Drivers.Sheds = n.Drivers.Limit > 0 && d.oneIn(2)
	for _, name := range some(d.dice, 3, []string{"export"}) {
		n.Contexts = append(n.Contexts, scenario.Context{Name: name, Wiring: scenario.Wiring{Critical: d.oneIn(2)}})
	}
	n.Stores = d.stores([]string{"events", "snapshots", "outbox"}[:pick(d.dice, 0, 1, 1, 1, 2, 2, 3)])
	n.SecondaryStores = d.stores(some(d.dice, 3, []string{"search", "archive"}))
	if d.oneIn(3) {
		n.SecondaryStores = append(n.SecondaryStores, scenario.Store{Name: "rates", Dependency: true, NoProbe: d.oneIn(2)})
	}
	shared := pick(d.dice, "", "leases")
	for _, name := range some(d.dice, 3, []string{"orders", "billing"}) {
		n.LeaseGroups = append(n.LeaseGroups, scenario.LeaseGroup{Name: name, Partitions: pick(d.dice, 0, 1, 3, 64), Members: d.members(), Leases: shared})
	}
	n.Topics = some(d.dice, 3, []string{"payments", "refunds"})
	n.Subscriptions = some(d.dice, 3, []string{"views/balances", "views/audit"})
	for _, name := range some(d.dice, 2, []string{"writer", "mailer"}) {
		n.Actors = append(n.Actors, scenario.Actor{Name: name, Count: pick(d.dice, 0, 0, 2, 3), Wiring: scenario.Wiring{Critical: !d.oneIn(3)}})
	}
	if n.Dispatcher.Workers > 0 && d.oneIn(2) {
		n.Actors = append(n.Actors, scenario.Actor{Name: "clerks", Count: 6, OnDispatcher: true, Wiring: scenario.Wiring{Critical: true}})
	}
	n.Supervisors, n.Conditions = d.gates("ingest", "mirror"), d.gates("cache", "licence")
	for i := range n.Conditions {
		n.Conditions[i].Checked = !n.Conditions[i].Critical && d.oneIn(2)
	}
	for _, name := range some(d.dice, 2, []string{"api"}) {
		n.Routes = append(n.Routes, scenario.Server{Name: name, Required: d.oneIn(3), NotCritical: d.oneIn(5)})
	}
	for _, name := range some(d.dice, 3, []string{"backup", "compaction"}) {
		n.Jobs = append(n.Jobs, scenario.Job{Name: name, NotCritical: d.oneIn(5)})
	}
	for _, name := range some(d.dice, 3, []string{"public"}) {
		n.Listeners = append(n.Listeners, scenario.Listener{Name: name})
	}
}

func (d *drawing) members() []string { return some(d.dice, 2, []string{"node-2", "node-3", "node-4"}) }

// queue gives half of them so few workers that they can be overloaded.
func (d *drawing) queue() scenario.Queue {
	if d.oneIn(2) {
		return scenario.Queue{}
	}
	workers := pick(d.dice, 1, 4)
	return scenario.Queue{Workers: workers, Limit: workers * pick(d.dice, 15, 40), ReportsProgress: d.oneIn(4)}
}

func (d *drawing) stores(names []string) (stores []scenario.Store) {
	for _, name := range names {
		store := scenario.Store{Name: name, Required: some(d.dice, 3, []string{appends}), Blocking: some(d.dice, 2, []string{polls}), Explains: d.oneIn(3)}
		if d.oneIn(6) {
			store.Options = pick(d.dice, scenario.Overrides{"storeDownAfter": pick(d.dice, 0, 2*second, minute)}, scenario.Overrides{"failureWindow": 5 * second})
		}
		stores = append(stores, store)
	}
	return stores
}

func (d *drawing) gates(names ...string) (gates []scenario.Gate) {
	for _, name := range some(d.dice, 4, names) {
		gates = append(gates, scenario.Gate{Name: name, Required: d.oneIn(2), Wiring: scenario.Wiring{Critical: d.oneIn(2)}})
	}
	return gates
}

// drawWiring gives some work stores or thresholds of its own.
func (d *drawing) drawWiring() {
	wirings := d.wirings()
	for _, name := range slices.Sorted(maps.Keys(wirings)) {
		work, parent := wirings[name], parentOf(name)
		isGate := parent == messages.PathSupervisors || parent == messages.PathConditions
		if d.oneIn(5) && (work.Critical || parent != commands) { // contexts that share a clock share their stores here
			work.WaitsOn = new(some(d.dice, 2, slices.Compact(d.storeNames())))
		}
		if d.oneIn(5) && (work.Critical || !isGate) {
			work.Options = d.overrides(parent)
		}
	}
}

func (d *drawing) overrides(parent string) scenario.Overrides {
	timeout := d.options.StallTimeout
	longer, shorter := scenario.Overrides{"stallTimeout": 3 * timeout}, scenario.Overrides{"stallTimeout": max(timeout/2, 100*milli).Truncate(milli)}
	trials := pick(d.dice, scenario.Overrides{"noTrials": !d.options.NoTrials}, scenario.Overrides{"trialAfter": timeout})
	switch parent {
	case commands:
		return pick(d.dice, longer, shorter)
	case messages.PathOwnership:
		chosen := pick(d.dice, longer, shorter, trials)
		chosen["reconcileTimeout"] = time.Duration(0)
		return chosen
	case messages.PathActors, messages.PathConditions:
		return pick(d.dice, longer, shorter, trials)
	default:
		return pick(d.dice, longer, trials)
	}
}
