package waitgraph

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/messages"
)

// maxSteps bounds one walk. The sets of goroutines that are alike keep a real process far below it.
const maxSteps = 4096

// search is one scan for links. It finds the same goroutines from every step, so a walk makes it only once.
type search struct {
	among   string
	wait    Wait
	trust   trust
	since   time.Duration
	locking Locking
}

func (w *walk) firstTime(s *step, among string) bool {
	key := search{among, s.Stack.Wait, s.trust, s.waitingSince, s.Stack.Locking}
	done := w.searched[key]
	w.searched[key] = true
	return !done
}

// add adds a step, unless its goroutine has been reached by a chain that is as sure. It returns the new step.
func (w *walk) add(from *step, n *node, level trust) *step {
	s := &step{node: n, from: from, trust: level}
	if from != nil {
		s.trust, s.sort, s.healthy, s.before = min(level, from.trust), from.sort, from.healthy, from.before
	}
	if n.work != nil {
		s.sort, s.inWork = n.work.Sort, true
	}
	if s.trust <= w.reached[n] {
		return s
	}
	if from != nil && len(w.steps) >= maxSteps {
		w.cutShort = true
		return s
	}
	if n.work != nil {
		s.healthy, s.before = s.healthy.without(n.Stack.Place), s.before.without(n.Stack.Place)
	}
	w.reached[n] = s.trust
	w.steps = append(w.steps, s)
	return s
}

// addWork adds the goroutines of a piece of work, or a stand-in if it has none.
func (w *walk) addWork(from *step, work *Work, level trust) {
	if w.pieces[work] {
		return
	}
	w.pieces[work] = true
	add := func(n *node, isSure bool) {
		s := w.add(from, n, level)
		s.sort, s.inWork = work.Sort, isSure
		if !isSure {
			s.trust = possible
		}
	}
	if n := w.graph.goroutineOf(work); n != nil {
		add(n, true)
		return
	}
	found := false
	if work.Find != nil {
		for _, match := range work.Find(w.graph.goroutines) {
			if n := &w.graph.nodes[match.Index]; match.Sure || n.bornAfter <= work.Since+w.Timeout/6 || work.Sort == Queue {
				found = true
				add(n, match.Sure)
			}
		}
	}
	if work.Sort == Calls {
		for _, n := range w.graph.distinct {
			if n.call == work.Store && n.Stack.InCall {
				found = true
				add(n, true)
			}
		}
	}
	if !found || from != nil && work.Overloaded {
		add(&node{Goroutine: &Goroutine{ID: work.Goroutine, Stack: &Stack{Wait: work.Wait}}, work: work}, true)
	}
}

// linkFrom adds whatever can end the wait of a step.
func (w *walk) linkFrom(s *step) {
	wait, sort := s.Stack.Wait, Message
	if s.from == nil || s.inWork {
		sort = s.sort
	}
	// Any goroutine may have taken a connection, and may now be doing something else while it keeps it.
	onConnection := wait == OnConnection || w.storeEnd(s).kind == messages.FindingInside
	if wait != OnLock && wait != Running {
		w.linkStores(s, sort, onConnection)
	}
	if w.linkHolders(s, onConnection) {
		return
	}
	if wait.onGoroutine() || onConnection {
		w.linkStarted(s)
		w.linkPackages(s)
	}
	switch {
	case wait == OnLock, wait == Running:
	case onConnection && wait != OnConnection, wait == OnWorker, sort == Commands, sort == Queue && wait == Unseen:
		w.linkWork(s, sort, func(*Work) bool { return true })
	case wait != Unseen && sort != Queue:
		w.linkWork(s, sort, func(other *Work) bool { return other.Sort == Queue })
	}
	if wait == OnLock || wait.onChannel() || onConnection || sort == Queue && wait == Unseen {
		w.linkAnywhere(s)
	}
}

