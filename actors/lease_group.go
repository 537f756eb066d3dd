package actors

import (
	"errors"
	"fmt"
	"slices"

	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

var leaseGroupSpecies = &species{
	noun: "lease group", parent: messages.PathOwnership, kind: messages.KindLeaseGroup,
	accepts: []string{"WaitsOn", "OnReconcileOverdue"}, overrides: append([]string{"handoverGrace", "reconcileTimeout"}, stallOverrides...),
}

// LeaseGroup is the node's part in a set of partitions that are shared out by leases.
type LeaseGroup struct {
	ownership
}

// AddLeaseGroup adds a group of 1 to 65,536 partitions, numbered from zero, whose leases are in the given
// store. It starts as not running, with the node as its only member. The options are [WaitsOn],
// [OnReconcileOverdue], [Override] and [OnRemove].
func (h *NodeHealth) AddLeaseGroup(name string, partitions int, leases *Store, options ...ComponentOption) (*LeaseGroup, error) {
	w, err := h.wire(leaseGroupSpecies, name, options)
	switch {
	case err != nil:
		return nil, err
	case partitions < 1 || partitions > rules.MaxPartitions:
		return nil, leaseGroupSpecies.refuse(name, fmt.Errorf("it has %d partitions, and must have 1 to %d", partitions, rules.MaxPartitions))
	case leases == nil || leases.cell.health != h:
		return nil, leaseGroupSpecies.refuse(name, errors.New("it needs a lease store of this runtime"))
	case leases.cell.species == secondaryStoreSpecies:
		return nil, leaseGroupSpecies.refuse(name, errors.New("writes need its leases, so they cannot be in a secondary store"))
	}
	w.waits = w.waits.or(waitList{stores: []*Store{leases}, species: []*species{storeSpecies}})
	g := &LeaseGroup{ownership{partitions: partitions, leases: leases, onOverdue: w.onOverdue}}
	g.rule = rules.Group[evidence.Piece]{HandoverGrace: w.options.HandoverGrace, ReconcileTimeout: w.options.reconcileTimeout()}
	g.rule.Report(0, rules.GroupFacts{Members: []string{h.id}, Owned: []int{}, Share: Share(h.id, nil, partitions)})
	g.cell.init(h, leaseGroupSpecies, name, w, &g.ownership)
	g.stall = newStall(&g.cell, messages.StallReconcile, name, w.options, rules.OwnWork)
	g.stall.goroutines = g.goroutines
	if err := h.enrol(&g.cell, g.stall); err != nil {
		return nil, err
	}
	leases.cell.locked(func(rules.Stamp) { leases.groups = append(leases.groups, &g.cell) })
	g.cell.wake()
	return g, nil
}

// SetRunning reports whether the node runs the group.
func (g *LeaseGroup) SetRunning(running bool) {
	g.report(func(facts *rules.GroupFacts) { facts.Running = running })
}

// SetMembers reports the group's members. The node is always counted among them. Its share follows by
// rendezvous hashing, unless [LeaseGroup.SetShare] has been called.
func (g *LeaseGroup) SetMembers(members []string) {
	id := g.cell.health.id
	members = append([]string{id}, members...)
	slices.Sort(members)
	members = slices.Compact(members)
	share := Share(id, members, g.partitions)
	g.report(func(facts *rules.GroupFacts) {
		facts.Members = members
		if !g.assigned {
			facts.Share = share
		}
	})
}

// SetOwned reports the partitions whose leases the node holds. A number out of range is an error, and
// changes nothing.
func (g *LeaseGroup) SetOwned(partitions []int) error {
	owned, err := g.sortedSet(partitions)
	if err == nil {
		g.report(func(facts *rules.GroupFacts) { facts.Owned = owned })
	}
	return err
}

// SetShare reports the partitions that the host's own assignor gives this node. From then on the share
// is no longer found by hashing. A number out of range is an error, and changes nothing.
func (g *LeaseGroup) SetShare(partitions []int) error {
	share, err := g.sortedSet(partitions)
	if err == nil {
		g.report(func(facts *rules.GroupFacts) { facts.Share, g.assigned = share, true })
	}
	return err
}

// Share returns, in order, the partitions that the node should own.
func (g *LeaseGroup) Share() (share []int) {
	g.cell.locked(func(rules.Stamp) { share = slices.Clone(g.rule.Facts().Share) })
	return share
}

// BeginReconcile reports the start of a reconcile, and returns the function that reports its end:
//
//	defer group.BeginReconcile()()
func (g *LeaseGroup) BeginReconcile() (end func()) {
	piece := evidence.Piece{Name: g.cell.path}
	if !g.cell.health.simulated() {
		piece.Goroutine, piece.Trace = evidence.GoroutineID(), evidence.Here()
	}
	var reconcile *rules.Reconcile[evidence.Piece]
	g.cell.update(func(now rules.Stamp) { reconcile = g.rule.BeginReconcile(now.At, piece) })
	return func() { g.cell.update(func(rules.Stamp) { g.rule.EndReconcile(reconcile) }) }
}

// Progress reports that the reconciles under way are getting on, and starts their time over.
func (g *LeaseGroup) Progress() { g.cell.update(func(now rules.Stamp) { g.rule.Progress(now.At) }) }

// Remove takes the group out of the node. Its lease store stays.
func (g *LeaseGroup) Remove() {
	g.cell.remove(func() {
		g.leases.cell.locked(func(rules.Stamp) {
			g.leases.groups = slices.DeleteFunc(g.leases.groups, func(c *cell) bool { return c == &g.cell })
		})
	})
}

func (g *LeaseGroup) report(change func(*rules.GroupFacts)) {
	g.cell.update(func(now rules.Stamp) {
		facts := g.rule.Facts()
		change(&facts)
		g.rule.Report(now.At, facts)
	})
}

func (g *LeaseGroup) sortedSet(partitions []int) ([]int, error) {
	set := append([]int{}, partitions...)
	slices.Sort(set)
	for _, partition := range set {
		if partition < 0 || partition >= g.partitions {
			return nil, fmt.Errorf("%s: partition %d is not in 0 to %d", g.cell.path, partition, g.partitions-1)
		}
	}
	return slices.Compact(set), nil
}
