// Package ownership shares the partitions out among the ledgers on one NATS server.
//
// Two loops drive a group. Heartbeat renews the node's membership and leases. Reconcile takes and gives up leases until
// the node has its share. The loops are apart so that a slow reconcile does not cost the node its leases.
package ownership

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/nodehealth/nodehealth/cmd/ledger/internal/bank"
	"github.com/nodehealth/nodehealth/cmd/ledger/internal/store"
)

// Observer is told what the group does.
type Observer interface {
	SetRunning(bool)
	SetMembers([]string)
	SetOwned([]int) error
	BeginReconcile() (end func())
}

// Assignor returns the partitions that this node should own among the given members.
type Assignor func(ctx context.Context, members []string) []int

// Group is this node's part in the group. The node takes no part until Join.
type Group struct {
	member   string
	store    *store.Store
	assign   Assignor
	observer Observer
	budget   func() time.Duration
	leases   [bank.Partitions]lease

	joined    atomic.Bool
	stepAside atomic.Bool
	reporting sync.Mutex // keeps an older list of owned partitions from overtaking a newer list
}

// New returns the group, as one member sees it. A reconcile waits for the store for budget at most, and leaves the rest
// of its work to the next reconcile. Otherwise many slow answers could add up to what looks like a hang.
func New(member string, data *store.Store, assign Assignor, observer Observer, budget func() time.Duration) *Group {
	g := &Group{member: member, store: data, assign: assign, observer: observer, budget: budget}
	for partition := range g.leases {
		g.leases[partition] = lease{store: data, member: member, partition: partition, writing: semaphore.NewWeighted(1)}
	}
	return g
}

// Join makes the node a member, from its next reconcile.
func (g *Group) Join() { g.joined.Store(true) }

// Activate joins the group, and reports at once that the group runs. A node that leaves standby already serves reads,
// and must not be unready until its first reconcile.
func (g *Group) Activate() {
	g.Join()
	g.observer.SetRunning(true)
}

// Joined reports whether the node takes part in the group.
func (g *Group) Joined() bool { return g.joined.Load() }

// Owns reports whether the node holds a partition's lease.
func (g *Group) Owns(partition int) bool { return g.leases[partition].held() }

// Owned returns the partitions whose leases the node holds.
func (g *Group) Owned() (owned []int) {
	for partition := range g.leases {
		if g.Owns(partition) {
			owned = append(owned, partition)
		}
	}
	return owned
}

// Reconcile gives up the partitions that are no longer the node's share, and takes those of its
// share that are free.
func (g *Group) Reconcile(ctx context.Context) error {
	if !g.Joined() {
		return nil
	}
	defer g.stepAside.Store(false)
	defer g.observer.BeginReconcile()()
	defer g.report()

	// The budget cancels the calls. A deadline would make the last call count as a failure of the store.
	calls, cancel := context.WithCancel(ctx)
	defer cancel()
	defer time.AfterFunc(g.budget(), cancel).Stop()

	members, err := g.members(calls)
	if err != nil {
		return err
	}
	g.observer.SetMembers(members)
	share := g.assign(ctx, members)
	if err := g.eachLease(func(l *lease) error { return l.move(calls, slices.Contains(share, l.partition)) }); err != nil {
		return err
	}
	g.observer.SetRunning(true)
	return nil
}

// members returns the members, this node among them.
func (g *Group) members(ctx context.Context) ([]string, error) {
	members, err := g.store.Members(ctx)
	if err != nil || slices.Contains(members, g.member) {
		return members, err
	}
	return append(members, g.member), g.store.Announce(ctx, g.member)
}

// Heartbeat renews the node's membership and its leases.
func (g *Group) Heartbeat(ctx context.Context) error {
	if !g.Joined() {
		return nil
	}
	defer g.report()
	if g.stepAside.Load() {
		members, err := g.store.Members(ctx)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(members, func(member string) bool { return member != g.member }) {
			return g.giveUp(ctx)
		}
	}
	var announcing errgroup.Group
	announcing.Go(func() error { return g.store.Announce(ctx, g.member) })
	return errors.Join(g.eachLease(func(l *lease) error { return l.renew(ctx) }), announcing.Wait())
}

// StepAside leaves the partitions to the other members until the running reconcile ends. A node
// that is alone keeps its partitions, because no other node would run them.
func (g *Group) StepAside() { g.stepAside.Store(true) }

// Leave hands back the node's membership and leases, so that the other members need not wait for them to lapse.
// Stop the loops first.
func (g *Group) Leave(ctx context.Context) error {
	wasJoined := g.joined.Swap(false)
	if !wasJoined {
		return nil
	}
	defer g.report()
	return g.giveUp(ctx)
}

func (g *Group) giveUp(ctx context.Context) error {
	if err := g.store.Withdraw(ctx, g.member); err != nil {
		return err
	}
	return g.eachLease(func(l *lease) error { return l.move(ctx, false) })
}

// eachLease calls do for all leases at once. If the calls ran in turn, a slow store would let the last lease lapse.
func (g *Group) eachLease(do func(*lease) error) error {
	var all errgroup.Group
	for partition := range g.leases {
		all.Go(func() error { return do(&g.leases[partition]) })
	}
	return all.Wait()
}

func (g *Group) report() {
	g.reporting.Lock()
	defer g.reporting.Unlock()
	_ = g.observer.SetOwned(g.Owned()) // it refuses only partitions that are out of range
}