// linkHolders adds the goroutines that have the connections which a step waits for, and reports whether those are
// known. A holder that has exited has leaked its connection, unless it left that to a goroutine which it started.
func (w *walk) linkHolders(s *step, onConnection bool) (known bool) {
	for _, store := range slices.Sorted(maps.Keys(w.graph.holders)) {
		holders, isOwnPool := w.graph.holders[store], s.work != nil && s.work.Pool == store
		if !isOwnPool && (!onConnection || !holders.Awaited) {
			continue
		}
		known = true
		for _, id := range holders.Goroutines {
			suspects := w.graph.children[id]
			if holder := w.graph.byID[id]; holder != nil {
				suspects = []*node{holder}
			}
			for _, n := range suspects {
				if w.mayHold(s, n) {
					w.add(s, n, likely)
				}
			}
		}
	}
	return known
}

// mayHold rules out a goroutine that took a connection, and has gone back to its usual business without returning it.
func (w *walk) mayHold(s *step, n *node) bool {
	if n.Stack.Main {
		return w.mayLink(s, n)
	}
	return (n.Stack.HostCode || n.work != nil) && !n.Stack.Bystander && !w.isUsual(s, n)
}

// linkStarted adds the goroutines that a step has started.
func (w *walk) linkStarted(s *step) {
	seen := map[likeness]bool{}
	link := func(n *node, nested bool) {
		if like := n.likeness(); !seen[like] && n.work == nil && !n.Stack.Main && !w.isUsual(s, n) {
			level := trustInChild(s, n, nested)
			if !w.started[n] && w.reached[n] == min(level, s.trust) {
				delete(w.reached, n) // it was reached as a stranger, and a parent's link says more
			}
			seen[like], w.started[n] = true, true
			added := w.add(s, n, level)
			added.started, added.nested = true, nested
		}
	}
	for _, child := range w.graph.children[s.ID] {
		// If the function that started the child has returned, the child may be a helper from long before the work.
		if nested := overlap(child.starters(), s.Stack.Functions); nested || child.Stack.HostCode && w.mayLink(s, child) {
			link(child, nested)
		}
	}
	for _, function := range s.Stack.Functions {
		for _, n := range w.graph.startedFrom[function] {
			if w.graph.byID[n.Parent] == nil { // its parent is not known, or has exited
				link(n, true)
			}
		}
	}
}

// trustInChild distrusts a heartbeat. Work awaits the goroutines that it started, but it seldom waits long for
// their locks. If the lock belongs to a type, its holder is nearly always in a method of that type.
func trustInChild(parent *step, child *node, nested bool) trust {
	switch {
	case parent.Stack.Wait == OnLock && parent.Stack.inMethod() && !child.Stack.runsOwnerOf(parent.Stack):
		return possible
	case parent.Stack.Wait.Rare():
		return plausible
	case nested:
		return sure
	default:
		return likely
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
			if !w.started[n] && w.mayLink(s, n) && !w.isUsual(s, n) {
				w.add(s, n, likely)
			}
		}
	}
}

// linkAnywhere adds the host's goroutines in other packages, since locks and channels are sometimes shared.
func (w *walk) linkAnywhere(s *step) {
	if !w.firstTime(s, "") {
		return
	}
	for _, n := range w.graph.distinct {
		if w.reached[n] > 0 || !n.Stack.HostCode || !w.mayLink(s, n) {
			continue
		}
		if s.Stack.Wait == OnLock && s.Stack.inMethod() && !overlap(s.Stack.Runs, n.Stack.Runs) {
			continue // a type's own lock can only be held by code that the waiter's code calls, or is called by
		}
		if !w.isBackground(s, n) {
			w.add(s, n, plausible)
		}
	}
}

