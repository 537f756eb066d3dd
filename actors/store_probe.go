package actors

import (
	"context"
	"errors"
	"slices"

	"github.com/nodehealth/nodehealth/internal/hostcall"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/text"
)

var errNilProbe = errors.New("its probe is nil")

const (
	explainOperation = "explain"
	maxFact          = 512
)

// call returns the store's account of the calls that do not return, if it was asked for one.
func (s *Store) call(ctx context.Context) (account *rules.ServerWait, err error) {
	asksWhy := s.asksWhy.Load()
	if err := s.probe(ctx); err != nil || !asksWhy {
		return nil, err
	}
	account = &rules.ServerWait{}
	hostcall.Contain(func() (err error) { account.Kind, account.Fact, err = s.explain(ctx); return err }, func(err error) {
		if err != nil { // the probe has passed all the same
			*account = rules.ServerWait{}
			s.cell.storeError(err, explainOperation, false)
		} else {
			account.Fact = text.Printable(text.Cut(s.cell.health.shelf.Scrub(account.Fact), maxFact))
			s.cell.errors.Clear(explainOperation)
		}
	})
	return account, nil
}

func (s *Store) sampled(now rules.Stamp) bool {
	s.foldSuccesses(now)
	return s.rule.Sampled() || s.hanging && s.explain != nil
}

func (s *Store) failing() bool { return s.rule.Failing() }

func (s *Store) probeStarted(now rules.Stamp) {
	s.foldSuccesses(now)
	s.rule.ProbeStarted(now)
	s.requests.current, s.requests.next = s.requests.next, nil
	tick := s.cell.health.ticks()
	waiting := s.hanging || len(s.requests.current) > 0 && s.facts.Load().HasCallsUnderWay()
	if s.asksWhy.Store(waiting && s.explain != nil && tick != s.askedAt); s.asksWhy.Load() {
		s.askedAt = tick
	}
}

func (s *Store) probeEnded(now rules.Stamp, account *rules.ServerWait, err error) {
	s.foldSuccesses(now)
	if err == nil {
		s.rule.ProbeSucceeded(now)
		s.cell.errors.Clear(probeOperation)
	} else {
		s.cell.storeError(err, probeOperation, !s.rule.Answered())
		s.rule.ProbeFailed(now.At, len(s.requests.current) > 0)
	}
	if account != nil {
		s.rule.ServerSaid(*account)
	}
	s.publishFacts() // before the answers, on which the askers will read them
	for _, request := range s.requests.current {
		request.answer(s, err == nil)
	}
	s.requests.current = nil
}

func (s *Store) probeDropped() {
	s.rule.ProbeDropped()
	for _, request := range s.requests.current {
		s.requests.add(request)
	}
	s.requests.current = nil
}

// probeFor answers a stall's round with a probe that starts after this call.
func (s *Store) probeFor(request freshRequest) {
	s.cell.update(func(rules.Stamp) {
		if s.cell.removed.Load() {
			request.answer(s, true)
			return
		}
		s.requests.add(request)
		s.prober.wanted = true
	})
}

// freshRequest is one round's question to one store.
type freshRequest struct {
	stall *stall
	round uint64
}

func (r freshRequest) answer(store *Store, ok bool) {
	if asker := r.stall.cell; !asker.removed.Load() {
		asker.root.Send(asker.pid, freshAnswer{r, store, ok})
	}
}

// freshAnswer is a message to the cell that asked.
type freshAnswer struct {
	freshRequest
	store *Store
	ok    bool
}

func (a freshAnswer) deliver(now rules.Stamp) {
	a.stall.rule.Answer(now.At, a.stall.cell.health.samples.Load(), a.round, a.store, a.ok)
}

// freshRequests wait for the probe that is running, or for the next.
type freshRequests struct {
	current, next []freshRequest
}

// add keeps only each stall's latest round, so that a store that is never probed holds a bounded list.
func (r *freshRequests) add(request freshRequest) {
	r.next = slices.DeleteFunc(r.next, func(other freshRequest) bool { return other.stall.cell.removed.Load() })
	i := slices.IndexFunc(r.next, func(other freshRequest) bool { return other.stall == request.stall })
	if i < 0 {
		r.next = append(r.next, request)
	} else if request.round > r.next[i].round {
		r.next[i] = request
	}
}

// release lets the rounds go on without a store that was removed.
func (r *freshRequests) release(store *Store) {
	for _, request := range r.next {
		request.answer(store, true)
	}
	r.next = nil
}
