package store

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

// removed stands for the status of a store that has been removed. It differs from every status that a group has seen.
const removed messages.Status = "removed"

// Leases is a store as the lease groups on it see it. They read a copy of its rule, and never take its mutex.
type Leases struct {
	store *Store
	view  atomic.Pointer[view] // replaced at each change

	mu     sync.Mutex // guards the rest
	groups []component.Cell
	told   messages.Status
}

type view struct {
	rule            *rules.Store
	failed, doubted uint64
}

// Leases returns the store as lease groups see it. From the first call on, the store publishes a copy of its rule at
// each change.
func (s *Store) Leases() *Leases {
	s.Cell.Locked(func(now rules.Stamp) {
		if s.leases.Load() == nil {
			verdict, _ := s.Cell.Published()
			s.leases.Store(&Leases{store: s, told: verdict.Status})
			s.publish(now.At)
		}
	})
	return s.leases.Load()
}

// Path returns the store's path.
func (l *Leases) Path() string { return l.store.Path() }

// ShownElsewhere reports whether the store has a place of its own in the tree.
func (l *Leases) ShownElsewhere() bool {
	return l.store.class != component.LeaseStores && !l.store.Cell.Removed()
}

// Join has a group woken whenever the store's status changes.
func (l *Leases) Join(group component.Cell) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.groups = append(l.groups, group)
}

// Leave stops waking a group.
func (l *Leases) Leave(group component.Cell) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.groups = slices.DeleteFunc(l.groups, func(other component.Cell) bool { return other == group })
}

// Status returns the store's status, by which a group is judged.
func (l *Leases) Status(now time.Duration) messages.Status {
	verdict := l.verdict(now)
	if !l.store.Cell.Removed() {
		l.found(verdict.Status)
	}
	return verdict.Status
}

// Failure dates the store's latest failure.
func (l *Leases) Failure(now time.Duration) rules.Period { return l.view.Load().rule.Failure(now) }

// Show returns the store's verdict and details, for a group's details.
func (l *Leases) Show(now time.Duration) messages.LeaseStore {
	return messages.LeaseStore{Name: l.store.name, Verdict: l.verdict(now), StoreDetails: l.store.details(now, *l.view.Load())}
}

func (l *Leases) verdict(now time.Duration) messages.Verdict {
	if l.store.Cell.Removed() {
		return rules.LeaseStoreRemoved()
	}
	return l.view.Load().rule.Verdict(now)
}

// found wakes the groups whenever the store's cell or any group finds a new status. A group may find a brief status
// that the store's cell never sees, and must be woken again when that status has passed. found does nothing on nil.
func (l *Leases) found(status messages.Status) {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if status != l.told {
		l.told = status
		for _, group := range l.groups {
			group.Wake()
		}
	}
}
