package evidence

import (
	"slices"
	"strings"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

// Suspects picks out the goroutines that matter to a stall.
type Suspects struct {
	pick func(*scene) []lead
	// follow, if set, adds the goroutines that those may be waiting for.
	follow func(sc *scene, own []lead) []lead
	origin Trace // where the work began, which is all there is to say if none is picked

	doubtful bool // none of them need be part of the stall
	nameless bool // they are shown for want of better, and no line is named
}

// Suspects picks the goroutines of some work, and follows their waits.
func (o Observer) Suspects(work Work) Suspects {
	t := trail{observer: o, work: work}
	return Suspects{follow: t.follow, pick: func(sc *scene) []lead { return t.locate(sc, work, own) }}
}

// Perhaps picks the same goroutines as a lead only: the stall may lie elsewhere.
func (s Suspects) Perhaps() Suspects {
	s.doubtful = true
	return s
}

// Inside picks the goroutines that are in a function whose name starts with prefix. One of them is stuck, and
// the others may be healthy.
func Inside(prefix string) Suspects {
	return Suspects{pick: func(sc *scene) []lead {
		var picked []group
		for _, g := range sc.groups {
			if g.work = indexOf(g.frames, prefix); g.work >= 0 {
				picked = append(picked, g)
			}
		}
		return sc.leads(picked, own, oneStack(picked))
	}}
}

// Blocked picks the goroutines that wait, in code that is not Go's or this library's, in a way that healthy ones
// seldom do for long.
func Blocked() Suspects {
	return Suspects{doubtful: true, pick: func(sc *scene) []lead {
		return sc.leads(slices.DeleteFunc(slices.Clone(sc.groups), func(g group) bool {
			return !waitOf(g).rare() || !slices.ContainsFunc(g.frames, isForeign)
		}), own, false)
	}}
}

// HostCode picks every goroutine that is in the host's own code, for a stall that points to none of them.
func HostCode() Suspects {
	return Suspects{nameless: true, pick: func(sc *scene) (leads []lead) {
		for _, g := range sc.groups {
			if l := sc.lead(g, own, false); hostDepth(g.frames) > 0 {
				l.weight = hostDepth(g.frames) // an idle loop is shallow, and work is deep
				leads = append(leads, l)
			}
		}
		return leads
	}}
}

// trail follows the waits of one work.
type trail struct {
	observer Observer
	work     Work
}

func (t trail) locate(sc *scene, work Work, as role) (leads []lead) {
	for _, found := range t.observer.locate(sc.snapshot, work) {
		for _, l := range sc.leads(found.own, as, !sc.bare && !found.rough || oneStack(found.own)) {
			if len(found.pieces) > 0 {
				l.begunAs(work.Pieces[found.pieces[0]], work.Source)
			}
			leads = append(leads, l)
		}
	}
	return leads
}

// follow goes as far as Go lets it, which says who started a goroutine and never who will wake it.
func (t trail) follow(sc *scene, roots []lead) []lead {
	mates := t.work
	mates.Pieces, mates.Crew = t.work.Mates, nil
	leads := slices.Concat(roots, leadList(t.locate(sc, mates, mate)).except(roots))
	leads = append(leads, t.kin(sc, roots).except(leads)...)

	var around []lead
	for _, work := range t.work.Around {
		around = append(around, t.locate(sc, work, holder)...)
	}
	if slices.ContainsFunc(roots, func(l lead) bool { return l.kind == rules.OnReply || t.work.Delegates && l.awaits() }) {
		for _, l := range leadList(around).except(leads) {
			l.sure = false // it is stuck, and need not be what the work waits for
			leads = append(leads, l)
		}
	}
	return append(leads, t.lockHolder(sc, leads, around)...)
}

// like picks the goroutines that are doing the same job as the one that left a trace: those that share the
// most of its outermost calls. A trace from one worker of a pool finds them all.
func like(model []messages.Frame, all []group) (picked []group) {
	// Goroutines that share only Go's or this library's functions, such as WaitGroup.Go, have nothing in common.
	most := 1 + slices.IndexFunc(reversed(model), isForeign)
	if most == 0 {
		return nil
	}
	for _, g := range all {
		shared := sharedCalls(model, g.frames)
		if shared > most {
			most, picked = shared, nil
		}
		if shared == most {
			g.work = len(g.frames) - shared + 1
			picked = append(picked, g)
		}
	}
	return picked
}

// isForeign reports whether a frame is the host's or a dependency's.
func isForeign(f messages.Frame) bool { return MainModule().author(f) >= byDependency }

func hostDepth(frames []messages.Frame) (depth int) {
	for _, f := range frames {
		if MainModule().author(f) == byHost {
			depth++
		}
	}
	return depth
}

func indexOf(frames []messages.Frame, prefix string) int {
	return slices.IndexFunc(frames, func(f messages.Frame) bool { return strings.HasPrefix(f.Function, prefix) })
}

func reversed(frames []messages.Frame) []messages.Frame {
	frames = slices.Clone(frames)
	slices.Reverse(frames)
	return frames
}

// sharedCalls counts the outermost functions that two stacks have in common.
func sharedCalls(a, b []messages.Frame) int {
	n := 0
	for n < min(len(a), len(b)) && a[len(a)-1-n].Function == b[len(b)-1-n].Function {
		n++
	}
	return n
}
