package waitgraph

import (
	"cmp"
	"slices"
	"time"
)

// maxVisits bounds the places that are remembered of one goroutine.
const maxVisits = 16

// Graph is the goroutines and the watched work of one node at one time. It never changes once it is built.
type Graph struct {
	// Began and At are the start and the end of its film. What a goroutine did in the film is dated at the start,
	// so that it is never taken for later than it was.
	Began, At time.Duration
	Err       error // why the goroutines could not be read

	goroutines []Goroutine
	nodes      []node // of those goroutines, in the same order
	byID       map[uint64]*node
	byName     map[string]*node
	children   map[uint64][]*node
	atPlace    map[Place]int
	ownCallers int
	holders    map[string]Holders
	gapAt      time.Duration
	unbroken   time.Duration // the films have followed each other without a break since then
	turns      map[Place]turn

	// These lists have one goroutine for each set that is alike, which keeps a walk short in a large process.
	distinct    []*node
	byPackage   map[string][]*node
	startedFrom map[string][]*node // by the function that has their go statement, or their closure

	pieces     []*Work                 // one for each set that is alike
	firstBegan map[Place]time.Duration // when the oldest of the pieces that are at each place began

	awaits  map[uint64][]*Await // by goroutine
	byActor map[*Actor]*Work
}

// node is a goroutine, with what is remembered of it from earlier films.
type node struct {
	*Goroutine
	work  *Work  // that it runs, if that is watched
	alike int    // how many goroutines it stands for in the lists of the graph
	call  string // the path of the store that it is calling, if that is known

	firstSeen    time.Duration
	bornAfter    time.Duration
	waitingSince time.Duration // it came to its present wait no later than this
	visits       []visit

	activity
}

// activity holds the starts of the latest films in which a goroutine did each thing.
type activity struct {
	wokeAt, timedAt, networkedAt, connectedAt, succeededAt time.Duration
	usefulAt                                               time.Duration // it did anything more than wake from a timer
}

// visit is the latest film in which a goroutine woke, and was at a place.
type visit struct {
	place Place
	at    time.Duration
	rests bool // it waits there for a timer or for another goroutine
}

// turn records that a goroutine got through a wait in which it had stayed for a whole film.
type turn struct{ at, waitedSince time.Duration }

// Facts are what the runtime knows without a film.
type Facts struct {
	Work       []Work
	Calls      map[uint64]string  // the path of the store that each goroutine is calling
	OwnCallers int                // the requests under way that the process has made to itself
	Holders    map[string]Holders // by the name of the store, if its backend knows them
	Refused    map[uint64]bool    // the goroutines that a store has lately refused
	Awaits     []Await
}

// Next returns the graph of a film. The receiver is the graph of the film before, or nil.
func (g *Graph) Next(began, now time.Duration, film Film, facts Facts) *Graph {
	if g == nil || g.Err != nil {
		g = &Graph{}
	}
	next := &Graph{
		Began: began, At: now, ownCallers: facts.OwnCallers, holders: facts.Holders, Err: film.Err, gapAt: g.gapAt, goroutines: make([]Goroutine, 0, len(film.Goroutines)), nodes: make([]node, 0, len(film.Goroutines)),
		byID: make(map[uint64]*node, len(film.Goroutines)), byName: map[string]*node{}, children: map[uint64][]*node{}, atPlace: map[Place]int{},
		turns: map[Place]turn{}, byPackage: map[string][]*node{}, startedFrom: map[string][]*node{},
	}
	next.unbroken = began
	switch {
	case film.Gap:
		next.gapAt = began
	case g.At >= began:
		next.unbroken = g.unbroken
	}
	for _, goroutine := range film.Goroutines {
		next.add(goroutine, g, facts.Calls[goroutine.ID])
	}
	next.noteTurns(g)
	next.addWork(facts.Work)
	next.addAwaits(facts)
	next.index(facts.Refused)
	return next
}

