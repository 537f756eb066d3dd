package waitgraph

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/messages"
)

// Question is what the pieces of one source of work have in common when their waits are followed.
type Question struct {
	Now, Timeout, Tick time.Duration
	Finished           time.Duration // when the source last finished a piece of work
	History            History
	Stores             []*Store // every store that has something to say
	Declared           []string // the paths of the stores that the source is declared to wait on
}

// Inquiry follows the waits of the pieces of one source. It remembers its answers, because pieces that are stuck
// together are mostly alike.
type Inquiry struct {
	Question
	graph   *Graph
	errors  map[uint64]storeError // by goroutine
	answers map[asked]Finding
}

type storeError struct {
	CallError
	store *Store
}

type asked struct {
	likeness
	wait                       Wait
	began, since, waitingSince time.Duration
	refusedAt                  time.Duration
	starved                    bool
}

// Ask begins an inquiry.
func (g *Graph) Ask(question Question) *Inquiry {
	question.History = question.History.withoutPastIncidents()
	q := &Inquiry{Question: question, graph: g, errors: map[uint64]storeError{}, answers: map[asked]Finding{}}
	for _, store := range q.Stores {
		for _, failed := range store.Errors {
			// A refusal says more than a doubtful error does.
			if known, isKnown := q.errors[failed.Goroutine]; q.Now-failed.At < q.Timeout && (!isKnown || known.Doubtful) {
				q.errors[failed.Goroutine] = storeError{failed, store}
			}
		}
	}
	return q
}

// Follow finds what a piece of work is waiting for.
func (q *Inquiry) Follow(work Work) Finding {
	if q.graph.Err != nil {
		return Missing("its stack could not be read: " + q.graph.Err.Error())
	}
	n := q.graph.goroutineOf(&work)
	if n == nil && (work.Find != nil || work.Goroutine != 0) || len(q.graph.awaits[cmp.Or(work.Sender, work.Goroutine)]) > 0 {
		return q.walk(&work).finding()
	}
	key := asked{wait: work.Wait, began: work.Began, since: work.Since}
	if n != nil {
		key.likeness, key.waitingSince, key.refusedAt, key.starved = n.likeness(), n.waitingSince, q.errors[n.ID].At, n.starved()
		if len(q.graph.children[n.ID]) > 0 {
			key.parent = n.ID
		}
	}
	found, known := q.answers[key]
	if !known {
		found = q.walk(&work).finding()
		q.answers[key] = found
	}
	return found
}

// trust says how sure a chain is. A chain is as sure as its weakest link.
type trust uint8

const (
	possible  trust = iota + 1 // the link is only not ruled out
	plausible                  // the goroutine may be a link, but if it does nothing useful it is more likely a heartbeat
	likely                     // the goroutine runs in the package that waits
	sure                       // the goroutine is the work's own, or a function of the waiter started it
)

// step is one link of a chain: a goroutine, or a piece of work whose goroutine is not known.
type step struct {
	*node
	from    *step // nil for the stuck work itself
	trust   trust
	sort    Sort // of the nearest watched work on the chain
	inWork  bool // the goroutine is sure to be running that work
	started bool // the step before it started this goroutine
	nested  bool // and did so in a function that has not returned

	// healthy is the history from while the work still moved. before is all the history up to the work's start.
	// Neither has a census in which watched work waited where a piece of this chain waits now: whatever holds that
	// piece up today may have been at its place then.
	healthy, before History

	via    *Await // the known wait by which the step before it waits for this one
	closes *Await // its own known wait for an actor that comes earlier in the chain
}

// end is where a chain stops, and what that means for the work.
type end struct {
	step  *step
	kind  messages.Finding
	doing string // replaces the words for the step's wait
	store *Store

	overloaded bool // it moves as far as a shortage of cores or workers lets it
	idle       bool // it moves, but does nothing that can be seen
	onTimer    bool // it may be about to wake
}

// byPrecedence orders the ends of the chains from one piece of work. One chain that excuses the work is enough,
// since the work may be waiting for just that one.
var byPrecedence = []messages.Finding{"", messages.FindingUnclear, messages.FindingMoving, messages.FindingOutside}

