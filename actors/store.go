package actors

import (
	"context"
	"errors"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/kinds/store"
	"github.com/nodehealth/nodehealth/internal/stall"
)

// Store is a database, a log or the like, judged by the host's calls and by a probe.
type Store struct{ handle[*store.Store] }

// AddStore adds a store that the node needs in order to write. The node is unready while the store is DOWN. A store is
// DOWN until it first answers, and after it has failed for StoreDownAfter.
//
// Give probe a connection of its own. A probe that borrows from the host's pool cannot tell a leaked pool from an
// outage. The probe's context is cancelled at the probe timeout. The context has no deadline, because the timeout does
// not count pauses of the process.
//
// The options are [Answers], [ExplainedBy], [Dependency], [Override] and [OnRemove].
func (h *NodeHealth) AddStore(name string, probe func(context.Context) error, options ...ComponentOption) (*Store, error) {
	return h.addStore(component.PrimaryStores, name, probe, options)
}

// AddSecondaryStore is [NodeHealth.AddStore] for a store that the node can serve without, such as a search index. Such
// a store never makes the node unready.
func (h *NodeHealth) AddSecondaryStore(name string, probe func(context.Context) error, options ...ComponentOption) (*Store, error) {
	return h.addStore(component.SecondaryStores, name, probe, options)
}

// AddLeaseStore is [NodeHealth.AddStore] for a store that holds leases. The report shows the store inside each lease
// group that uses it.
func (h *NodeHealth) AddLeaseStore(name string, probe func(context.Context) error, options ...ComponentOption) (*Store, error) {
	return h.addStore(component.LeaseStores, name, probe, options)
}

func (h *NodeHealth) addStore(class component.StoreClass, name string, probe func(context.Context) error, options []ComponentOption) (*Store, error) {
	w := h.wire(store.Kinds[class], name, options)
	w.refuseIf(probe == nil && !w.Dependency, errors.New("its probe is nil"))
	s, err := add[Store](w, func(base stall.Base, settings component.Settings) *store.Store {
		return store.New(base, settings, class, probe)
	})
	if err == nil {
		h.board.AddStore(s.inner)
	}
	return s, err
}

// Name returns the store's name.
func (s *Store) Name() string { return s.inner.Name() }

// Remove takes the store out of the node. Work that was declared to wait on the store no longer does, until a store
// with the same name is added. A lease group that still uses the store is DOWN.
func (s *Store) Remove() { s.remove() }

// Operation returns the handle that counts the calls with this name. The same name always gives the same handle. Keep
// the handle, because finding it costs more than recording a call. A store keeps 128 names. Calls under further names,
// or under an invalid name, are counted as "other".
func (s *Store) Operation(name string) *Operation { return (*Operation)(s.inner.Operation(name)) }