// isBackground reports whether a goroutine of another package came to its places apart from the step's wait. Every host
// has such goroutines, so linking them would turn every deadlock into a trial. Packages seldom share a lock or a
// channel, so this takes less evidence than [walk.isUsual] does.
func (w *walk) isBackground(s *step, n *node) bool {
	places, resting := n.whereabouts(w.heldUpSince(s))
	_, refused := w.errors[n.ID]
	switch {
	case s.before.usually(places) > 0, slices.ContainsFunc(resting, s.before.mostly):
		return true
	case refused, n.work != nil && w.beganAlong(n.work):
		return false
	case n.wokeAt <= w.work.Since:
		return false
	case len(resting) > 0 && w.isFed(n):
		return true
	case w.young:
		return s.before.ever(places) // a young node is still starting its loops, so one sighting must do
	case len(resting) > 0 && n.networkedAt > w.work.Since && n.succeededAt <= w.work.Since:
		return false // it may have been backing off for as long as its queue took to fill
	default:
		return s.healthy.newest(2).always(resting) // a loop that was started late, and ran while the work still moved
	}
}

// isFed reports whether an unwatched goroutine only takes what others hand it. A cause would then be among those others.
// That does not hold for a goroutine that awaits its own children, since they may be too young to be linked.
func (w *walk) isFed(n *node) bool {
	wokenByOthers := w.lately(n.wokeAt) && n.timedAt <= w.work.Since && !n.Stack.Wait.Rare()
	return n.work == nil && wokenByOthers && !slices.ContainsFunc(w.graph.children[n.ID], func(child *node) bool { return child.Stack.HostCode })
}

// linkWork adds other watched work that stands still, or whose queue is long.
func (w *walk) linkWork(s *step, sort Sort, wanted func(*Work) bool) {
	for _, other := range w.graph.pieces {
		still := w.Now-other.Since >= w.Timeout/6
		// What stopped long before the commands did is not what holds them up. But a queue takes time to fill.
		inTime := sort != Commands || other.Sort == Queue || other.Since >= w.work.Since-w.Timeout/3
		same := other.Title == w.work.Title && (other.Sort == Queue || other.Sort == Commands)
		if wanted(other) && (still && inTime || other.Overloaded) && !same && other.Sort != Commands && !other.Streaming {
			w.addWork(s, other, possible)
		}
	}
}

// heldUpSince returns a time by which the cause of a step's wait was in place, or zero if that is not known.
func (w *walk) heldUpSince(s *step) time.Duration {
	since := s.waitingSince
	if since == 0 {
		return 0
	}
	if s.from == nil {
		since = w.firstCame[s.Stack.Place] // what holds up all the goroutines of some work also holds up the first
	}
	// Two films may show a goroutine at one place for two pieces of work, and miss that it moved in between.
	return max(since, w.work.Began)
}

// mayLink rules out the goroutines that a step cannot have been waiting for.
func (w *walk) mayLink(s *step, n *node) bool {
	waitingSince := cmp.Or(w.heldUpSince(s), w.Now)
	if s.wokeAt > w.work.Began && s.Stack.Wait != OnSelect { // a select may only have timed out, as a victim's does
		waitingSince = max(waitingSince, w.graph.unbroken) // it has got through before, and may have done so again between two films
	}
	switch {
	case n.bornAfter > waitingSince, n.earliest() > waitingSince+w.Tick: // a piece's start is noticed up to a tick late
		return false // it came after the wait had begun
	case n.Stack.Place == s.Stack.Place && n.Stack.Wait == OnLock && n.wokeAt <= w.work.Since:
		return false // it waits for the same kind of holder, and thousands like it must not use the walk's steps up
	case s.from != nil && n.Stack.Place == s.Stack.Place:
		return false // it waits beside the step, so it has been judged as a link of whatever waits for the step
	case s.from != nil && n.Stack.Wait == OnSelect && n.Stack.Line == s.Stack.Line && n.wokeAt > w.work.Since:
		return false // it waits beside the step too, and wakes because it times out
	case n.Stack.Uploading && !n.Stack.runsOwnerOf(s.Stack):
		return false // a handler reads its request before it takes a lock
	case n.isClient() && w.clientsAreVictims(s):
		return false
	case n.Stack.Main:
		// A main goroutine sleeps, polls and awaits signals in every package. Only a call that hangs points to it.
		return n.Stack.Wait == OnNetwork && !w.lately(n.wokeAt)
	default:
		return true
	}
}