func (e end) outranks(other end) bool {
	a, b := slices.Index(byPrecedence, e.kind), slices.Index(byPrecedence, other.kind)
	if a != b || a == 0 {
		return a > b
	}
	if e.idle != other.idle {
		return other.idle
	}
	if e.step.trust != other.step.trust && max(e.step.trust, other.step.trust) == sure {
		return e.step.trust == sure
	}
	if (e.store == nil) != (other.store == nil) {
		return e.store != nil
	}
	if e.step.trust != other.step.trust {
		return e.step.trust > other.step.trust
	}
	return e.step.sharesOwner() && !other.step.sharesOwner()
}

func (s *step) sharesOwner() bool { return s.from != nil && s.Stack.runsOwnerOf(s.from.Stack) }

// walk is the search from one piece of work.
type walk struct {
	*Inquiry
	work *Work

	steps     []*step // in the order found, so the work's own come first
	reached   map[*node]trust
	started   map[*node]bool
	pieces    map[*Work]bool
	searched  map[search]bool
	firstCame map[Place]time.Duration // when the first of the work's goroutines came to each of their waits
	victims   *bool                   // nil until it is known
	young     bool                    // the node was young when the work began: see [History.isYoung]
	cutShort  bool                    // some link was not followed, because the walk had reached maxSteps
	best      end
	confirmed end // a store of the work's says that it waits for this node
	calls     []string
}

// begin returns a walk that has found only the work's own goroutines.
func (q *Inquiry) begin(work *Work) *walk {
	w := &walk{Inquiry: q, work: work, reached: map[*node]trust{}, started: map[*node]bool{}, pieces: map[*Work]bool{}, searched: map[search]bool{}}
	w.addWork(nil, work, sure)
	w.firstCame = map[Place]time.Duration{}
	for _, own := range w.steps {
		w.firstCame[own.Stack.Place] = min(cmp.Or(own.waitingSince, w.Now), cmp.Or(w.firstCame[own.Stack.Place], w.Now))
	}
	return w
}

// walk visits everything that the work may be waiting for, nearest first.
func (q *Inquiry) walk(work *Work) *walk {
	w := q.begin(work)
	w.young = q.History.until(work.Began + q.Tick).isYoung(q.Timeout)
	before := q.History.without(w.steps[0].Stack.Place).until(work.Began + q.Tick)
	for _, own := range w.steps {
		own.before, own.healthy = before, before.until(q.Finished-1) // none at all, if no piece has finished
	}
	for i := 0; i < len(w.steps); i++ {
		s := w.steps[i]
		found := w.endAt(s)
		if found.kind != "" {
			w.consider(s, found)
		}
		// A call that wakes at its deadline has not got through its wait.
		if found.kind == "" && !w.linkAwaits(s) || work.Sort == Calls && s.from == nil && s.Stack.Wait.onGoroutine() {
			w.linkFrom(s)
		}
	}
	return w
}

func (w *walk) consider(s *step, found end) {
	found.step = s
	if found.store != nil && !slices.Contains(w.calls, found.store.Path) {
		w.calls = append(w.calls, found.store.Path)
	}
	if found.kind == messages.FindingMoving && !w.vouches(s, found) {
		found.kind = messages.FindingUnclear
	}
	found.onTimer = found.onTimer || s.trust < sure // a longer watch may show that the goroutine is a bystander
	if found.outranks(w.best) {
		w.best = found
	}
}

// vouches reports whether a step that moves shows that the work does. Work that moves is never restarted, so a
// bystander that is taken for a link would hide a deadlock for ever.
func (w *walk) vouches(s *step, found end) bool {
	switch {
	case s.trust == sure:
		return true
	case s.from == nil, s.trust == possible:
		return false
	case s.work != nil:
		return s.trust == likely || w.beganAlong(s.work)
	case found.idle && (s.trust == plausible || !s.started):
		return false // a stranger that only wakes from a timer is as likely to be polling for the stuck work
	case !w.work.Sort.mayBeLong() && !s.started && !w.isOffspring(s) && s.from.Stack.Wait != OnLock && w.young:
		return false // short work seldom awaits a stranger, and in a young node any loop looks like a change
	case w.isOffspring(s) && len(s.before.afterStart()) == 0 && !w.steps[0].Stack.OnMain:
		return true // no census can show a change yet, and so early only a main goroutine has other offspring
	default:
		return w.hasChanged(s) && w.graph.At-s.firstSeen >= w.Timeout/12 // it has stayed for longer than a passer-by
	}
}

