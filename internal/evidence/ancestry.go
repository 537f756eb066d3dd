package evidence

import (
	"cmp"
	"runtime"
	"slices"
	"strings"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

// idBatch is how many ids the Go runtime gives each processor at a time. So they are only roughly in order, and a
// processor that has been idle gives out old ones.
const idBatch = 16

// idGap says how far in time a goroutine or its parent seems to have been started from another.
func idGap(g group, other uint64) uint64 {
	gap := func(id uint64) uint64 {
		if id < other {
			return 4 * (other - id) // what the other started is younger, but for the batches
		}
		return id - other
	}
	return min(gap(g.id), gap(g.parent))
}

func bornNear(g group, other uint64) bool {
	return idGap(g, other) <= 4*idBatch*uint64(runtime.GOMAXPROCS(0))
}

// likeliestOrphans guesses which descend from some work, by their parents: those that were started soon after it,
// those that its own code started, and those that wait as healthy goroutines seldom do.
func likeliestOrphans(orphans []group, work lead) (byParent [][]group) {
	alike, ofItsCode := map[uint64]int{}, map[uint64]bool{}
	for _, g := range orphans {
		alike[hashOf(g.frames)]++
		ofItsCode[g.id] = startedWithin(work.frames[:work.work], g)
	}
	orphans = slices.DeleteFunc(orphans, func(g group) bool {
		return !ofItsCode[g.id] && (alike[hashOf(g.frames)] > few || !bornNear(g, work.id) && !waitOf(g).rare())
	})
	slices.SortFunc(orphans, func(a, b group) int {
		return cmp.Or(rules.TrueFirst(bornNear(a, work.id), bornNear(b, work.id)), rules.TrueFirst(ofItsCode[a.id], ofItsCode[b.id]),
			cmp.Compare(idGap(a, work.id), idGap(b, work.id)))
	})
	for _, g := range orphans {
		if i := slices.IndexFunc(byParent, func(siblings []group) bool { return siblings[0].parent == g.parent }); i >= 0 {
			byParent[i] = append(byParent[i], g)
		} else if len(byParent) < few {
			byParent = append(byParent, []group{g})
		}
	}
	return byParent
}

// outermostCall is the first function that a goroutine has run, but for Go's own and those that only start others.
func outermostCall(g group) messages.Frame {
	for _, f := range slices.Backward(g.frames) {
		if MainModule().author(f) != byGo && !inAny(f.Function, groups) {
			return f
		}
	}
	return messages.Frame{}
}

func isClosureOf(function string, outer messages.Frame) bool {
	rest, ok := strings.CutPrefix(function, outer.Function)
	return ok && strings.HasPrefix(rest, ".func") || ok && len(rest) > 1 && rest[0] == '.' && '0' <= rest[1] && rest[1] <= '9'
}

// startedIn reports whether one of some functions has the go statement of a goroutine, or the closure that it runs.
func startedIn(frames []messages.Frame, g group) bool {
	runs := outermostCall(g).Function
	return slices.ContainsFunc(frames, func(f messages.Frame) bool {
		return (g.creator.Function == f.Function || isClosureOf(runs, f)) && isForeign(f)
	})
}

// startedWithin reports whether a closure of one of some functions has the go statement.
func startedWithin(frames []messages.Frame, g group) bool {
	return slices.ContainsFunc(frames, func(f messages.Frame) bool { return isClosureOf(g.creator.Function, f) && isForeign(f) })
}

// startedBefore reports whether the function in which some work began had started a goroutine above that line.
func startedBefore(began messages.Frame, g group) bool {
	if g.creator.Function == began.Function {
		return g.creator.Line < began.Line
	}
	runs := outermostCall(g)
	return began.Function != "" && isClosureOf(runs.Function, began) && runs.Line < began.Line
}
