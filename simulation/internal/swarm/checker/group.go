package checker

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/model"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// group is the truth of a lease group.
type group struct {
	*Checker
	spec      scenario.LeaseGroup
	options   actors.Options
	self      string
	leases    *store
	reconcile *work

	running                   bool
	owned, share              []int
	noneSince, differentSince time.Duration
	leaseRuling               ruling
}

func (c *Checker) newGroup(spec scenario.LeaseGroup, self string, primaries storeSet) *group {
	g := &group{Checker: c, spec: spec, options: c.overridden(spec.Options), self: self, leases: c.store(spec.Store())}
	g.reconcile = c.newSource(messages.StallReconcile, spec.Work, primaries|g.leases.bit).newWork(model.Work(messages.PathOwnership + "/" + spec.Name))
	c.liveness.progress[g.reconcile.name] = g.reconcile.progressed
	return g
}

func (g *group) add() {
	if g.leases.groups++; g.leases.groups == 1 {
		g.leases.add()
	}
	g.running, g.owned, g.share = false, nil, shareOf(g.self, g.spec.Members, g.spec.Size())
	g.noneSince, g.differentSince = never, never
	if !g.node.standby {
		g.activate()
	}
}

func (g *group) remove() {
	if g.leases.groups--; g.leases.groups == 0 {
		g.leases.remove()
	}
	g.reconcile.move(false)
}

func (g *group) activate() {
	g.running, g.owned = true, g.share
	g.reported()
}

func (g *group) do(step scenario.Step) {
	switch step.Do {
	case scenario.GroupMembers:
		g.share = shareOf(g.self, step.Members, g.spec.Size())
	case scenario.GroupOwn:
		if g.owned = step.Partitions.List; step.Partitions.Share {
			g.owned = g.share
		}
	case scenario.GroupStop, scenario.GroupStart:
		g.running = step.Do == scenario.GroupStart
	case scenario.ReconcileBegin:
		g.reconcile.block(step.Wait)
	default:
		g.reconcile.setBlocked(false)
	}
	g.reported()
}

// reported moves the two timers. Each "starts and clears at the host's report, and runs only while the group does".
func (g *group) reported() {
	g.keepWhile(&g.noneSince, g.running && len(g.owned) == 0 && len(g.share) > 0)
	g.keepWhile(&g.differentSince, g.running && !slices.Equal(g.owned, g.share))
}

func (g *group) judge(r *ruling) {
	o := &g.options
	g.leaseRuling.reset()
	g.leases.judge(&g.leaseRuling)
	mayBeDown, isDown := g.leaseRuling.has(messages.Down)
	mayBeDegraded, _ := g.leaseRuling.has(messages.Degraded)
	mayBeUp, _ := g.leaseRuling.has(messages.Up)

	r.when(!g.running && g.node.standby, messages.Up, "")
	r.when(!g.running, messages.Down, messages.ReasonNotRunning)
	r.perhaps(mayBeDown, isDown, messages.Down, messages.ReasonLeaseStoreDown)
	r.when(g.aged(g.noneSince, o.HandoverGrace), messages.Down, messages.ReasonOwnsNone)
	r.when(g.aged(g.differentSince, o.HandoverGrace), messages.Degraded, messages.ReasonHandoverOverdue)
	r.when(g.aged(g.reconcile.stillSince, cmp.Or(o.ReconcileTimeout, min(time.Minute, o.StallTimeout/3))), messages.Degraded, messages.ReasonReconcileOverdue)
	r.perhaps(mayBeDegraded, !mayBeUp, messages.Degraded, messages.ReasonLeaseStoreFailing)
	r.otherwiseUp()
}

// shareOf is rendezvous hashing: "the highest unsigned weight wins, and a tie goes to the smaller name".
func shareOf(self string, members []string, partitions int) (share []int) {
	for p := range partitions {
		beats := func(other string) bool {
			return cmp.Or(cmp.Compare(weight(other, p), weight(self, p)), cmp.Compare(self, other)) > 0
		}
		if !slices.ContainsFunc(members, beats) {
			share = append(share, p)
		}
	}
	return share
}

// weight is "MurmurHash3's 64-bit finaliser over the FNV-1a-64 hash of <member>/<partition>".
func weight(member string, partition int) uint64 {
	hash := fnv.New64a()
	fmt.Fprintf(hash, "%s/%d", member, partition)
	w := hash.Sum64()
	for _, factor := range []uint64{0xff51afd7ed558ccd, 0xc4ceb9fe1a85ec53} {
		w = (w ^ w>>33) * factor
	}
	return w ^ w>>33
}
