package peering

import (
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/internal/rules"
)

// stores compares the node's with its peers'. A digest names only those that fail somewhere, so it does not grow
// with the node.
type stores struct {
	failing, vouched []Hash
	asked            map[Hash]time.Duration // since when each has failed for some peer
	answered         map[Hash]time.Duration // since when each of the node's has failed for it alone
	failingHere      []string
}

// CompareStores takes the state of the node's stores, about once a tick.
//
// An outage reaches the nodes a sample apart, and so does its end. So a peer vouches only for a store that has
// answered it after it heard of the failure, and the node blames itself only for a failure after that.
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
			if s.FailedAt == 0 { // it has yet to be probed, as every store has at a start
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

// lowest picks alike on every node, so that past the limit they still speak of the same stores.
func lowest(stores []Hash) []Hash {
	slices.Sort(stores)
	return stores[:min(len(stores), maxStores)]
}