func (n *node) isClient() bool { return n.Stack.Wait == OnNetwork && n.Stack.HostCode && n.work == nil }

// clientsAreVictims reports whether the goroutines on the network are all waiting for this process's own requests.
// Go does not say which goroutine has made which request, so this goes by their numbers.
func (w *walk) clientsAreVictims(s *step) bool {
	if w.graph.ownCallers == 0 {
		return false
	}
	if w.victims == nil {
		all, unusual := 0, 0
		for _, n := range w.graph.distinct {
			if !n.isClient() {
				continue
			}
			all += n.alike
			if !w.isUsual(s, n) {
				unusual += n.alike
			}
		}
		w.victims = new(all <= w.graph.ownCallers || unusual == w.graph.ownCallers)
	}
	return *w.victims
}

// isUsual reports whether a goroutine does what it also did while the work still moved. Then it is not what the
// step waits for.
func (w *walk) isUsual(s *step, n *node) bool {
	history, woke := s.healthy, n.wokeAt > w.work.Since
	// Until a store has answered, a loop that only sleeps may be its driver backing off.
	staysInside := (woke || n.Stack.Wait == Sleeping) && n.networkedAt == 0 && (w.work.Store == "" || w.Finished > 0)
	// A goroutine that is further on in the very function that waits has most likely passed the same lock.
	isAhead := slices.Contains(n.Stack.Functions, s.Stack.Line.Function) && n.Stack.Line.Function != s.Stack.Line.Function
	places, resting := n.whereabouts(w.heldUpSince(s))
	if (staysInside || n.succeededAt > w.work.Since || s.cannotAwaitLockOf(n, places)) && !isAhead {
		// The goroutine cannot be a holder that has hung since the start. So censuses from before the first run count too.
		history = s.before
	}
	if n.work != nil && n.work.Sort == Message && n.work.Since <= w.work.Since {
		return false // a message that does not move is in trouble, however long it has been so
	}
	if n.work != nil && (len(history) == 0 || n.work.Began > history[len(history)-1].At || w.beganAlong(n.work)) {
		return false // the censuses counted other pieces, or caught the start of this incident
	}
	if slices.ContainsFunc(resting, history.mostly) {
		return true // it has gone back to where it idles, so it holds nothing
	}
	if woke {
		return history.usually(places) > 0
	}
	// If more goroutines are at the place than usual, any of them may be the new one.
	return history.usually(places) >= w.graph.atPlace[n.Stack.Place]
}

// cannotAwaitLockOf reports whether the machine code shows that a goroutine does not hold the lock which a step awaits.
// An interface can hide a lock from that test. So the goroutine must also have been at its places since the node
// started, and must not be in a call to a store, where a transaction may hold a lock for it.
func (s *step) cannotAwaitLockOf(n *node, places []Place) bool {
	codeClears := s.Stack.Wait == OnLock && s.Stack.Locking == LocksItself && n.Stack.Locking == NeverLocks
	return codeClears && n.call == "" && !n.Stack.InCall && (len(s.before) < 2 || s.before.afterStart().always(places))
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
		if sort == Condition && store.Dependency && !store.Failing {
			continue // its calls may fail for the very reason that the condition gives, so only its probe can tell
		}
		isDeclared := slices.Contains(declared, store.Path)
		if isDeclared && store.Failing && s.from != nil {
			w.consider(s, w.inCallTo(store))
		}
		if (isDeclared || store.Dependency || onConnection) && store.hasCallBetween(earliest, latest) {
			switch found := w.inCallTo(store); {
			case found.kind != messages.FindingInside:
				w.consider(s, found)
			case s.from == nil && isDeclared:
				w.confirmed = found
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
