package stall

import (
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/waitgraph"
)

// Store is a store, as the work that waits on it sees it. No method takes the mutex of its cell.
type Store interface {
	Name() string
	Path() string
	Class() component.StoreClass
	// Facts returns what the wait graph must know of the store, or nil if there is nothing.
	Facts() *waitgraph.Store
	// Holders lists the goroutines that have the store's connections, if the backend knows them.
	Holders() (holders waitgraph.Holders, known bool)
	// Away reports whether the store is in trouble now. Such trouble explains work that waits on the store.
	Away(now time.Duration) bool
	State(now time.Duration) rules.StoreState
	// ProbeFor answers a request with a probe that starts after this call.
	ProbeFor(Request)
}

// Request asks one store for a fresh probe, on behalf of one checkpoint.
type Request struct {
	meter *Meter
	round uint64
}

// Answer tells the work that asked whether the store's probe passed.
func (r Request) Answer(store Store, ok bool) {
	m := r.meter
	m.cell.Tell(func(now rules.Stamp) { m.rule.Answer(now.At, m.cell.Node().Samples(), r.round, store, ok) })
}

// Requests wait for a store's next probe.
type Requests []Request

// Add adds a request. It keeps only the latest request of each stall, so the list stays bounded even if the store
// is seldom probed.
func (r *Requests) Add(request Request) {
	*r = slices.DeleteFunc(*r, func(other Request) bool { return other.meter.cell.Removed() })
	i := slices.IndexFunc(*r, func(other Request) bool { return other.meter == request.meter })
	if i < 0 {
		*r = append(*r, request)
	} else if request.round > (*r)[i].round {
		(*r)[i] = request
	}
}

// StoresFor lists the stores that some work waits on now. The list includes the stores of each jammed pool, because
// any work may be queued in that pool.
func (b *Board) StoresFor(now time.Duration, all ...component.Waits) []Store {
	for _, pool := range b.pools.all() {
		if pool.work.Jammed(now) {
			all = append(all, pool.work.Source.Waits()...)
		}
	}
	return b.storesIn(all)
}

// PathsFor lists the paths of the stores that some work is declared to wait on.
func (b *Board) PathsFor(all ...component.Waits) []string { return pathsOf(b.storesIn(all)) }

func (b *Board) storesIn(all []component.Waits) []Store {
	var classes component.StoreClass
	named := map[string]bool{}
	for _, waits := range all {
		classes |= waits.Classes
		for _, path := range waits.Paths {
			named[path] = true
		}
	}
	return b.storesWhere(func(store Store) bool { return classes&store.Class() != 0 || named[store.Path()] })
}

func (b *Board) storesWhere(matches func(Store) bool) (stores []Store) {
	for _, store := range b.stores.all() {
		if matches(store) {
			stores = append(stores, store)
		}
	}
	return stores
}

// StoreStates returns the current state of each store.
func (b *Board) StoreStates(now time.Duration) (states []rules.StoreState) {
	for _, store := range b.stores.all() {
		states = append(states, store.State(now))
	}
	return states
}

// NamedAway reports whether a store that the host has named for some work is away.
func (b *Board) NamedAway(now time.Duration, waits component.Waits) bool {
	return slices.ContainsFunc(waits.Paths, func(path string) bool {
		store, ok := b.config.Components.Component(path).(Store)
		return ok && store.Away(now)
	})
}

// AnyAway reports whether one of these stores is in trouble now.
func AnyAway(stores []Store, now time.Duration) bool {
	return slices.ContainsFunc(stores, func(s Store) bool { return s.Away(now) })
}

func factsOf(stores []Store) (facts []*waitgraph.Store) {
	for _, store := range stores {
		if f := store.Facts(); f != nil {
			facts = append(facts, f)
		}
	}
	return facts
}

func pathsOf(stores []Store) (paths []string) {
	for _, store := range stores {
		paths = append(paths, store.Path())
	}
	return paths
}

// AddStore lets work wait on a store.
func (b *Board) AddStore(store Store) { b.stores.add(store) }

// RemoveStore undoes [Board.AddStore].
func (b *Board) RemoveStore(store Store) { b.stores.remove(store) }
