package waitgraph

import (
	"slices"

	"github.com/nodehealth/nodehealth/messages"
)

// Blame follows a store's probes, or the calls to it, that do not return. The finding is outside if the store may be
// to blame. It is inside or unclear if the wait stays within the process. seen is false if the film has none of the
// work's goroutines.
//
// An outage must restart nothing, however long it lasts. So a chain that may leave the process counts as one that
// does, where other work would only be unclear.
func (q *Inquiry) Blame(work Work) (found Finding, seen bool) {
	if q.graph.Err != nil {
		return Finding{}, false
	}
	w := q.walk(&work)
	waits := func(s *step) bool { return s.from == nil && s.Stack.Wait != Unseen && s.Stack.Wait != Running }
	if !slices.ContainsFunc(w.steps, waits) {
		return Finding{}, false
	}
	last := w.deadEnd()
	switch {
	case w.best.kind == messages.FindingOutside, w.someCallLeaves():
		last.kind = messages.FindingOutside
	case work.Sort == Probes:
		last.kind = w.blameForProbes(last.step)
	case slices.ContainsFunc(w.steps, w.mayHoldCallsUp):
		last.kind = messages.FindingOutside
	default:
		last.kind = messages.FindingUnclear // each call gives up at its deadline, so none is ever proved stuck
	}
	return w.describe(last), true
}

// someCallLeaves reports whether a call to the work's store waits beyond the process.
func (w *walk) someCallLeaves() bool {
	return slices.ContainsFunc(w.graph.distinct, func(n *node) bool { return n.call == w.work.Store && n.Stack.Wait.outward() })
}

// blameForProbes judges probes that fail. They speak against the store, so it takes a dead end to clear the store.
func (w *walk) blameForProbes(last *step) messages.Finding {
	if w.best.store != nil {
		return messages.FindingOutside
	}
	for _, s := range w.steps {
		// A driver may hold its lock while it pauses between two attempts to connect. A wait on a lock or a send is no pause,
		// and a request that came in over the network has made no attempt.
		attempted := s.networkedAt > w.work.Since && (s.work == nil || s.networkedAt >= s.work.Began)
		mayBackOff := attempted && (w.lately(s.networkedAt) || !s.Stack.Wait.Rare())
		if s.Stack.Wait.outward() || mayBackOff || s.trust >= likely && w.endAt(s).kind != "" {
			return messages.FindingOutside
		}
	}
	switch {
	case !slices.ContainsFunc(last.chain(), func(s *step) bool { return s.Stack.Locked }):
		// A driver's reader hands replies over on a channel. It is in the same place whether or not the server
		// answers, so no walk takes it for a link.
		return messages.FindingOutside
	case w.best.kind != "":
		return messages.FindingUnclear
	default:
		return messages.FindingInside
	}
}

// mayHoldCallsUp reports whether a step explains calls that time out: a call that backs off, or a goroutine that has
// a connection or is making one. If the store passes its probe, that goroutine must be the call's or the pool's own.
func (w *walk) mayHoldCallsUp(s *step) bool {
	if s.from == nil {
		return s.Stack.Wait == Sleeping || s.Stack.Wait.outward()
	}
	networks := s.Stack.Wait.outward() || w.lately(s.networkedAt)
	if !w.work.ProbePasses {
		return s.trust >= likely && (networks || s.Stack.Wait == Sleeping)
	}
	ofThePool := s.from.from == nil && s.trust >= likely && (s.sharesOwner() || s.from.Stack.Wait == OnConnection)
	return networks && !s.Stack.InProbe && (s.trust == sure || ofThePool)
}