// isOffspring reports whether a step's goroutine is known to descend from the work's, or from one that waits at the same
// place. It does not matter by which link the step was reached.
func (w *walk) isOffspring(s *step) bool {
	for parent := w.graph.byID[s.Parent]; parent != nil; parent = w.graph.byID[parent.Parent] {
		if parent.Stack.Place == w.steps[0].Stack.Place {
			return true
		}
	}
	return false
}

// beganAlong reports whether other work began no sooner than the stuck work, and so may have begun on its behalf.
// Pieces that wait at one place are held up by one thing, so the oldest of them counts.
func (w *walk) beganAlong(other *Work) bool {
	return other.Began >= cmp.Or(w.graph.firstBegan[w.steps[0].Stack.Place], w.work.Began)-w.Tick
}

// hasChanged reports whether a goroutine is at a place that was lately empty while the work still moved.
func (w *walk) hasChanged(s *step) bool {
	places, _ := s.whereabouts(w.work.Since)
	return s.healthy.latelyEmpty(places) || w.History.until(w.work.Began).latelyEmpty(places)
}

// endAt decides whether a chain stops at a step. It returns the zero end if the step waits for another goroutine.
func (w *walk) endAt(s *step) end {
	wait, own := s.Stack.Wait, s.from == nil
	inStore := w.storeEnd(s)
	switch {
	case inStore.kind == messages.FindingOutside:
		return inStore
	case w.lately(s.succeededAt), !own && s.work != nil && s.trust > possible && w.lately(s.work.Progressed):
		return end{kind: messages.FindingMoving, doing: "gets work done"}
	case !own && s.trust > possible && w.hasMovedByItself(s.work):
		return end{kind: messages.FindingMoving, doing: "is long, and keeps moving"}
	case w.awaitsRoom(s):
		return end{} // it spins, but only as a way to wait
	case s.work != nil && s.work.Overloaded && !own:
		return end{kind: messages.FindingMoving, doing: "has a long queue, but gets work done", overloaded: true}
	case w.queueMoved(s):
		return end{kind: messages.FindingMoving, doing: s.Stack.doing() + ", in a queue that moves"}
	case s.starved():
		return end{kind: messages.FindingMoving, doing: "waits for a core", overloaded: true}
	case w.backsOff(s) && inStore.store == nil:
		return end{kind: messages.FindingUnclear, doing: "keeps retrying over the network", onTimer: true}
	case w.lately(s.wokeAt) && s.sort.mayBeLong() && inStore.store == nil, wait == Running && s.sort == Job:
		return end{kind: messages.FindingMoving, doing: "keeps working", idle: !w.lately(s.usefulAt)}
	case inStore.kind == messages.FindingUnclear:
		return inStore
	case inStore.kind == messages.FindingInside:
		return end{} // the store waits for whichever goroutine has its rows or its transaction open
	case w.lately(s.wokeAt):
		return end{kind: messages.FindingUnclear, doing: s.Stack.doing() + ", and keeps waking"}
	case wait == Running && s.inWork:
		return end{} // it spins with a core to itself
	case wait == Sleeping:
		return end{kind: messages.FindingUnclear, onTimer: true}
	case wait == Running, wait.outward(), wait == OnSupervisor, wait == GivenUp, wait == NotUnderstood:
		return end{kind: messages.FindingUnclear}
	case wait == OnSelect && s.networkedAt > w.work.Began:
		// Most looks at a loop that backs off find it in a select on a timer and its context.
		return end{kind: messages.FindingUnclear, doing: s.Stack.doing() + ", between waits on the network", onTimer: true}
	default:
		return end{}
	}
}

// lately reports whether an event came since the work last moved, and since the checkpoint before this one.
func (w *walk) lately(at time.Duration) bool {
	return at > w.work.Since && w.graph.Began-at < w.Timeout/3
}

// hasMovedByItself reports whether other work, which may be long, was found to move by a walk of its own. Only short
// work takes that for an answer, or two jobs could vouch for each other for ever.
func (w *walk) hasMovedByItself(other *Work) bool {
	return other != nil && other.Sort.mayBeLong() && !w.work.Sort.mayBeLong() && other.Since > other.Began+w.Tick && w.lately(other.Since)
}

