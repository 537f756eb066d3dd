package waitgraph

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nodehealth/nodehealth/messages"
)

// maxLinks bounds the chain that explains a deadlock.
const maxLinks = 8

// Finding is what a piece of work waits for, with the chain that shows it.
type Finding struct {
	Kind  messages.Finding
	Fact  string          // the chain as a clause, such as "it waits on a mutex at account.go:88"
	Chain []messages.Link // from the work to the cause
	Place string          // where the work itself waits, if that is sure

	Store string   // the name of the store at which the chain ends, if any
	Calls []string // the paths of all the stores that the work may be waiting for

	Queued     bool // the work is an actor that only waits for its dispatcher
	Overloaded bool // the work moves as far as a shortage of cores or workers lets it
	Behind     bool // that shortage is of one actor, which it awaits
	OnTimer    bool // a longer watch may yet see the chain move
	Missing    bool // the evidence could not be had

	// Proved is how long every goroutine that the work may be waiting for has been watched, and has not woken.
	Proved time.Duration
}

// Missing is the finding of work whose evidence could not be had.
func Missing(fact string) Finding {
	return Finding{Kind: messages.FindingUnclear, Fact: fact, Missing: true}
}

// byGravity orders the findings by how soon they lead to a restart.
var byGravity = []messages.Finding{messages.FindingMoving, messages.FindingOutside, messages.FindingUnclear, messages.FindingUnknown, messages.FindingInside}

// GraverThan reports whether f leads to a restart sooner than other does.
func (f Finding) GraverThan(other Finding) bool {
	return slices.Index(byGravity, f.Kind) > slices.Index(byGravity, other.Kind)
}

func (s *step) chain() (steps []*step) {
	for ; s != nil; s = s.from {
		steps = append(steps, s)
	}
	slices.Reverse(steps)
	return steps
}

func (w *walk) describe(e end) Finding {
	steps := e.step.chain()
	root := steps[0]
	found := Finding{Kind: e.kind, Calls: w.calls, Queued: root.Stack.Wait == OnWorker, Overloaded: e.overloaded, OnTimer: e.onTimer}
	found.Behind = e.overloaded && e.step.via != nil && steps[1].via != nil
	if root.trust == sure && root.Stack.Wait != Running { // work that runs is seen at any line
		found.Place = FileAndLine(root.Stack.Line)
	}
	var fact strings.Builder
	for i, s := range steps {
		link := messages.Link{Who: s.who(), Doing: s.Stack.doing(), Sure: s.trust == sure, Wait: shownWaits[s.Stack.Wait]}
		if s == e.step {
			link.Doing = cmp.Or(e.doing, link.Doing)
		}
		await := s.closes
		if s != e.step {
			await = steps[i+1].via
		}
		if await != nil {
			link.Doing, link.Wait = await.doing(), messages.WaitActor
			if e.kind != messages.FindingMoving {
				link.Doing += " (" + await.Message + ")"
			}
		}
		switch {
		case i == 0 && await != nil && w.work.Actor != nil:
			link.Who = strconv.Quote(w.work.Actor.Name)
			fact.WriteString(link.Who + " " + link.Doing)
		case i == 0:
			link.Who = w.work.Title
			fact.WriteString("it " + link.Doing)
		case s.via != nil:
			link.Who = strconv.Quote(s.via.To.Name)
			fact.WriteString(", which " + link.Doing)
		case link.Sure:
			fact.WriteString(", for " + link.Who + " that " + link.Doing)
		case steps[i-1].Stack.Wait == Unseen:
			fact.WriteString(", and is probably waiting for " + link.Who + " that " + link.Doing)
		default:
			fact.WriteString(", probably for " + link.Who + " that " + link.Doing)
		}
		if s.Stack.Line.File != "" {
			link.Line = new(s.Stack.Line)
			if await == nil || e.kind != messages.FindingMoving { // no line is at fault in a queue that moves
				fact.WriteString(" at " + FileAndLine(s.Stack.Line))
			}
		}
		if s == e.step && await != nil {
			fact.WriteString(", in a cycle")
		}
		link.Cycle = i > 0 && found.Chain[i-1].Cycle || e.step.closes != nil && s.work != nil && s.work.Actor == e.step.closes.To
		found.Chain = append(found.Chain, link)
	}
	found.Fact = fact.String()
	if e.kind == messages.FindingUnknown {
		found.Fact, found.Chain = "nothing is known of where it waits", nil
	}
	if e.store != nil {
		found.Store = e.store.Name
		found.Chain[len(found.Chain)-1].Store = e.store.Name
	}
	return found
}

