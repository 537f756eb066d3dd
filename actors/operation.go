package actors

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/nodehealth/nodehealth/internal/errchain"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/text"
)

const (
	maxOperations  = 128
	otherOperation = "other"
)

// Operation counts one kind of call to a store, such as its appends.
type Operation struct {
	recorded atomic.Uint64 // successes that were never under way
	tracer   *callTracer
	calls    callsUnderWay
	blocking atomic.Bool

	cancelled atomic.Uint64
	folded    atomic.Uint64 // the successes that the rule has been told of
	store     *Store
	name      string
}

// Operation returns the handle for calls with this name, the same one each time. Keep it, since finding
// it costs more than recording. Past 128 names, and for an invalid one, calls are counted as "other".
func (s *Store) Operation(name string) *Operation {
	for {
		before := s.operations.Load()
		var known []*Operation
		if before != nil {
			known = *before
		}
		if i := slices.IndexFunc(known, func(o *Operation) bool { return o.name == name }); i >= 0 {
			return known[i]
		}
		if name != otherOperation && (len(known) >= maxOperations || !text.ValidName(name)) {
			name = otherOperation
			continue
		}
		added := &Operation{store: s, name: name, tracer: &s.cell.health.tracer}
		added.calls.init()
		s.operations.CompareAndSwap(before, new(append(slices.Clip(known), added)))
	}
}

func (s *Store) allOperations() []*Operation {
	if known := s.operations.Load(); known != nil {
		return *known
	}
	return nil
}

// Require says that the store is of no use without this operation. Once its calls have all failed for
// StoreDownAfter the store is DOWN, even while other operations work. It returns o.
func (o *Operation) Require() *Operation {
	o.store.cell.locked(func(rules.Stamp) { o.store.rule.Require(o.name) })
	return o
}

// MeantToBlock says that these calls wait on purpose, as a long poll does. One that is under way then
// excuses no other work, and a caller that gives up on it is no failure. It returns o.
func (o *Operation) MeantToBlock() *Operation {
	o.blocking.Store(true)
	return o
}

// Record counts one call that has ended, by its error. Nil is a success, and costs one atomic add. So is an
// error that [Answers] marks. A cancelled call counts as nothing. Any other error, a timeout too, is a
// failure. Prefer [Operation.Do], which also tells the runtime of a call that never ends.
func (o *Operation) Record(err error) {
	if err != nil && !o.judge(err) {
		return
	}
	o.recorded.Add(1)
	if o.tracer.on.Load() {
		o.tracer.trace(false)
	}
}

// judge counts an error, unless it is an answer: then the caller must count a success.
func (o *Operation) judge(err error) (isAnswer bool) {
	switch {
	case needsRestart(err):
		o.store.callFailed(o.name, errchain.Typed(err), true)
	case errchain.Is(err, errDoubtfulMark):
		o.store.callDoubted(o.name, errchain.Typed(err))
	case errchain.Is(err, context.Canceled):
		o.cancelled.Add(1)
	case o.store.isAnswer(err):
		return true
	default:
		o.store.callFailed(o.name, errchain.Typed(err), false)
	}
	return false
}

func (o *Operation) succeeded() uint64 { return o.recorded.Load() + o.calls.succeeded() }

func (o *Operation) moved() bool { return o.succeeded() != o.folded.Load() || o.calls.any() }

func (s *Store) isAnswer(err error) bool {
	defer func() { _ = recover() }() // an error that cannot be told is a failure
	return slices.ContainsFunc(s.answers, func(isAnswer func(error) bool) bool { return isAnswer(err) })
}

func (s *Store) callFailed(operation string, err error, needsRestart bool) {
	by := s.cell.health.tracer.trace(true)
	s.callEnded(func(now rules.Stamp) {
		s.failed++
		if needsRestart {
			s.cell.needsRestart(now.At, operation)
		}
		if s.prober.excuse() {
			s.rule.CallExcused(now.At, operation, by)
			return
		}
		s.cell.storeError(err, operation, !s.rule.Answered())
		s.rule.CallFailed(now, operation, by)
	})
}

func (s *Store) callDoubted(operation string, err error) {
	s.callEnded(func(now rules.Stamp) {
		s.doubted++
		s.cell.storeError(err, operation, !s.rule.Answered())
		s.rule.CallDoubted(now.At, operation)
	})
}

func (s *Store) callEnded(count func(now rules.Stamp)) {
	h := s.cell.health
	s.cell.locked(func(now rules.Stamp) {
		s.foldSuccesses(now) // an error comes after every success that was recorded before it
		count(now)
		if tick := h.ticks(); tick != s.wokenAt || !h.Running() {
			s.wokenAt = tick
			s.cell.wake()
		} else {
			s.unjudged.Store(true) // a flood must not keep the actor running
		}
	})
}

func (s *Store) foldSuccesses(now rules.Stamp) {
	for _, o := range s.allOperations() {
		if succeeded := o.succeeded(); succeeded != o.folded.Load() {
			o.folded.Store(succeeded)
			s.rule.CallSucceeded(now, o.name)
			s.prober.excuses.Reset()
			s.cell.errors.Clear(o.name)
			s.cell.restart.Succeeded()
		}
	}
}
