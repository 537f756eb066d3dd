package actors

import (
	"errors"
	"fmt"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/kinds/leasegroup"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/stall"
)

// LeaseGroup is the node's part in a set of partitions that are shared out by leases.
type LeaseGroup struct{ handle[*leasegroup.Group] }

// AddLeaseGroup adds a group of 1 to 65,536 partitions, numbered from zero, whose leases are in the given store. The
// group starts as not running, with this node as its only member. The node is unready until it runs the group, unless
// it is on standby.
//
// The options are [WaitsOn], [OnReconcileOverdue], [Override] and [OnRemove].
func (h *NodeHealth) AddLeaseGroup(name string, partitions int, leases *Store, options ...ComponentOption) (*LeaseGroup, error) {
	w := h.wire(leasegroup.Kind, name, options)
	w.refuseIf(partitions < 1 || partitions > rules.MaxPartitions, fmt.Errorf("it has %d partitions, and must have 1 to %d", partitions, rules.MaxPartitions))
	w.refuseIf(leases == nil || leases.health != h, errors.New("it needs a lease store of this runtime"))
	w.refuseIf(w.err == nil && leases.inner.Class() == component.SecondaryStores, errors.New("writes need its leases, so they cannot be in a secondary store"))
	g, err := add[LeaseGroup](w, func(base stall.Base, settings component.Settings) *leasegroup.Group {
		return leasegroup.New(base, settings, partitions, leases.inner.Leases(), h.moves.Add)
	})
	if err == nil {
		g.inner.Enrolled()
	}
	return g, err
}

// SetRunning reports whether the node runs the group.
func (g *LeaseGroup) SetRunning(running bool) { g.inner.SetRunning(running) }

// SetMembers reports the group's members. This node is always counted among them. The node's share of the partitions is
// then worked out with [Share], unless [LeaseGroup.SetShare] has been called.
func (g *LeaseGroup) SetMembers(members []string) { g.inner.SetMembers(members) }

// SetOwned reports the partitions whose leases the node holds. A number out of range is an error, and
// changes nothing.
func (g *LeaseGroup) SetOwned(partitions []int) error { return g.inner.SetOwned(partitions) }

// SetShare reports the partitions that the host's own assignor gives this node. From then on the share
// is no longer found by hashing. A number out of range is an error, and changes nothing.
func (g *LeaseGroup) SetShare(partitions []int) error { return g.inner.SetShare(partitions) }

// Share returns, in order, the partitions that the node should own.
func (g *LeaseGroup) Share() (share []int) { return g.inner.Share() }

// BeginReconcile reports the start of a reconcile, in which the host takes and releases leases to match its share. A
// reconcile that is deadlocked fails liveness. Call BeginReconcile on the goroutine that does the work. It returns the
// function that reports the end:
//
//	defer group.BeginReconcile()()
func (g *LeaseGroup) BeginReconcile() (end func()) { return g.inner.BeginReconcile() }

// Progress reports that the reconciles under way are making progress. Their time starts again from zero.
func (g *LeaseGroup) Progress() { g.inner.Progress() }

// Remove takes the group out of the node. Its lease store stays.
func (g *LeaseGroup) Remove() { g.remove() }
