package model

import (
	"fmt"
	"slices"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// group is a lease group, which runs one reconcile at a time.
type group struct {
	host         *Host
	path         string
	handle       *actors.LeaseGroup
	reconcile    *piece
	endReconcile func()
}

// declared finds what the node says of the component with this name.
func declared[T any](list []T, name string, nameOf func(T) string) (found T, err error) {
	i := slices.IndexFunc(list, func(item T) bool { return nameOf(item) == name })
	if i < 0 {
		return found, fmt.Errorf("unknown target %q", name)
	}
	return list[i], nil
}

func (h *Host) addGroup(name string) (remove func(), err error) {
	spec, err := declared(h.node.LeaseGroups, name, func(g scenario.LeaseGroup) string { return g.Name })
	if err != nil {
		return nil, err
	}
	leases, err := h.leaseStore(spec.Store())
	if err != nil {
		return nil, err
	}
	options, err := h.wiring(spec.Wiring)
	if err != nil {
		return nil, err
	}
	handle, err := h.Health.AddLeaseGroup(name, spec.Size(), leases.handle, options...)
	if err != nil {
		return nil, err
	}
	handle.SetMembers(spec.Members)
	if removed := h.groups[name]; removed != nil {
		removed.reconcile.release()
	}
	h.groups[name] = &group{host: h, path: messages.PathOwnership + "/" + name, handle: handle}
	leases.groups++
	if !h.Health.Standby() {
		err = h.groups[name].run()
	}
	return func() {
		handle.Remove()
		leases.groups--
		if leases.groups == 0 {
			h.remove(leases.path)
		}
	}, err
}

// leaseStore adds one unless it is there, since groups may share it.
func (h *Host) leaseStore(name string) (*store, error) {
	path := scenario.LeaseStores + "/" + name
	err := h.add(path)
	return h.stores[path], err
}

// leasesOf is the path of a group's lease store.
func (h *Host) leasesOf(group string) string {
	spec, _ := declared(h.node.LeaseGroups, group, func(g scenario.LeaseGroup) string { return g.Name }) // no store has the empty name
	return scenario.LeaseStores + "/" + spec.Store()
}

func (g *group) run() error {
	defer g.handle.SetRunning(true)
	return g.handle.SetOwned(g.handle.Share())
}

func (g *group) do(step scenario.Step) error {
	switch step.Do {
	case scenario.GroupMembers:
		g.handle.SetMembers(step.Members)
	case scenario.GroupOwn:
		if step.Partitions.Share {
			return g.handle.SetOwned(g.handle.Share())
		}
		return g.handle.SetOwned(step.Partitions.List)
	case scenario.GroupStop, scenario.GroupStart:
		g.handle.SetRunning(step.Do == scenario.GroupStart)
	case scenario.ReconcileBegin:
		if g.reconcile == nil {
			g.endReconcile = g.handle.BeginReconcile()
			g.reconcile = g.host.newPiece(g.path, WorkName(g.path), g.handle.Progress).started()
		}
		g.reconcile.change(step.Wait)
	case scenario.ReconcileEnd:
		if g.reconcile != nil {
			g.reconcile.release()
			g.endReconcile()
			g.reconcile = nil
		}
	default:
		return unknownAction(step)
	}
	return nil
}