func (s *step) who() string {
	if s.work != nil {
		return s.work.Title
	}
	return "a goroutine"
}

// likeliestChain picks the chain that best explains a wait which nothing is going to end. It changes no verdict.
func (w *walk) likeliestChain() *step {
	own := slices.DeleteFunc(slices.Clone(w.steps), func(s *step) bool { return s.from != nil })
	last := slices.MaxFunc(own, func(a, b *step) int { return w.suspicion(nil, a) - w.suspicion(nil, b) })
	for range maxLinks - 1 {
		next := w.likeliestAfter(last)
		if next == nil {
			break
		}
		last = next
	}
	return last
}

// likeliestAfter returns the step that a waiter is most likely waiting for, or nil if none stands out.
func (w *walk) likeliestAfter(waiter *step) (best *step) {
	if len(w.awaitsOf(waiter.node)) > 0 {
		if waiter.closes != nil {
			return nil
		}
		return w.awaitedBy(waiter)
	}
	chain, most, nearest := waiter.chain(), 0, w.nearestOrphan(waiter)
	for _, s := range w.steps {
		if w.isOrphan(s) && s.from.node == waiter.node && s.Parent != nearest.Parent {
			continue
		}
		// A goroutine at the same line as a waiter is another victim.
		if s.from == nil || s.Stack.Line.File == "" || slices.ContainsFunc(chain, func(c *step) bool { return c.Stack.Line == s.Stack.Line }) {
			continue
		}
		linked := &step{node: s.node, from: waiter, trust: min(s.trust, likely), sort: s.sort, inWork: s.inWork, healthy: s.healthy, closes: s.closes}
		if s.from.node == waiter.node {
			linked.trust, linked.started, linked.nested = s.trust, s.started, s.nested
		}
		score := w.suspicion(waiter, linked)
		if score > most || score == most && best != nil && s.Stack.Line.Line < best.Stack.Line.Line {
			best, most = linked, score
		}
	}
	return best
}

// suspicion scores a goroutine as the one that a waiter waits for. It is zero if nothing ties the two together.
func (w *walk) suspicion(waiter, s *step) (score int) {
	rare, few := s.Stack.Wait.Rare(), w.graph.atPlace[s.Stack.Place] <= 3 // idle workers come in crowds
	if waiter != nil {
		sameOwner, onLock := s.Stack.runsOwnerOf(waiter.Stack), waiter.Stack.Wait == OnLock
		switch {
		case waiter.Leaked && !s.Leaked:
			return 0 // whatever could wake a goroutine that has leaked has leaked too
		case !waiter.Stack.Wait.onGoroutine() && waiter.Stack.Wait != Unseen && waiter.call == "" && !s.nested:
			return 0
		case s.nested && (s.Woke || s.Stack.Wait == Running):
			return 1 // it may be spinning or polling, or be only a heartbeat
		case s.Woke || s.Stack.Wait == Running:
			return 0
		case s.nested:
			score = 8
		case s.started && (rare || few && !onLock && s.Parent == waiter.ID && w.hasChanged(s)):
			score = 4
		case few && !onLock && w.graph.byID[s.Parent] == nil && idGap(s, waiter) <= idBatch:
			score = 2 // its parent has exited, and was started together with the waiter
		case rare && s.Parent != 0 && s.Parent == waiter.Parent && waiter.started:
			score = 1
		case onLock && few && sameOwner && (rare || w.hasChanged(s)), onLock && rare && s.work != nil:
			score = 2
		case onLock && few && s.trust == likely && s.Stack.Wait == OnReceive && w.hasChanged(s):
			score = 1 // it runs in the lock's package, and has come to a wait that no timer ends
		case !onLock && (rare && w.hasChanged(s) || s.work != nil && (w.work.Sort == Commands || !waiter.Stack.Wait.onChannel())):
			score = 1
		default:
			return 0
		}
	}
	for _, speaksForIt := range []bool{rare, rare, few, s.Leaked, s.Leaked, s.trust == sure} {
		if speaksForIt {
			score++
		}
	}
	return score
}

