package model

import (
	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// leaseGroup runs one reconcile at a time.
type leaseGroup struct {
	*component
	*actors.LeaseGroup
	leases       *store
	reconcile    *piece
	endReconcile func()
}

func addLeaseGroup(c *component) (_ part, err error) {
	g := &leaseGroup{component: c, leases: c.host.components[scenario.LeaseStores.Path(c.StoreName())].part.(*store)}
	g.LeaseGroup, err = c.host.Health.AddLeaseGroup(c.Name, c.PartitionCount(), g.leases.Store, c.options...)
	if err != nil {
		return nil, err
	}
	g.SetMembers(c.Members)
	g.leases.groups++
	if !c.host.Health.Standby() {
		err = g.run()
	}
	return g, err
}

// Remove also removes the lease store, unless another group shares it.
func (g *leaseGroup) Remove() {
	g.LeaseGroup.Remove()
	g.leases.groups--
	if g.leases.groups == 0 {
		g.host.remove(g.leases.path)
	}
}

func (g *leaseGroup) run() error {
	defer g.SetRunning(true)
	return g.SetOwned(g.Share())
}

func (g *leaseGroup) do(step scenario.Step) error {
	switch step.Do {
	case scenario.LeasesFail, scenario.LeasesHang, scenario.LeasesHeal:
		return g.leases.do(step)
	case scenario.GroupMembers:
		g.SetMembers(step.Members)
	case scenario.GroupOwn:
		if step.Partitions.Share {
			return g.SetOwned(g.Share())
		}
		return g.SetOwned(step.Partitions.List)
	case scenario.GroupStop, scenario.GroupStart:
		g.SetRunning(step.Do == scenario.GroupStart)
	case scenario.ReconcileBegin:
		if !g.reconcile.blocked() {
			g.endReconcile = g.BeginReconcile()
			g.reconcile = g.newPiece(g.path, g.Progress).started()
		}
		g.reconcile.change(step.Wait)
	case scenario.ReconcileEnd:
		if g.reconcile.blocked() {
			g.reconcile.release()
			g.endReconcile()
		}
	}
	return nil
}
