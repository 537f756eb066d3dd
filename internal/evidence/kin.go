package evidence

import (
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

// tie is how a goroutine is known to descend from the work. Its value is its weight.
type tie int

const (
	byBirth   tie = iota // its parent has exited, and was started at about the same moment as the work
	byLabel              // which the goroutines of an actor's earlier messages have too
	byDescent            // through parents that are all alive, or a label that no other piece has had
)

// What else speaks for a descendant being what the work waits for, or against.
const (
	weightLeaked = 4  // the collector has proved that it never wakes
	weightNested = 3  // a function that has not returned started it
	weightRare   = 3  // it waits as healthy goroutines seldom do
	weightFew    = 2  // idle workers come in crowds
	weightMiddle = -4 // it waits for goroutines of its own, which say more
	weightRival  = -1 // for each likelier parent, if its descent is only guessed

	few = 3
)

// relative is a descendant.
type relative struct {
	lead
	tie    tie
	rivals int // how many other parents of orphans are likelier to descend from the work than its own
	root   *lead
	nested bool // a function on the stack of the work, or of a nested relative, started it
	joined bool // that is the very function in which its parent waits
	middle bool
}

// kin finds the descendants of some of the work's goroutines, and weighs them.
func (t trail) kin(sc *scene, roots []lead) (leads leadList) {
	var family []relative
	seen := map[uint64]bool{}
	for _, root := range roots {
		seen[root.identity()] = true
	}
	for i := range roots {
		// Work on the network says itself where it waits. Pieces at one line have kin that are alike.
		root := &roots[i]
		if alike := func(l lead) bool { return l.line == root.line }; root.piece.Alone || root.kind.Outward() || countFunc(roots[:i], alike) >= maxAlike {
			continue
		}
		if sc.traced {
			family = append(family, t.descendants(sc, root, seen)...)
		} else {
			family = append(family, t.labelledKin(sc, root, seen)...)
		}
	}
	family = slices.DeleteFunc(family, func(r relative) bool { return !sc.existed[r.id] || !t.mayBeAwaited(r) })
	atLine := map[messages.Frame]int{}
	for _, r := range family {
		atLine[r.line] += r.count
	}
	var guessed leadList
	for _, r := range family {
		if isFew := atLine[r.line] <= few; r.tie > byBirth || r.nested {
			leads = append(leads, t.weigh(r, isFew))
		} else if isFew && r.root.awaits() {
			guessed = append(guessed, t.weigh(r, isFew))
		}
	}
	if slices.ContainsFunc(leads, func(l lead) bool { return l.sure || l.wait.rare() && l.first }) {
		return leads // which explain enough
	}
	return append(leads, guessed...)
}

// maxAlike bounds the pieces at one line whose descendants are looked for.
const maxAlike = 8

func countFunc(leads []lead, matches func(lead) bool) (n int) {
	for _, l := range leads {
		if matches(l) {
			n++
		}
	}
	return n
}

func (t trail) mayBeAwaited(r relative) bool {
	older := r.waited > t.work.Still+time.Minute || t.work.Senior && !r.nested || startedBefore(r.root.began, r.group)
	switch {
	case !slices.ContainsFunc(r.frames, isForeign), !isWork(r.group) && (r.kind.Outward() || hostDepth(r.frames) > 0):
		return false // it keeps a library's connection, or is this library's own
	case r.root.leaked && !r.leaked:
		return false // whoever could wake a goroutine that has leaked has leaked too
	case !r.lasting:
		return r.nested && !older && r.kind < rules.OnChannel // it may be spinning or polling
	case older && r.tie == byBirth:
		return false
	case older, !r.root.awaits() && !r.nested:
		return r.wait.rare()
	default:
		return true
	}
}

func (t trail) weigh(r relative, isFew bool) lead {
	l, nested := r.lead, r.nested && !startedBefore(r.root.began, r.group)
	l.weight = int(r.tie) + r.rivals*weightRival
	for _, fact := range []struct {
		holds  bool
		weight int
	}{{r.leaked, weightLeaked}, {nested, weightNested}, {r.wait.rare(), weightRare}, {isFew, weightFew}, {r.middle, weightMiddle}} {
		if fact.holds {
			l.weight += fact.weight
		}
	}
	// One that is parked like an idle helper may be just that, unless a wait group counts it.
	counted := r.root.wait.state == waitGroupState && inAny(r.frames[len(r.frames)-1].Function, groups)
	beside := r.joined || owner(r.line) == owner(r.root.line)
	proved := r.root.leaked && r.leaked && r.tie == byDescent
	l.sure = r.root.sure && r.lasting && !r.middle && r.tie > byBirth && (proved || nested && (r.joined && counted || beside && r.wait.rare()))
	l.guessed = r.tie == byBirth
	l.telling = !r.middle && (r.tie > byBirth && (nested || r.wait.rare()) || r.rivals == 0 && r.wait.rare() && isFew)
	// A wait that is rare, but for one that can only be for other goroutines, is a likelier bug than a guess is.
	likely := isFew && r.rivals == 0 && !t.work.Senior && (r.root.wait.onlyJoins() || l.weight > weightFew && (r.wait.rare() || !r.root.wait.rare()))
	// Work seldom awaits a stranger by sleeping or on a condition, so one that only idles says less than its own line.
	likely = likely && (r.wait.rare() || r.leaked || r.root.wait.state != condState && r.root.kind != rules.Sleeping)
	l.first = r.root.awaits() && (l.sure || nested || likely)
	return l
}

// groups start goroutines that a wait group counts.
var groups = []string{"sync", "golang.org/x/sync"}

// descendants follows who started whom. Where a parent has exited the line is broken, and is taken up again by
// labels or, failing those, by the code and the ids.
func (t trail) descendants(sc *scene, root *lead, seen map[uint64]bool) (family []relative) {
	hasLabels := func(g group) bool { return sc.hasLabels(g, labels{root.source, root.label}) }
	var adopt func(g group, parent relative) (counts bool)
	adoptChildren := func(r relative) (some bool) {
		for _, child := range sc.children()[r.id] {
			some = adopt(child, r) || some
		}
		return some
	}
	adopt = func(g group, parent relative) bool {
		if seen[g.identity()] || root.piece.OwnLabel && parent.id == root.id && !hasLabels(g) {
			return false // it was started before the piece was
		}
		seen[g.identity()] = true
		r := relative{lead: sc.lead(g, started, false), tie: parent.tie, rivals: parent.rivals, root: root}
		r.nested = parent.nested && startedIn(parent.frames[:parent.work], g)
		r.joined = r.nested && parent.joined && g.parent == parent.id && startedIn([]messages.Frame{parent.line}, g)
		r.middle = adoptChildren(r) && r.awaits()
		family = append(family, r)
		return r.lasting && isWork(g)
	}
	top := relative{lead: *root, tie: byDescent, nested: true, joined: true}
	adoptChildren(top)

	orphans := slices.DeleteFunc(slices.Clone(sc.orphans()), func(g group) bool {
		return t.observer.entry(g) >= 0 || !isForeign(outermostCall(g)) // other work, or an actor that Proto.Actor runs
	})
	if root.label != "" && root.piece.Labelled {
		top.tie = root.labelTie()
		for _, g := range orphans {
			if hasLabels(g) {
				adopt(g, top)
			}
		}
		return family
	}
	top.tie = byBirth
	for rivals, siblings := range likeliestOrphans(orphans, *root) {
		for _, g := range siblings {
			if top.rivals = rivals; !bornNear(g, root.id) && !startedWithin(root.frames[:root.work], g) {
				top.rivals++
			}
			adopt(g, top)
		}
	}
	return family
}

// labelledKin is for a profile, which does not say who started whom.
func (t trail) labelledKin(sc *scene, root *lead, seen map[uint64]bool) (family []relative) {
	for _, g := range sc.groups {
		if g.source != root.source || g.label != root.label || t.observer.entry(g) >= 0 || seen[g.identity()] {
			continue
		}
		r := relative{root: root, nested: startedIn(root.frames[:root.work], g)}
		if root.label != "" {
			r.tie = root.labelTie()
		} else if root.source == "" && !r.nested {
			continue
		}
		seen[g.identity()] = true
		r.lead, r.joined = sc.lead(g, started, false), startedIn([]messages.Frame{root.line}, g)
		family = append(family, r)
	}
	return family
}

func (l lead) labelTie() tie {
	if l.piece.OwnLabel {
		return byDescent
	}
	return byLabel
}