// isOrphan reports whether the step is taken for a descendant only by its code, since its parent has exited.
func (w *walk) isOrphan(s *step) bool {
	return s.started && s.Parent != 0 && w.graph.byID[s.Parent] == nil
}

// nearestOrphan picks the one that most likely descends from the waiter. Go gives out ids roughly in order.
func (w *walk) nearestOrphan(waiter *step) (nearest *step) {
	for _, s := range w.steps {
		if w.isOrphan(s) && s.from.node == waiter.node && (nearest == nil || idGap(s, waiter) < idGap(nearest, waiter)) {
			nearest = s
		}
	}
	return nearest
}

// idBatch is how far apart the ids of two goroutines may be that were started together, on two cores.
const idBatch = 48

// idGap says how far in time a goroutine, or its parent, was started from a waiter.
func idGap(s, waiter *step) uint64 {
	gap := func(id uint64) uint64 {
		if id < waiter.ID {
			return 2 * (waiter.ID - id) // a descendant is younger, unless an idle core gave it an old id
		}
		return id - waiter.ID
	}
	if s.Parent == 0 {
		return math.MaxUint64
	}
	return min(gap(s.ID), gap(s.Parent))
}

// Suspect is a goroutine to show a person as evidence.
type Suspect struct {
	*Goroutine
	Started bool // the work started it
	Sure    bool
}

// Goroutines lists the goroutines that run a piece of work.
func (q *Inquiry) Goroutines(work Work) (own []Suspect) {
	for _, s := range q.begin(&work).steps {
		if s.Stack.Frames != nil {
			own = append(own, Suspect{Goroutine: s.Goroutine, Sure: s.trust == sure})
		}
	}
	return own
}

// Chain lists the goroutines that a piece of work waits for: those of the likeliest deadlock, and then those that
// excuse the work, if any do.
func (q *Inquiry) Chain(work Work) (chain []Suspect) {
	w := q.walk(&work)
	w.finding()
	for _, s := range w.steps { // those that are added here are not visited
		if s.Stack.Wait == Sleeping && s.trust == sure {
			w.linkStarted(s) // it may be polling for a child
		}
	}
	for _, s := range slices.Concat(w.likeliestChain().chain()[1:], w.best.step.chain()[1:]) {
		if s.Stack.Frames == nil {
			continue // it stands in for work or an actor that has no goroutine here
		}
		// The chain may have reached the goroutine by another way than its descent.
		first := w.steps[slices.IndexFunc(w.steps, func(other *step) bool { return other.node == s.node })]
		chain = append(chain, Suspect{s.Goroutine, first.descends(), first.descends() && first.parentIsKnown(w.graph) || s.via != nil && s.trust == sure})
	}
	return chain
}

// descends reports whether the work started the goroutine, or started a goroutine that did.
func (s *step) descends() bool { return s.started && (s.from.from == nil || s.from.descends()) }

// parentIsKnown reports whether the descent is certain. The code alone proves it if no other goroutine waits at the
// same place as the parent.
func (s *step) parentIsKnown(g *Graph) bool {
	return s.nested && (s.from.from == nil || s.from.parentIsKnown(g)) &&
		(s.Parent == s.from.ID || s.Parent == 0 && g.atPlace[s.from.Stack.Place] == 1)
}