func (g *Graph) add(goroutine Goroutine, earlier *Graph, call string) {
	n := node{firstSeen: g.At}
	before := earlier.byID[goroutine.ID]
	// If no time has passed since the earlier film, a goroutine that is not in that film began in this one.
	goroutine.Born = goroutine.Born || before == nil && earlier.At > 0 && earlier.At >= g.Began
	switch {
	case before != nil:
		n = *before
	case goroutine.Born:
		n.bornAfter = g.Began + 1
	case earlier.At > 0: // the first film cannot tell how old a goroutine is
		n.bornAfter = earlier.At + 1
	}
	if goroutine.Stack == nil {
		goroutine.Stack = &Stack{Wait: Running}
		if before != nil {
			goroutine.Stack = before.Stack
		}
	}
	stayed := before != nil && before.Stack.Place == goroutine.Stack.Place
	switch {
	case goroutine.Woke:
		n.wokeAt = g.Began
	case before != nil && !stayed && before.Stack.Wait != Running:
		n.wokeAt = earlier.At // it has got through a wait between the films
	}
	switch {
	case goroutine.Woke || goroutine.Born:
		n.waitingSince = g.At
	case !stayed:
		n.waitingSince = g.Began
	}
	n.remember(g.Began, &goroutine)

	g.goroutines = append(g.goroutines, goroutine)
	n.Goroutine, n.work, n.call = &g.goroutines[len(g.goroutines)-1], nil, call
	g.nodes = append(g.nodes, n)
	added := &g.nodes[len(g.nodes)-1]
	g.byID[n.ID] = added
	g.atPlace[n.Stack.Place]++
	if n.Name != "" {
		g.byName[n.Name] = added
	}
	if n.Parent != 0 && !n.Stack.Bystander {
		g.children[n.Parent] = append(g.children[n.Parent], added)
	}
}

func (n *node) remember(now time.Duration, goroutine *Goroutine) {
	if goroutine.Networked || goroutine.Stack.Wait == OnNetwork {
		n.networkedAt = now
	}
	if goroutine.Timed || goroutine.Stack.Wait == Sleeping {
		n.timedAt = now
	}
	if goroutine.Connected {
		n.connectedAt = now
	}
	if goroutine.Succeeded {
		n.succeededAt = now
	}
	if goroutine.Networked || goroutine.Succeeded || goroutine.Exchanged || goroutine.Stack.Wait == Running || goroutine.Stack.Wait.outward() {
		n.usefulAt = now
	}
	if !goroutine.Woke {
		return
	}
	n.visits = slices.Clone(n.visits)
	n.visit(visit{place: goroutine.Stack.Busy, at: now})
	for _, stack := range append(slices.Clip(goroutine.Visited), goroutine.Stack) {
		n.visit(visit{stack.Place, now, stack.Wait == Sleeping || stack.Wait.onGoroutine()})
	}
}

func (n *node) visit(latest visit) {
	n.visits = slices.DeleteFunc(n.visits, func(v visit) bool { return v.place == latest.place })
	if len(n.visits) == maxVisits {
		n.visits = slices.Delete(n.visits, 0, 1)
	}
	n.visits = append(n.visits, latest)
}

// whereabouts lists the places at which the goroutine has been since a time. resting lists those of them that it
// has come back to, and at which it waits within the process.
func (n *node) whereabouts(since time.Duration) (all, resting []Place) {
	all = []Place{n.Stack.Place}
	if n.Stack.Wait == Sleeping {
		resting = []Place{n.Stack.Place}
	}
	for _, v := range n.visits {
		if v.at < since {
			continue
		}
		if v.place != n.Stack.Place {
			all = append(all, v.place)
		}
		if v.rests {
			resting = append(resting, v.place)
		}
	}
	return all, resting
}

// noteTurns finds the queues that have moved. Go serves the goroutines that wait on one lock or channel in order.
// A short wait does not count, because it is more likely a wait at the same line for another lock.
func (g *Graph) noteTurns(earlier *Graph) {
	for place, last := range earlier.turns {
		if g.atPlace[place] > 0 {
			g.turns[place] = last
		}
	}
	for i := range earlier.nodes {
		before := &earlier.nodes[i]
		if wait := before.Stack.Wait; before.Woke || before.Born || !wait.Rare() && wait != OnReceive {
			continue // a select or a pool also lets its waiters go when they time out
		}
		if now := g.byID[before.ID]; now != nil && now.waitingSince == before.waitingSince {
			continue
		}
		if last := g.turns[before.Stack.Place]; last.at < earlier.At || before.waitingSince < last.waitedSince {
			g.turns[before.Stack.Place] = turn{earlier.At, before.waitingSince}
		}
	}
}

