package actors

import (
	"context"
	"errors"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/kinds/store"
)

// Store is a database, a log or the like, judged by the host's calls and by a probe.
type Store struct {
	handle
	store *store.Store
}

// AddStore adds a store that the write path needs. The node is unready while it is DOWN, as it is until
// it first answers.
//
// Give probe a connection of its own: one that borrows from the host's pool cannot tell a leaked pool from
// an outage. Its context is cancelled at the probe timeout, and has no deadline, since the timeout leaves
// pauses out. The options are [Answers], [ExplainedBy], [Dependency], [Override] and [OnRemove].
func (h *NodeHealth) AddStore(name string, probe func(context.Context) error, options ...ComponentOption) (*Store, error) {
	return h.addStore(component.PrimaryStores, name, probe, options)
}

// AddSecondaryStore is [NodeHealth.AddStore] for one that the node can serve without, such as a search index.
func (h *NodeHealth) AddSecondaryStore(name string, probe func(context.Context) error, options ...ComponentOption) (*Store, error) {
	return h.addStore(component.SecondaryStores, name, probe, options)
}

// AddLeaseStore is [NodeHealth.AddStore] for one that holds leases. It shows inside each lease group that uses it.
func (h *NodeHealth) AddLeaseStore(name string, probe func(context.Context) error, options ...ComponentOption) (*Store, error) {
	return h.addStore(component.LeaseStores, name, probe, options)
}

func (h *NodeHealth) addStore(class component.StoreClass, name string, probe func(context.Context) error, options []ComponentOption) (*Store, error) {
	kind := store.Kinds[class]
	w, err := h.wire(kind, name, options)
	if err != nil {
		return nil, err
	}
	if probe == nil && !w.dependency {
		return nil, refuse(kind, name, errors.New("its probe is nil"))
	}
	added, s, err := enrol(h, kind, w, func(cell component.Cell) *store.Store {
		return store.New(cell, &h.board, w.Settings, class, store.Host{Probe: probe, Answers: w.answers, Explain: w.explain, Dependency: w.dependency})
	})
	if err == nil {
		h.board.AddStore(s)
	}
	return orNil(&Store{added, s}, err)
}

// Name returns the store's name.
func (s *Store) Name() string { return s.store.Name() }

// Remove takes the store out of the node. Work no longer waits on it, until another is added in its
// place. A lease group that still uses it is DOWN.
func (s *Store) Remove() { s.remove() }

// Operation returns the handle for calls with this name, the same one each time. Keep it, since finding
// it costs more than recording. Past 128 names, and for an invalid one, calls are counted as "other".
func (s *Store) Operation(name string) *Operation { return (*Operation)(s.store.Operation(name)) }
