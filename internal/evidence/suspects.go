package evidence

import (
	"cmp"
	"runtime/pprof"
	"slices"

	"github.com/nodehealth/nodehealth/internal/waitgraph"
)

// Suspects says which goroutines matter to some stuck work.
type Suspects struct {
	// Work lists the stuck pieces. The sentence is about the first, and follows its wait.
	Work     []waitgraph.Work
	Question waitgraph.Question
	// Inside is the start of a function's name. If Work finds no goroutine, those in that function are shown.
	Inside string
	// OrOthers shows the likeliest of all other goroutines if none of the work's is found.
	OrOthers bool
	// Origin is where the work began, which is all there is to say if none of its goroutines is found.
	Origin Trace
}

// role is what a goroutine is to the stuck work.
type role int

const (
	own     role = iota
	started      // by the work, or by a goroutine that the work started
	mate         // it runs another stuck piece of the same source
	holder       // it seems to hold the lock, or to owe the reply, that the work waits for
)

// lead is a goroutine that may explain a stall.
type lead struct {
	*waitgraph.Goroutine
	role role
	sure bool // it is known to be part of the stall
}

// account is what a capture has found of one stall.
type account struct {
	leads    []lead // the likeliest first
	nameless bool   // they are shown for want of better, and no line is named
	origin   Trace
	captured bool
}

// account finds the suspects in a graph. It may be called on nil.
func (s *Suspects) account(graph *waitgraph.Graph) account {
	if s == nil {
		return account{}
	}
	if leads := s.follow(graph); len(leads) > 0 {
		return account{leads: leads, captured: true}
	}
	a := account{origin: s.Origin, captured: true}
	switch {
	case s.Inside != "":
		a.leads = pick(graph, func(stack *waitgraph.Stack) bool { return has(stack.Frames, s.Inside) })
		for i := range a.leads { // one of them is stuck, and the others may be healthy
			a.leads[i].sure = !slices.ContainsFunc(a.leads, func(l lead) bool { return l.Stack != a.leads[i].Stack })
		}
	case s.OrOthers:
		a.leads = pick(graph, func(stack *waitgraph.Stack) bool { return stack.Wait.Rare() && len(stack.Functions) > 0 })
		if len(a.leads) == 0 {
			a.leads, a.nameless = pick(graph, func(stack *waitgraph.Stack) bool { return stack.HostCode }), true
		}
	}
	return a
}

// follow lists the goroutines of the work, and those of its chain.
func (s *Suspects) follow(graph *waitgraph.Graph) (leads []lead) {
	if len(s.Work) == 0 {
		return nil
	}
	inquiry, listed := graph.Ask(s.Question), map[uint64]bool{}
	add := func(g *waitgraph.Goroutine, as role, sure bool) {
		if !listed[g.ID] {
			listed[g.ID], leads = true, append(leads, lead{g, as, sure})
		}
	}
	work, chain := inquiry.Goroutines(s.Work[0]), inquiry.Chain(s.Work[0])
	slices.SortStableFunc(work, func(a, b waitgraph.Suspect) int { return bySuspicion(a.Goroutine, b.Goroutine) })
	// Work that only waits for the goroutines that it started says less than their lines do.
	joins := len(work) > 0 && !work[0].Stack.Locked
	for _, suspect := range chain {
		if suspect.Started && joins {
			add(suspect.Goroutine, started, suspect.Sure)
		}
	}
	for _, suspect := range work {
		add(suspect.Goroutine, own, suspect.Sure)
	}
	for _, other := range s.Work[1:] {
		for _, suspect := range inquiry.Goroutines(other) {
			add(suspect.Goroutine, mate, suspect.Sure)
		}
	}
	for _, suspect := range chain {
		if suspect.Started {
			add(suspect.Goroutine, started, suspect.Sure)
		} else {
			add(suspect.Goroutine, holder, suspect.Sure)
		}
	}
	return leads
}

func pick(graph *waitgraph.Graph, wanted func(*waitgraph.Stack) bool) (leads []lead) {
	all := graph.Goroutines()
	for i := range all {
		if wanted(all[i].Stack) {
			leads = append(leads, lead{Goroutine: &all[i]})
		}
	}
	slices.SortStableFunc(leads, func(a, b lead) int {
		// An idle loop is shallow, and work is deep.
		return cmp.Or(bySuspicion(a.Goroutine, b.Goroutine), len(b.Stack.Functions)-len(a.Stack.Functions))
	})
	return leads
}

// bySuspicion puts first the goroutines that wait as healthy ones seldom do.
func bySuspicion(a, b *waitgraph.Goroutine) int {
	rank := func(g *waitgraph.Goroutine) int {
		switch {
		case g.Woke:
			return 3
		case g.Stack.Locked:
			return 0
		case g.Stack.Wait.Rare():
			return 1
		default:
			return 2
		}
	}
	return rank(a) - rank(b)
}

// needsLineage reports whether a traceback could add to the account: by finding the work, by showing what the work
// has started, or by proving that nothing can wake it.
func (a account) needsLineage() bool {
	i := slices.IndexFunc(a.leads, func(l lead) bool { return l.role == own })
	if !a.captured || i < 0 || slices.ContainsFunc(a.leads, func(l lead) bool { return l.role == own && !l.sure }) {
		return a.captured
	}
	wait := a.leads[i].Stack.Wait
	return wait > waitgraph.OnLock && wait <= waitgraph.OnSelect || wait == waitgraph.OnLock && pprof.Lookup("goroutineleak") != nil
}
