package evidence

import (
	"slices"
	"strings"

	"github.com/nodehealth/nodehealth/messages"
)

// Suspects picks out the goroutines that matter to a stall.
type Suspects struct {
	pick func(*snapshot) []group
	// certainty says whether the first one picked is known to be part of the stall.
	certainty certainty
}

type certainty int

const (
	noLead      certainty = iota // they are shown for want of better, and no line is named
	guess                        // none of them need be part of it
	amongOthers                  // one is, and the others may be healthy
	certain
)

// Inside picks the goroutines that are in a function whose name starts with prefix.
func Inside(prefix string) Suspects {
	return Suspects{certainty: amongOthers, pick: func(s *snapshot) []group {
		var picked []group
		for _, g := range s.groups {
			if g.work = indexOf(g.frames, prefix); g.work >= 0 {
				picked = append(picked, g)
			}
		}
		return picked
	}}
}

// Suspects picks the goroutines of some work.
func (o Observer) Suspects(work Work) Suspects {
	sure := certain
	if work.Crew == nil && (len(work.Pieces) > 1 || Crowded() && len(work.Pieces) == 1 && work.Pieces[0].Label == "") {
		sure = amongOthers
	}
	return Suspects{certainty: sure, pick: func(s *snapshot) (picked []group) {
		for _, found := range o.locate(s, work) {
			picked = append(picked, found.own...)
		}
		return picked
	}}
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

// Blocked picks the goroutines that wait, in code that is not Go's or this library's, in a way that healthy ones
// seldom do for long.
func Blocked() Suspects {
	return Suspects{certainty: guess, pick: func(s *snapshot) []group {
		return slices.DeleteFunc(slices.Clone(s.groups), func(g group) bool {
			line, _ := MainModule().Line(g.frames)
			return waitOf(g).suspicion < rareSuspicion || MainModule().author(line) < byDependency
		})
	}}
}

// HostCode picks every goroutine that is in the host's own code, for a stall that points to none of them.
func HostCode() Suspects {
	return Suspects{certainty: noLead, pick: func(s *snapshot) []group {
		return slices.DeleteFunc(slices.Clone(s.groups), func(g group) bool { return hostDepth(g.frames) == 0 })
	}}
}

func hostDepth(frames []messages.Frame) (depth int) {
	for _, f := range frames {
		if MainModule().author(f) == byHost {
			depth++
		}
	}
	return depth
}

// Perhaps picks the same goroutines as a lead only: the stall may lie elsewhere.
func (s Suspects) Perhaps() Suspects { return Suspects{pick: s.pick, certainty: guess} }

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
