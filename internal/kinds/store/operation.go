package store

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/errchain"
	"github.com/nodehealth/nodehealth/internal/hostcall"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/stall"
	"github.com/nodehealth/nodehealth/internal/text"
)

const (
	maxOperations  = 128
	otherOperation = "other"
)

// noOperations is the list that every store starts with.
var noOperations []*Operation

// Operation counts one kind of call to a store, such as its appends. The host's calls write its atomics, except for
// folded, which the cell writes.
type Operation struct {
	recorded atomic.Uint64 // successes that were never under way
	_        [56]byte      // so that cores which add to it do not take the tracer's cache line from each other
	tracer   *stall.Tracer
	calls    callsUnderWay
	blocking atomic.Bool

	cancelled atomic.Uint64
	folded    atomic.Uint64 // the successes that the rule has been told of
	store     *Store
	name      string
}

// Operation returns the operation with this name. The same name always gives the same operation.
func (s *Store) Operation(name string) *Operation {
	for {
		before := s.operations.Load()
		known := *before
		if i := slices.IndexFunc(known, func(o *Operation) bool { return o.name == name }); i >= 0 {
			return known[i]
		}
		if name != otherOperation && (len(known) >= maxOperations || !text.ValidName(name)) {
			name = otherOperation
			continue
		}
		added := &Operation{store: s, name: name, tracer: s.tracer}
		added.calls.init()
		s.operations.CompareAndSwap(before, new(append(slices.Clip(known), added)))
	}
}

func (s *Store) allOperations() []*Operation { return *s.operations.Load() }

// Require makes the store DOWN while the operation keeps failing.
func (o *Operation) Require() {
	o.store.Cell.Locked(func(rules.Stamp) { o.store.rule.Require(o.name) })
}

// MeantToBlock says that the operation's calls wait on purpose.
func (o *Operation) MeantToBlock() { o.blocking.Store(true) }

// Blocks reports whether the operation's calls wait on purpose.
func (o *Operation) Blocks() bool { return o.blocking.Load() }

// Record counts a call that has ended.
func (o *Operation) Record(err error) {
	if err != nil {
		isAnswer := o.judge(err, "", false)
		if !isAnswer {
			return
		}
	}
	o.recorded.Add(1)
	if o.tracer.On() {
		o.tracer.Succeeded()
	}
}

// judge counts an error, unless the error is an answer. For an answer it returns true, and the caller must count a
// success.
func (o *Operation) judge(err error, host string, waitedLong bool) (isAnswer bool) {
	switch {
	case component.NeedsRestart(err):
		o.store.callFailed(o.name, host, errchain.Typed(err), rules.Refused, true)
	case errchain.Is(err, component.ErrDoubtful) && !o.store.isAnswer(err): // the host knows better than a backend
		o.store.callDoubted(o.name, errchain.Typed(err))
	case errchain.Is(err, context.Canceled):
		o.countCancelled()
	case o.store.isAnswer(err):
		return true
	default:
		o.store.callFailed(o.name, host, errchain.Typed(err), endingOf(err, waitedLong), false)
	}
	return false
}

func endingOf(err error, waitedLong bool) rules.CallFailure {
	switch {
	case errchain.Is(err, ErrDeadConnection):
		return rules.ConnectionDead
	case waitedLong, errchain.Is(err, context.DeadlineExceeded):
		return rules.TimedOut
	default:
		return rules.Refused
	}
}

func (o *Operation) countCancelled() {
	o.cancelled.Add(1)
	o.store.unjudged.Set(true)
}

func (o *Operation) succeeded() uint64 { return o.recorded.Load() + o.calls.succeeded() }

func (o *Operation) moved() bool { return o.succeeded() != o.folded.Load() || o.calls.any() }

func (s *Store) isAnswer(err error) bool { return hostcall.Matches(s.answers, err) }

func (s *Store) callFailed(operation, host string, err error, ending rules.CallFailure, needsRestart bool) {
	host = s.shownHost(host)
	by := s.tracer.Caller()
	s.callEnded(func(now rules.Stamp) {
		s.failed++
		if needsRestart {
			s.restart.Failed(now.At, operation)
		}
		excused := s.prober.Excuse()
		if excused {
			s.rule.CallExcused(now.At, operation, by)
			return
		}
		s.Cell.StoreError(err, operation, !s.rule.Answered())
		s.rule.CallFailed(now, operation, by)
		s.rule.CallEnded(now.At, ending)
		s.rule.HostFailed(now.At, host)
	})
}

func (s *Store) callDoubted(operation string, err error) {
	by := s.tracer.Caller()
	s.callEnded(func(now rules.Stamp) {
		s.doubted++
		s.Cell.StoreError(err, operation, !s.rule.Answered())
		s.rule.CallDoubted(now.At, operation, by)
	})
}

func (s *Store) callEnded(count func(now rules.Stamp)) {
	s.Cell.Locked(func(now rules.Stamp) {
		s.foldSuccesses(now) // an error comes after every success that was recorded before it
		count(now)
		s.publish(now.At)
		if tick := s.Node.Timeline().Ticks; tick != s.wokenAt || !s.Node.Life().Has(rules.Started) {
			s.wokenAt = tick
			s.Cell.Wake()
		} else {
			s.unjudged.Store(true) // a flood must not keep the actor running
		}
	})
}

func (s *Store) foldSuccesses(now rules.Stamp) {
	for _, o := range s.allOperations() {
		if succeeded := o.succeeded(); succeeded != o.folded.Load() {
			o.folded.Store(succeeded)
			s.clearErrors(o.name)
			s.rule.CallSucceeded(now, o.name)
			s.prober.Succeeded()
			s.restart.Succeeded()
		}
	}
}

// clearErrors marks the errors that a success has ended. It must run before the rule hears of that success.
//
// The end of an outage ends all of its errors, even those of an operation that is not called again. That goes for the
// probe too, which is skipped while calls succeed.
func (s *Store) clearErrors(succeeded string) {
	if s.rule.Unreachable() {
		s.Cell.Errors().ClearAll()
	}
	s.Cell.Errors().Clear(succeeded)
}
