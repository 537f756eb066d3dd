package actors

import (
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/rules"
)

// waitList says which stores some work waits on. The zero value is none.
type waitList struct {
	named   bool // by the host, so that no default applies
	stores  []*Store
	species []*species // and every store of these
}

// or returns the list, or the default if the host named none.
func (w waitList) or(otherwise waitList) waitList {
	if w.named {
		return w
	}
	return otherwise
}

var (
	writePath  = waitList{species: []*species{storeSpecies, leaseStoreSpecies}}
	everyStore = waitList{species: []*species{storeSpecies, leaseStoreSpecies, secondaryStoreSpecies}}
)

// storesFor lists, once each, the stores that some work waits on now. Those of a pool that is jammed
// are among them, since any work may be queued behind it.
func (h *NodeHealth) storesFor(now time.Duration, lists ...waitList) []*Store {
	for _, s := range h.roster.allStalls() {
		if pool, ok := s.cell.component.(*Watchdog); ok && pool.jammed(now) {
			lists = append(lists, pool.cell.waits)
		}
	}
	var wanted []*species
	named := map[string]bool{} // by path, so that a store can be replaced
	for _, list := range lists {
		wanted = append(wanted, list.species...)
		for _, store := range list.stores {
			named[store.cell.path] = true
		}
	}
	var stores []*Store
	for _, c := range h.roster.all() {
		if store, ok := c.component.(*Store); ok && (named[c.path] || slices.Contains(wanted, c.species)) {
			stores = append(stores, store)
		}
	}
	return stores
}

func anyAway(stores []*Store, now time.Duration) bool {
	return slices.ContainsFunc(stores, func(s *Store) bool { return s.away(now) })
}

// factsOf reads what the stores have to say, and takes no lock.
func factsOf(stores []*Store) (facts []*rules.StoreFacts) {
	for _, store := range stores {
		if f := store.facts.Load(); f != nil {
			facts = append(facts, f)
		}
	}
	return facts
}

// storesCalled finds the stores of the operations at these addresses.
func (h *NodeHealth) storesCalled(operations []uintptr) (stores []*Store) {
	if len(operations) == 0 {
		return nil
	}
	for _, c := range h.roster.all() {
		store, ok := c.component.(*Store)
		if ok && slices.ContainsFunc(store.allOperations(), func(o *Operation) bool { return slices.Contains(operations, evidence.Address(o)) }) {
			stores = append(stores, store)
		}
	}
	return stores
}
