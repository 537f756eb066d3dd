package stall

import (
	"slices"
	"sync/atomic"
	"time"
)

// outages dates the latest outage of any store, for work that has no clock running while it is idle.
type outages struct {
	wanted atomic.Bool
	latest atomic.Int64
}

// WantOutages has [Board.LatestOutage] kept up to date from now on.
func (b *Board) WantOutages() { b.outages.wanted.Store(true) }

// LatestOutage returns the latest tick at which some store was DOWN or failed its probe, or zero if none ever did.
func (b *Board) LatestOutage() time.Duration { return time.Duration(b.outages.latest.Load()) }

func (b *Board) noteOutages(now time.Duration) {
	if b.outages.wanted.Load() && b.someStoreIsOut(now) {
		b.outages.latest.Store(int64(now))
	}
}

func (b *Board) someStoreIsOut(now time.Duration) bool {
	return slices.ContainsFunc(b.stores.all(), func(store Store) bool {
		facts := store.Facts()
		return facts != nil && facts.Failing || store.State(now).Down
	})
}
