package evidence

import (
	"cmp"
	"slices"
	"strings"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

// lockHolder looks beyond the work for the other half of a deadlock. Go does not record who holds a lock, so this is
// a guess: a goroutine that is stuck on something else, near the same data or code.
func (t trail) lockHolder(sc *scene, leads, around []lead) []lead {
	i := slices.IndexFunc(leads, func(l lead) bool { return l.kind == rules.OnLock && l.lasting && l.role <= started })
	if i < 0 {
		return nil
	}
	waiter := leads[i]
	// A goroutine behind the same lock is another victim.
	mayHold := func(l lead) bool {
		return l.lasting && l.wait.rare() && l.line != waiter.line && (l.lock == 0 || l.lock != waiter.lock) && (l.leaked || !waiter.leaked)
	}
	if slices.ContainsFunc(leads, func(l lead) bool { return (l.sure || l.telling) && mayHold(l) }) {
		return nil
	}
	neighbours := map[uint64]bool{}
	for _, l := range around {
		neighbours[l.identity()] = true
	}
	var candidates leadList
	for _, g := range sc.groups {
		// Watched work that is not this runtime's, or that moves, is none of its business.
		if waitOf(g).rare() && (neighbours[g.identity()] || !t.isWatched(sc, g)) {
			if l := sc.lead(g, holder, false); mayHold(l) && isForeign(l.line) {
				candidates = append(candidates, l)
			}
		}
	}
	candidates = candidates.except(leads)
	atLine := countByLine(candidates)
	for i, l := range candidates {
		candidates[i].weight = nearness(waiter, l, atLine[l.line] == 1, neighbours[l.identity()])
	}
	if candidates = slices.DeleteFunc(candidates, func(l lead) bool { return l.weight == 0 }); len(candidates) == 0 {
		return nil
	}
	return []lead{slices.MaxFunc(candidates, func(a, b lead) int {
		return cmp.Or(a.weight-b.weight, cmp.Compare(distance(b.lock, waiter.lock), distance(a.lock, waiter.lock)),
			distance(b.line.Line, waiter.line.Line)-distance(a.line.Line, waiter.line.Line))
	})}
}

// sameObject is how far apart two locks may lie, in bytes, and seem to be declared together.
const sameObject = 256

// nearness is zero for a goroutine that nothing connects with the waiter. The holder of a lock is alone at its line,
// since the others are behind that lock.
func nearness(waiter, other lead, alone, isStuckWork bool) int {
	switch {
	case waiter.object != 0 && slices.Contains(other.arguments, waiter.object), other.object != 0 && slices.Contains(waiter.arguments, other.object):
		return 4
	case !alone:
		return 0
	case owner(waiter.line) == owner(other.line):
		return 3
	case isStuckWork && other.kind == rules.OnLock:
		return 2
	case waiter.line.File == other.line.File && waiter.lock != 0 && distance(waiter.lock, other.lock) <= sameObject:
		return 1
	default:
		return 0
	}
}

// owner is the type of which a frame is a method, or else the function that it is or is a closure of.
func owner(f messages.Frame) string {
	name := strings.LastIndexByte(f.Function, '/') + 1
	parts := strings.SplitN(f.Function[name:], ".", 3)
	return f.Function[:name] + strings.Join(parts[:min(len(parts), 2)], ".")
}

func distance[N int | uintptr](a, b N) N { return max(a, b) - min(a, b) }

// isWatched reports whether a goroutine is in a piece of watched work, or descends from one that is.
func (t trail) isWatched(sc *scene, g group) bool {
	for alive := true; alive; g, alive = sc.byID()[g.parent] {
		if g.source != "" || t.observer.entry(g) >= 0 {
			return true
		}
	}
	return false
}
