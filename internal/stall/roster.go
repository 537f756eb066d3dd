package stall

import (
	"slices"
	"sync"
)

// roster is a list that any goroutine may change or read. Adding and removing cost the same among few items and
// among many, because removed items are only marked until the next reader comes. The zero value is empty.
type roster[T comparable] struct {
	mu      sync.Mutex // guards the rest
	items   []T        // never changed in place, since readers keep the slice
	removed map[T]bool
}

// all returns the items in the order in which they were added. The caller must not change the slice.
func (r *roster[T]) all() []T {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.dropRemoved()
	return r.items
}

func (r *roster[T]) add(item T) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.removed[item] {
		r.dropRemoved()
	}
	r.items = append(r.items, item)
}

func (r *roster[T]) remove(item T) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.removed == nil {
		r.removed = map[T]bool{}
	}
	r.removed[item] = true
	if 2*len(r.removed) > len(r.items) {
		r.dropRemoved()
	}
}

func (r *roster[T]) dropRemoved() {
	if len(r.removed) > 0 {
		r.items = slices.DeleteFunc(slices.Clone(r.items), func(item T) bool { return r.removed[item] })
		r.removed = nil
	}
}