func (g *Graph) addWork(all []Work) {
	type likeness struct {
		title string
		since time.Duration
		wait  Wait
		stack *Stack
		call  string
	}
	seen := map[likeness]bool{}
	g.firstBegan = map[Place]time.Duration{}
	for i := range all {
		work := &all[i]
		like := likeness{title: work.Title, since: work.Since, wait: work.Wait}
		if n := g.goroutineOf(work); n != nil {
			n.work, like.stack, like.call = work, n.Stack, n.call
			g.firstBegan[n.Stack.Place] = min(work.Began, cmp.Or(g.firstBegan[n.Stack.Place], work.Began))
		}
		if !seen[like] {
			seen[like] = true
			g.pieces = append(g.pieces, work)
		}
	}
}

// goroutineOf returns the one goroutine that is known to run the work, or nil.
func (g *Graph) goroutineOf(work *Work) *node {
	if n := g.byID[work.Goroutine]; n != nil {
		return n
	}
	return g.byName[work.Name]
}

// likeness is equal for goroutines that every rule treats alike, apart from their ages.
type likeness struct {
	activity
	stack                *Stack
	title, call, creator string
	parent               uint64
	refused              bool
}

func (n *node) likeness() likeness {
	like := likeness{activity: n.activity, stack: n.Stack, call: n.call, creator: n.Creator.Function}
	if n.work != nil {
		like.title = n.work.Title
	}
	return like
}

// earliest is the earliest time at which the goroutine can have begun what it is doing.
func (n *node) earliest() time.Duration {
	if n.work != nil {
		return n.work.Began
	}
	return n.bornAfter
}

// index keeps the oldest goroutine of each set that is alike, because only an old one can hold older work up.
func (g *Graph) index(refused map[uint64]bool) {
	positions := map[likeness]int{}
	for i := range g.nodes {
		n := &g.nodes[i]
		if n.Stack.Bystander {
			continue
		}
		like := n.likeness()
		like.refused = refused[n.ID]
		position, seen := positions[like]
		if !seen {
			position, positions[like], n.alike = len(g.distinct), len(g.distinct), 0
			g.distinct = append(g.distinct, n)
		}
		if standing := g.distinct[position]; n.earliest() < standing.earliest() {
			n.alike, g.distinct[position] = standing.alike, n
		}
		g.distinct[position].alike++
	}
	for _, n := range g.distinct {
		for _, name := range n.Stack.Runs {
			g.byPackage[name] = append(g.byPackage[name], n)
		}
		for _, function := range n.starters() {
			g.startedFrom[function] = append(g.startedFrom[function], n)
		}
	}
}

// starters lists the functions that may have started the goroutine: the one with its go statement, and those in
// which the function that it runs is written. A library such as errgroup may stand between the two.
func (n *node) starters() (functions []string) {
	if all := n.Stack.Functions; len(all) > 0 && n.work == nil {
		outermost := len(all) - 1
		functions = enclosing(all[outermost])
		for i := outermost - 1; i >= 0; i-- {
			if packageOf(all[i]) != packageOf(all[outermost]) {
				functions = append(functions, enclosing(all[i])...)
				break
			}
		}
	}
	if n.Creator.Function != "" && !slices.Contains(functions, n.Creator.Function) {
		functions = append(functions, n.Creator.Function)
	}
	return functions
}

// Goroutines lists every goroutine. The caller must not change the list.
func (g *Graph) Goroutines() []Goroutine { return g.goroutines }

// OnLock reports whether the work's goroutine waits on a mutex, and whether it has stayed there for the whole film.
func (g *Graph) OnLock(work Work) (locked, throughout bool) {
	n := g.goroutineOf(&work)
	return n != nil && n.Stack.Locked, n != nil && n.Stack.Locked && n.wokeAt < g.Began
}
