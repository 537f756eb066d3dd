package waitgraph

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/messages"
)

// maxSteps bounds one walk. The sets of goroutines that are alike keep a real process far below it.
const maxSteps = 4096

// search is one scan for links. It finds the same goroutines from every step, so a walk makes it only once.
type search struct {
	among string
	wait  Wait
	trust trust
	since time.Duration
}

func (w *walk) firstTime(s *step, among string) bool {
	key := search{among, s.Stack.Wait, s.trust, s.waitingSince}
	done := w.searched[key]
	w.searched[key] = true
	return !done
}

// add adds a step, unless its goroutine has been reached by a chain that is as sure. It returns the new step.
func (w *walk) add(from *step, n *node, level trust) *step {
	if from != nil {
		level = min(level, from.trust)
	}
	s := &step{node: n, from: from, trust: level}
	if level > w.reached[n] && (from == nil || len(w.steps) < maxSteps) {
		w.reached[n] = level
		w.steps = append(w.steps, s)
	}
	return s
}

// addWork adds the goroutines of a piece of work, or a stand-in if it has none.
func (w *walk) addWork(from *step, work *Work, level trust) {
	if w.pieces[work] {
		return
	}
	w.pieces[work] = true
	if n := w.graph.goroutineOf(work); n != nil {
		w.add(from, n, level)
		return
	}
	found := false
	if work.Find != nil {
		for _, match := range work.Find(w.graph.goroutines) {
			switch n := &w.graph.nodes[match.Index]; {
			case match.Sure:
				found = true
				w.add(from, n, level)
			case n.bornAfter <= work.Since+w.Timeout/6 || work.Sort == Queue:
				found = true
				w.add(from, n, possible)
			}
		}
	}
	if !found || from != nil && work.Overloaded {
		w.add(from, &node{Goroutine: &Goroutine{ID: work.Goroutine, Stack: &Stack{Wait: work.Wait}}, work: work}, level)
	}
}

// linkFrom adds whatever can end the wait of a step.
func (w *walk) linkFrom(s *step) {
	wait, sort := s.Stack.Wait, w.work.Sort
	if s.from != nil {
		sort = Message
		if s.work != nil {
			sort = s.work.Sort
		}
	}
	// Any goroutine may have taken a connection, and may now be doing something else while it keeps it.
	onConnection := wait == OnConnection || w.storeEnd(s).kind == messages.FindingInside
	if wait != OnLock && wait != Running {
		w.linkStores(s, sort, onConnection)
	}
	if wait.onGoroutine() || onConnection {
		if sort != Acceptor {
			w.linkStarted(s)
		}
		w.linkPackages(s)
	}
	switch {
	case wait == OnLock, wait == Running:
	case onConnection && wait != OnConnection, wait == OnWorker, sort == Commands, sort == Queue && wait == Unseen:
		w.linkWork(s, sort, func(*Work) bool { return true })
	case wait != Unseen && sort != Queue:
		w.linkWork(s, sort, func(other *Work) bool { return other.Sort == Queue })
	}
	if wait.onChannel() || onConnection || sort == Queue && wait == Unseen {
		w.linkAnywhere(s)
	}
}

// linkStarted adds the goroutines that a step has started.
func (w *walk) linkStarted(s *step) {
	seen := map[likeness]bool{}
	link := func(n *node, level trust) {
		if like := n.likeness(); !seen[like] && n.work == nil && !w.isUsual(n) {
			seen[like] = true
			added := w.add(s, n, w.capForOwnHelper(s, n, level))
			added.started, added.nested = true, level == sure
		}
	}
	for _, child := range w.graph.children[s.ID] {
		switch {
		case overlap(child.starters(), s.Stack.Functions):
			link(child, sure)
		case child.Stack.HostCode && w.mayLink(s, child):
			// The function that started it has returned, so it may be a helper from long before the work.
			link(child, w.trustByHistory(child))
		}
	}
	for _, function := range s.Stack.Functions {
		for _, n := range w.graph.startedFrom[function] {
			if w.graph.byID[n.Parent] == nil { // its parent is not known, or has exited
				link(n, sure)
			}
		}
	}
}

// capForOwnHelper distrusts a heartbeat. Work seldom waits on a lock, or in a send, for a goroutine of its own that
// keeps going and has nothing to do with that lock or channel.
func (w *walk) capForOwnHelper(s *step, n *node, level trust) trust {
	switch {
	case !s.Stack.Wait.Rare():
		return level
	case n.Stack.runsOwnerOf(s.Stack):
		return min(level, likely)
	default:
		return possible
	}
}

// linkPackages adds the goroutines that run in the package which waits. A lock or a channel is nearly always
// private to one package.
func (w *walk) linkPackages(s *step) {
	for _, name := range s.Stack.Shares {
		if !w.firstTime(s, name) {
			continue
		}
		for _, n := range w.graph.byPackage[name] {
			if w.reached[n] == 0 && w.mayLink(s, n) && !w.isUsual(n) {
				w.add(s, n, w.trustByHistory(n))
			}
		}
	}
}

