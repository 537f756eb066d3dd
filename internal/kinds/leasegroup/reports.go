package leasegroup

import (
	"fmt"
	"slices"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/stall"
	"github.com/nodehealth/nodehealth/internal/waitgraph"
)

// SetRunning takes whether the node runs the group.
func (g *Group) SetRunning(running bool) {
	g.report(func(facts *rules.GroupFacts) { facts.Running = running })
}

// SetMembers takes the members, among which the node is always counted.
func (g *Group) SetMembers(members []string) {
	members = append([]string{g.Node.ID()}, members...)
	slices.Sort(members)
	members = slices.Compact(members)
	share := rules.Share(g.Node.ID(), members, g.partitions) // outside the mutex: it hashes every partition
	g.report(func(facts *rules.GroupFacts) {
		facts.Members = members
		if !g.assigned {
			facts.Share = share
		}
	})
}

// SetOwned takes the partitions whose leases the node holds.
func (g *Group) SetOwned(partitions []int) error {
	owned, err := g.sortedSet(partitions)
	if err == nil {
		g.report(func(facts *rules.GroupFacts) { facts.Owned = owned })
	}
	return err
}

// SetShare takes the partitions that the host's own assignor gives this node.
func (g *Group) SetShare(partitions []int) error {
	share, err := g.sortedSet(partitions)
	if err == nil {
		g.report(func(facts *rules.GroupFacts) { facts.Share, g.assigned = share, true })
	}
	return err
}

// Share returns a copy of the list of partitions that the node should own.
func (g *Group) Share() (share []int) {
	g.Cell.Locked(func(rules.Stamp) { share = slices.Clone(g.rule.Facts().Share) })
	return share
}

// BeginReconcile records the start of a reconcile on the caller's goroutine, and returns the function that ends it.
func (g *Group) BeginReconcile() (end func()) {
	work := waitgraph.Work{Title: g.title, Name: g.Cell.Path(), Goroutine: g.Board.Tracer().Caller()}
	var reconcile *rules.Reconcile[stall.Piece]
	g.Cell.Update(func(now rules.Stamp) {
		g.begun++
		work.Began = now.At
		reconcile = g.rule.BeginReconcile(now.At, stall.Piece{Work: work, Key: g.begun})
	})
	return func() {
		g.Cell.Update(func(now rules.Stamp) {
			g.rule.EndReconcile(reconcile)
			g.source.Finished = now.At
		})
	}
}

// Progress resets the age of every open reconcile.
func (g *Group) Progress() {
	g.Board.Tracer().Progressed()
	g.Cell.Update(func(now rules.Stamp) { g.rule.Progress(now.At) })
}

func (g *Group) report(change func(*rules.GroupFacts)) {
	g.Cell.Update(func(now rules.Stamp) {
		facts := g.rule.Facts()
		change(&facts)
		g.rule.Report(now.At, facts)
		g.reported = true
	})
}

func (g *Group) sortedSet(partitions []int) ([]int, error) {
	set := append([]int{}, partitions...)
	slices.Sort(set)
	for _, partition := range set {
		if partition < 0 || partition >= g.partitions {
			return nil, fmt.Errorf("%s: partition %d is not in 0 to %d", g.Cell.Path(), partition, g.partitions-1)
		}
	}
	return slices.Compact(set), nil
}
