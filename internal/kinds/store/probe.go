package store

import (
	"context"
	"sync"

	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/hostcall"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/stall"
	"github.com/nodehealth/nodehealth/internal/text"
	"github.com/nodehealth/nodehealth/internal/waitgraph"
)

const (
	explainOperation = "explain"
	maxFact          = 512
)

// ProbeFrame is the start of the name of the stack frame that marks a probe.
var ProbeFrame = evidence.MethodsOf[Store]() + "Call"

// Call implements [probe.Owner]. It probes the store. If calls hang, it also returns the store's own explanation of
// them.
func (s *Store) Call(ctx context.Context) (account *waitgraph.ServerWait, err error) {
	asksWhy := s.asksWhy.Load()
	s.latestProbe.Store(s.tracer.Caller())
	if err := s.probe(ctx); err != nil || !asksWhy {
		return nil, err
	}
	account = &waitgraph.ServerWait{}
	hostcall.Contain(func() (err error) { account.Kind, account.Fact, err = s.explain(ctx); return err }, func(err error) {
		if err != nil { // the probe has passed all the same
			*account = waitgraph.ServerWait{}
		} else {
			account.Fact = text.Printable(text.Cut(s.Node.Scrub(account.Fact), maxFact))
		}
		s.Cell.NoteOutcome(explainOperation, err)
	})
	return account, nil
}

// Sampled implements [probe.Owner].
func (s *Store) Sampled(now rules.Stamp) bool {
	s.readInbox(false)
	s.foldSuccesses(now)
	s.publish(now.At)
	return s.rule.Sampled() || s.hanging && s.explain != nil
}

// Failing implements [probe.Owner].
func (s *Store) Failing() bool { return s.rule.Failing() }

// ProbeStarted implements [probe.Owner].
func (s *Store) ProbeStarted(now rules.Stamp) {
	s.foldSuccesses(now)
	s.rule.ProbeStarted(now)
	s.probing.Store(true)
	s.publish(now.At)
	s.answering, s.requests = s.requests, nil
	tick := s.Node.Timeline().Ticks
	waiting := s.hanging || len(s.answering) > 0 && s.facts.Load().HasCallsUnderWay()
	s.asksWhy.Store(waiting && s.explain != nil && tick != s.askedAt)
	if s.asksWhy.Load() {
		s.askedAt = tick
	}
}

// ProbeEnded implements [probe.Owner].
func (s *Store) ProbeEnded(now rules.Stamp, account *waitgraph.ServerWait, err error) {
	s.foldSuccesses(now)
	s.probing.Store(false)
	if err == nil {
		s.clearErrors(rules.ProbeOperation)
		s.rule.ProbeSucceeded(now)
	} else {
		s.Cell.StoreRetriedError(err, rules.ProbeOperation, !s.rule.Answered())
		s.rule.ProbeEnding(now.At, s.longWait())
		s.rule.ProbeFailed(now.At, len(s.answering) > 0)
	}
	if account != nil {
		s.rule.ServerSaid(*account)
	}
	s.publishFacts(now.At) // before the answers, because the askers then read the facts
	for _, request := range s.answering {
		request.Answer(s, err == nil)
	}
	s.answering = nil
}

// ProbeDropped implements [probe.Owner].
func (s *Store) ProbeDropped() {
	s.rule.ProbeDropped()
	s.probing.Store(false)
	s.publish(s.Node.Watched())
	s.readInbox(false) // first, to keep the requests in the order in which they came
	for _, request := range s.answering {
		s.requests.Add(request)
	}
	s.answering = nil
}

// ProbeFor implements [stall.Store].
func (s *Store) ProbeFor(request stall.Request) {
	s.inbox.mu.Lock()
	defer s.inbox.mu.Unlock()
	if s.inbox.closed || s.probe == nil {
		request.Answer(s, true)
		return
	}
	s.inbox.requests.Add(request)
	s.Cell.Wake()
}

// inbox is where other cells leave their requests, so that they need not take this cell's mutex.
type inbox struct {
	mu       sync.Mutex // guards the rest
	requests stall.Requests
	closed   bool
}

func (s *Store) readInbox(closing bool) {
	s.inbox.mu.Lock()
	defer s.inbox.mu.Unlock()
	for _, request := range s.inbox.requests {
		s.requests.Add(request)
		s.prober.Demand()
	}
	s.inbox.requests, s.inbox.closed = nil, s.inbox.closed || closing
}
