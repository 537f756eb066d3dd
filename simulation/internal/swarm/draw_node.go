package swarm

import (
	"maps"
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// The operations. Each sort of call has an operation of its own, since a success clears only that operation's errors.
const (
	appends = "append" // which a store may require
	polls   = "poll"   // which is meant to block
)

func (d *drawing) drawNode() {
	n := &d.node
	n.ID, n.Process = pick(d.dice, "", "node-5", "node-9"), d.oneIn(3) // these IDs add very different shares to trialAfter
	n.Dispatcher, n.Drivers = d.queue(), d.queue()
	n.Drivers.Sheds = n.Drivers.Limit > 0 && d.oneIn(2)
	d.declare(scenario.CommandGroups, d.some(3, "export"), func(c *component) { c.Critical = d.oneIn(2) })
	d.declare(scenario.Stores, []string{"events", "snapshots", "outbox"}[:pick(d.dice, 0, 1, 1, 1, 2, 2, 3)], d.store)
	d.declare(scenario.SecondaryStores, d.some(3, "search", "archive"), d.store)
	d.declare(scenario.SecondaryStores, d.some(3, "rates"), func(c *component) { c.Dependency, c.NoProbe = true, d.oneIn(2) })
	shared := pick(d.dice, "", "leases")
	d.declare(scenario.LeaseGroups, d.some(3, "orders", "billing"), func(c *component) {
		c.Partitions, c.Members, c.Leases = pick(d.dice, 0, 1, 3, 64), d.members(), shared
	})
	d.declare(scenario.Topics, d.some(3, "payments", "refunds"), plain)
	d.declare(scenario.Subscriptions, d.some(3, "views/balances", "views/audit"), plain)
	d.declare(scenario.Actors, d.some(2, "writer", "mailer"), func(c *component) { c.Count, c.Critical = pick(d.dice, 0, 0, 2, 3), !d.oneIn(3) })
	if n.Dispatcher.Workers > 0 {
		d.declare(scenario.Actors, d.some(2, "clerks"), func(c *component) { c.Count, c.OnDispatcher, c.Critical = 6, true, true })
	}
	d.declare(scenario.Supervisors, d.some(4, "ingest", "mirror"), d.gate)
	d.declare(scenario.Conditions, d.some(4, "cache", "licence"), d.gate)
	for _, condition := range n.Of(scenario.Conditions) {
		condition.Checked = !condition.Critical && d.oneIn(2)
	}
	d.declare(scenario.Servers, d.some(2, "api"), func(c *component) { c.Required, c.NotCritical = d.oneIn(3), d.oneIn(5) })
	d.declare(scenario.Jobs, d.some(3, "backup", "compaction"), func(c *component) { c.NotCritical = d.oneIn(5) })
	d.declare(scenario.Listeners, d.some(3, "public"), plain)
}

// declare gives the node a component for each name, and has draw choose its attributes.
func (d *drawing) declare(kind *scenario.Kind, names []string, draw func(*component)) {
	for _, name := range names {
		c := component{Kind: kind, Name: name}
		draw(&c)
		d.node.Components = append(d.node.Components, c)
	}
}

func plain(*component) {}

func (d *drawing) gate(c *component) { c.Required, c.Critical = d.oneIn(2), d.oneIn(2) }

func (d *drawing) members() []string { return d.some(2, "node-2", "node-3", "node-4") }

// queue gives half of the queues so few workers that they can be overloaded.
func (d *drawing) queue() component {
	if d.oneIn(2) {
		return component{}
	}
	workers := pick(d.dice, 1, 4)
	return component{Workers: workers, Limit: workers * pick(d.dice, 15, 40), ReportsProgress: d.oneIn(4)}
}

func (d *drawing) store(c *component) {
	c.RequiredOperations, c.BlockingOperations, c.Explains = d.some(3, appends), d.some(2, polls), d.oneIn(3)
	if d.oneIn(6) {
		c.Options = pick(d.dice, scenario.Overrides{"storeDownAfter": pick(d.dice, 0, 2*second, minute)}, scenario.Overrides{"failureWindow": 5 * second})
	}
}

// drawWiring gives some work stores or thresholds of its own.
func (d *drawing) drawWiring() {
	wirings := d.wirings()
	for _, name := range slices.Sorted(maps.Keys(wirings)) {
		work, parent := wirings[name], parentOf(name)
		isGate := parent == messages.PathSupervisors || parent == messages.PathConditions
		if d.oneIn(5) && (work.Critical || parent != commands) { // groups of commands that share a clock are left the same stores
			work.WaitsOn = new(d.some(2, slices.Compact(d.storeNames())...))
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
