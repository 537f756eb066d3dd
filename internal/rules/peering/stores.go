package peering

import (
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/internal/rules"
)

// stores compares the node's stores with the stores of its peers. A digest names only the stores that fail on some
// node, so the digest does not grow with the number of stores.
type stores struct {
	failing, vouched []Hash
	asked            map[Hash]time.Duration // since when each store has failed for some peer
	answered         map[Hash]time.Duration // since when a peer has vouched for each store that fails here
	failingHere      []string
}

// CompareStores takes the state of the node's stores, about once a tick.
//
// An outage reaches different nodes up to a sample apart, and so does its end. So a peer vouches for a store only if
// the store answered after the peer heard of the failure. The node then blames itself only if the store fails again
// after the peer has vouched for it.
func (f *Fleet) CompareStores(now time.Duration, own []rules.StoreState) {
	before := f.stores
	next := stores{asked: map[Hash]time.Duration{}, answered: map[Hash]time.Duration{}}
	vouched := map[Hash]bool{}
	for _, p := range f.peers {
		if !p.present() {
			continue
		}
		for _, store := range p.digest.Failing {
			next.asked[store] = earliest(before.asked, store, now)
		}
		for _, store := range p.digest.Vouched {
			vouched[store] = true
		}
	}
	for _, s := range own {
		if !s.Down && len(next.asked) == 0 {
			continue
		}
		store := hashOf(s.Path)
		asked, failsElsewhere := next.asked[store]
		switch {
		case s.Down:
			if s.FailedAt == 0 { // the store has not been probed yet, as at every start
				continue
			}
			next.failing = append(next.failing, store)
			if failsElsewhere || !vouched[store] {
				continue
			}
			next.answered[store] = earliest(before.answered, store, now)
			if s.FailedAt > next.answered[store] {
				next.failingHere = append(next.failingHere, s.Path)
			}
		case failsElsewhere && !s.Away && s.SucceededAt > asked:
			next.vouched = append(next.vouched, store)
		}
	}
	slices.Sort(next.failingHere)
	next.failing, next.vouched = lowest(next.failing), lowest(next.vouched)
	f.stores = next
}

func earliest(times map[Hash]time.Duration, store Hash, now time.Duration) time.Duration {
	if since, known := times[store]; known {
		return since
	}
	return now
}

// lowest keeps the maxStores lowest hashes. Every node picks in the same way, so nodes with more failing stores than
// that still speak of the same stores.
func lowest(stores []Hash) []Hash {
	slices.Sort(stores)
	return stores[:min(len(stores), maxStores)]
}