// backsOff reports whether a goroutine seems to retry a server that refuses it. A loop that calls a server and then
// pauses may also be making progress. That is believed only of a job's or a request's own loop, if it gets a connection.
func (w *walk) backsOff(s *step) bool {
	_, resting := s.whereabouts(w.work.Since)
	retries := w.lately(s.wokeAt) && w.lately(s.networkedAt) && len(resting) > 0
	return retries && (!w.lately(s.connectedAt) || !s.inWork && s.trust < sure)
}

// starved reports whether the goroutine computes, and has waited for a core for longer than it has had one.
func (n *node) starved() bool { return n.Stack.Wait == Running && n.Queued > n.Ran }

// queueMoved reports whether a goroutine that was ahead of this one has got through the same wait. One that came
// later and got through was in another queue, so a busy lock cannot hide a deadlock at the same line for ever.
func (w *walk) queueMoved(s *step) bool {
	last := w.graph.turns[s.Stack.Place]
	return s.Stack.Wait.onGoroutine() && w.lately(last.at) && s.waitingSince <= last.at && last.waitedSince <= s.waitingSince
}

func (w *walk) finding() Finding {
	root := w.steps[0]
	switch {
	case w.best.kind != messages.FindingOutside && w.workersReplaced():
		w.best = end{step: root, kind: messages.FindingMoving, doing: "has new workers"}
	case w.best.idle && w.best.step.from != nil && w.best.step.work == nil && slices.ContainsFunc(w.steps, w.isStuckChild):
		// A heartbeat goes on beside the goroutine that the work is really waiting for.
		w.best.kind = messages.FindingUnclear
	case w.best.kind != "":
	case w.work.Doubt != "":
		w.best = end{step: root, kind: messages.FindingUnclear, doing: w.work.Doubt}
	case root.Stack.Wait == Unseen && w.confirmed.store == nil && len(w.awaitsOf(root.node)) == 0:
		w.best = end{step: root, kind: messages.FindingUnknown}
	default:
		w.best = w.deadEnd()
	}
	found := w.describe(w.best)
	found.Proved = w.Now - w.graph.unbroken
	for _, s := range w.steps {
		found.Proved = min(found.Proved, w.Now-cmp.Or(s.waitingSince, w.Now))
	}
	return found
}

// workersReplaced reports whether a queue that starts a goroutine for each job has finished all the jobs that it had.
func (w *walk) workersReplaced() bool {
	// bornAfter is an instant past a film. If the work stopped at that film, as across Close and Start, the worker is not new.
	isOld := func(s *step) bool { return s.from == nil && !w.lately(s.bornAfter-1) }
	return w.work.Sort == Queue && !slices.ContainsFunc(w.steps, isOld)
}

func (w *walk) isStuckChild(s *step) bool {
	return s.started && s.trust > possible && s.Stack.Wait.Rare() && !w.lately(s.wokeAt)
}

// deadEnd is the end of work for which nothing moves and nothing leaves the process. That proves a stall, unless a
// timer may still end the wait.
func (w *walk) deadEnd() end {
	last := w.likeliestChain()
	found := end{step: last, kind: messages.FindingInside, onTimer: true}
	switch wait := last.Stack.Wait; {
	case last.Leaked:
	case w.cutShort:
		found.kind, found.doing = messages.FindingUnclear, last.Stack.doing()+", among too many goroutines to follow"
	case wait == OnSelect && last.sort == Job && (last.inWork || last.trust == sure):
		found.kind = messages.FindingUnclear // a job may pause on a timer for longer than any watch
	case (wait == OnSelect || wait == OnReceive) && w.lately(w.graph.gapAt):
		found.kind, found.doing = messages.FindingUnclear, last.Stack.doing()+", in a process too busy to watch closely"
	}
	switch confirmed := w.storeEnd(last); {
	case confirmed.kind == messages.FindingInside:
		found.doing, found.store = confirmed.doing, confirmed.store
	case w.confirmed.store != nil && (w.steps[0].Stack.Wait == Unseen || w.steps[0].Stack.Wait == OnConnection):
		found.step, found.doing, found.store = w.steps[0], w.confirmed.doing, w.confirmed.store
	}
	return found
}
