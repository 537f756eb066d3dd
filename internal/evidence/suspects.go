package evidence

import (
	"cmp"
	"fmt"
	"runtime/pprof"
	"slices"
	"strings"
	"time"

	"github.com/nodehealth/nodehealth/internal/waitgraph"
	"github.com/nodehealth/nodehealth/messages"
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

const (
	maxStacks = 8
	maxFrames = 48
	// maxLines bounds the lines that a sentence names for each role.
	maxLines = 3
)

// write adds to evidence, whose summary is its subject so far, where the work is stuck.
func (a account) write(e *messages.Evidence) {
	named := a.named()
	e.Stacks = a.stacks()
	if len(named) > 0 {
		e.Summary, e.Line, e.Sure = e.Summary+", "+sentence(named), new(named[0].Stack.Line), named[0].sure
	}
	if place := a.origin.Place(); place != "" {
		e.Summary += "; no goroutine is in the work, which last began at " + place
	}
}

func (a account) stacks() []messages.Stack {
	stacks, positions := []messages.Stack{}, map[*waitgraph.Stack]int{}
	for _, l := range a.leads {
		if i, listed := positions[l.Stack]; listed {
			stacks[i].Goroutines++
		} else if len(stacks) < maxStacks {
			positions[l.Stack] = len(stacks)
			frames := slices.Clone(l.Stack.Frames[:min(len(l.Stack.Frames), maxFrames)])
			stacks = append(stacks, messages.Stack{Goroutines: 1, Waiting: waitingOn(l.Stack), Leaked: l.Leaked, Frames: frames})
		}
	}
	return stacks
}

// waitWords are for the waits that are better named by their cause than by the way in which Go has parked the goroutine.
var waitWords = map[waitgraph.Wait]string{waitgraph.OnNetwork: "the network", waitgraph.OnReply: "a reply"}

func waitingOn(s *waitgraph.Stack) string { return cmp.Or(waitWords[s.Wait], s.On) }

// namedLine is a line of the sentence, with the number of goroutines at it.
type namedLine struct {
	lead
	count int
}

// named lists the lines that the sentence names. The first is the one to open.
func (a account) named() (named []namedLine) {
	if a.nameless {
		return nil
	}
	lines := map[role]int{}
	for _, l := range a.leads {
		i := slices.IndexFunc(named, func(n namedLine) bool { return n.Stack.Line == l.Stack.Line })
		switch {
		case l.Stack.Line.File == "":
		case i >= 0:
			if named[i].sure == l.sure {
				named[i].count++
			}
		case lines[l.role] < maxLines && (l.role != own || l.sure || lines[own] == 0 || l.Stack.Wait.Rare()):
			named = append(named, namedLine{l, 1})
			lines[l.role]++
		}
	}
	return named
}

// sentence says "probably" of each line that is not sure.
func sentence(named []namedLine) string {
	of := func(r role) []namedLine {
		return slices.DeleteFunc(slices.Clone(named), func(l namedLine) bool { return l.role != r })
	}
	work, kin := of(own), of(started)
	said := listed(work, "waiting on")
	if len(kin) > 0 {
		whose := listed(kin, "waiting on") + ", in goroutines that it started"
		if len(kin) == 1 && kin[0].count == 1 {
			whose = listed(kin, "waiting on") + ", in a goroutine that it started"
		}
		switch {
		case len(work) == 0:
			said = whose
		case named[0].role == started:
			said = whose + "; it waits " + listed(work, "on")
		default:
			said += ", and " + whose
		}
	}
	if mates := of(mate); len(mates) > 0 {
		said += "; others of its kind are stuck " + listed(mates, "waiting on")
	}
	if holders := of(holder); len(holders) > 0 {
		// A lock has a holder, and a goroutine that is stuck on one is suspect. Any other guess may be a caller that waits too.
		tie := "; what holds it up is "
		if !holders[0].sure && !holders[0].Stack.Wait.Rare() && !slices.ContainsFunc(slices.Concat(work, kin), func(l namedLine) bool { return l.Stack.Locked }) {
			tie = "; a related goroutine, which may only be a caller, is "
		}
		said += tie + listed(holders, "waiting on")
	}
	return strings.TrimPrefix(said, "; ")
}

func listed(lines []namedLine, waiting string) string {
	places := make([]string, len(lines))
	for i, l := range lines {
		said := "at " + waitgraph.FileAndLine(l.Stack.Line)
		if !l.sure {
			said = "probably " + said
		}
		if on := waitingOn(l.Stack); on != "" {
			said += ", " + waiting + " " + on
		}
		if l.Leaked {
			said += " for good"
		}
		if l.count > 1 {
			said += fmt.Sprintf(" (%d goroutines)", l.count)
		}
		places[i] = said
	}
	return strings.Join(places, ", and ")
}

// Age writes a length of time as a person would say it: "3m", "1m30s", "4.5s", "200ms".
func Age(d time.Duration) string {
	switch {
	case d >= 10*time.Second:
		d = d.Round(time.Second)
	case d >= time.Second:
		d = d.Round(100 * time.Millisecond)
	default:
		d = d.Round(time.Millisecond)
	}
	said := d.String()
	if strings.HasSuffix(said, "m0s") {
		return strings.TrimSuffix(said, "0s")
	}
	return said
}