// linkAnywhere adds the host's goroutines in other packages, since channels are sometimes handed across. With no
// history to rule out the bystanders, it would add all of them, and so it adds none.
func (w *walk) linkAnywhere(s *step) {
	unseen := s.Stack.Wait == Unseen
	if len(w.before) == 0 && !unseen || !w.firstTime(s, "") {
		return
	}
	for _, n := range w.graph.distinct {
		if w.reached[n] == 0 && n.Stack.HostCode && w.mayLink(s, n) && w.before.usually(n.whereabouts()) == 0 {
			w.add(s, n, min(w.trustByHistory(n), w.trustAtADistance(n)))
		}
	}
}

// trustAtADistance lets only a goroutine that does something useful show that work in another package moves.
func (w *walk) trustAtADistance(n *node) trust {
	if n.work == nil && w.lately(n.usefulAt) {
		return likely
	}
	return possible
}

// linkWork adds other watched work that stands still, or whose queue is long.
func (w *walk) linkWork(s *step, sort Sort, wanted func(*Work) bool) {
	for _, other := range w.graph.pieces {
		still := w.Now-other.Since >= w.Timeout/6
		// What stopped long before the commands did is not what holds them up. But a queue takes time to fill.
		inTime := sort != Commands || other.Sort == Queue || other.Since >= w.work.Since-w.Timeout/3
		same := other.Title == w.work.Title && (other.Sort == Queue || other.Sort == Commands)
		if wanted(other) && (still && inTime || other.Overloaded) && !same && other.Sort != Commands {
			w.addWork(s, other, possible)
		}
	}
}

// mayLink rules out the goroutines that a step cannot have been waiting for.
func (w *walk) mayLink(s *step, n *node) bool {
	waitingSince := cmp.Or(s.waitingSince, w.Now)
	switch {
	case n.bornAfter > waitingSince, n.earliest() > waitingSince+w.Tick: // a piece's start is noticed up to a tick late
		return false // it came after the wait had begun
	case n.Stack.Main:
		// A main goroutine sleeps, polls and awaits signals in every package. Only a call that hangs points to it.
		return n.Stack.Wait == OnNetwork && !w.lately(n.wokeAt)
	default:
		return true
	}
}

// isUsual reports whether the goroutine is where it also was while the work still moved, which shows that it is not
// the cause. If more goroutines are at that place than usual, any of them may be the new one.
func (w *walk) isUsual(n *node) bool {
	history := w.healthy
	if w.lately(n.wokeAt) && !w.lately(n.usefulAt) {
		history = w.before // a loop that only ticks, and always has, holds no lock
	}
	usual := history.usually(n.whereabouts())
	if len(n.places) == 0 {
		return usual >= w.graph.atPlace[n.Stack.Place]
	}
	return usual > 0
}

// trustByHistory trusts a goroutine that has come to a new place, and has stayed for longer than a passer-by does.
func (w *walk) trustByHistory(n *node) trust {
	history := w.healthy
	if len(history) == 0 {
		history = w.before
	}
	isNew := (len(history) > 0 || n.work != nil) && !history.ever(n.whereabouts())
	if isNew && (n.work != nil || w.graph.At-n.firstSeen >= w.Timeout/12) {
		return likely
	}
	return possible
}

// linkStores ends chains at the stores that a step may be using through a goroutine which cannot be seen.
func (w *walk) linkStores(s *step, sort Sort, onConnection bool) {
	declared := w.Declared
	if s.from != nil {
		if s.work == nil || sort != Queue {
			return
		}
		declared = s.work.Stores
	}
	earliest, latest := w.work.Since-w.Timeout/3, w.Now-w.Timeout/3+w.Tick
	if onConnection || sort == Queue {
		earliest = 0 // a pool may take any time to fill
	}
	for _, store := range w.Stores {
		isDeclared := slices.Contains(declared, store.Path)
		if isDeclared && store.Failing && s.from != nil {
			w.consider(s, w.inCallTo(store))
		}
		if (isDeclared || store.Dependency || onConnection) && store.hasCallBetween(earliest, latest) {
			if found := w.inCallTo(store); found.kind != messages.FindingInside {
				w.consider(s, found)
			}
		}
		// A queue's workers are free again as soon as a call has failed.
		if isDeclared && sort != Queue {
			w.linkErrors(s, store)
		}
	}
}

func (w *walk) linkErrors(s *step, store *Store) {
	for _, failed := range store.Errors {
		if w.Now-failed.At < w.Timeout && (s.Stack.Wait == Unseen || w.graph.byID[failed.Goroutine] == nil) {
			w.consider(s, storeError{failed, store}.end())
		}
	}
}
