package rules

import (
	"maps"
	"slices"
	"time"
)

// round is one set of fresh probes of the stores. A clock that stands at a checkpoint waits for a round to pass.
type round[S comparable] struct {
	id         uint64
	began      moment
	waiting    map[S]struct{}
	failed     []S
	failedAt   uint64 // the count of samples at the first failure
	confirming bool   // the current or next round confirms a slow round
}

// canBegin reports whether a round may begin. A failed round is repeated only at the next sample, so that a failing
// store is not flooded with probes.
func (r *round[S]) canBegin(samples uint64) bool {
	return !r.began.set && (len(r.failed) == 0 || samples > r.failedAt)
}

func (r *round[S]) begin(now time.Duration, stores []S) {
	r.id++
	r.began, r.failed = at(now), nil
	r.waiting = make(map[S]struct{}, len(stores))
	for _, store := range stores {
		r.waiting[store] = struct{}{}
	}
}

// answer records one store's answer, and reports whether the round was waiting for it.
func (r *round[S]) answer(samples, id uint64, store S, ok bool) bool {
	if _, awaited := r.waiting[store]; !awaited || id != r.id {
		return false
	}
	delete(r.waiting, store)
	if !ok {
		if len(r.failed) == 0 {
			r.failedAt = samples
		}
		r.failed = append(r.failed, store)
	}
	return true
}

// conclude ends a round that has all its answers, and reports whether the clocks may go on. A slow round must be
// confirmed by a second round: while the first waited for one store, another store may have failed.
func (r *round[S]) conclude(now, tick time.Duration) (passed bool) {
	if len(r.waiting) > 0 {
		return false
	}
	succeeded := len(r.failed) == 0
	r.confirming = succeeded && !r.confirming && now-r.began.at > tick
	r.began = moment{}
	return succeeded && !r.confirming
}

func (r *round[S]) cancel() { *r = round[S]{id: r.id} }

func (r *round[S]) missing() []S {
	return slices.AppendSeq(slices.Clone(r.failed), maps.Keys(r.waiting))
}
