package evidence

import (
	"cmp"
	"hash/maphash"
	"slices"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

// role is what a goroutine is to the stuck work.
type role int

const (
	own     role = iota
	started      // by the work, or by a goroutine that it started
	mate         // of another stuck piece of the same source
	holder       // of the lock or the reply that the work waits for, by its looks
)

// lead is a goroutine that may explain a stall, or several that cannot be told apart.
type lead struct {
	group
	role role
	wait wait
	kind rules.Wait     // what that wait means
	line messages.Frame // zero if all its frames are Go's own

	sure    bool // it is known to be part of the stall
	lasting bool // it was there a moment before as well; a healthy goroutine has usually moved on
	weight  int  // of what ties it to the work
	guessed bool // it is started, by its looks alone
	telling bool // it is started, and worth naming beside a likelier one
	first   bool // it is started, and says more than the line at which the work waits for it

	// Of the work's own goroutine.
	began messages.Frame // if the goroutine had a life before the work
	piece Piece
}

// awaits reports whether it waits in one of the ways in which a goroutine waits for those that it started.
func (l lead) awaits() bool { return l.wait.joins && !l.kind.Outward() }

// begunAs notes what is known of the piece that the goroutine runs.
func (l *lead) begunAs(piece Piece, source string) {
	l.piece, l.source, l.label = piece, source, piece.Label
	if at, ok := past(piece.Trace.foreign(), l.group); ok {
		l.began, l.work = at.site, at.frame+1
	}
}

type leadList []lead

// except leaves out the goroutines that are among others already.
func (leads leadList) except(others []lead) leadList {
	known := map[uint64]bool{}
	for _, l := range others {
		known[l.identity()] = true
	}
	return slices.DeleteFunc(slices.Clone(leads), func(l lead) bool { return known[l.identity()] })
}

// scene is a snapshot, with what it shares with the one before it.
type scene struct {
	*snapshot
	earlier map[uint64]bool // by identity
	existed map[uint64]bool // by id
}

func newScene(before, now *snapshot) *scene {
	sc := &scene{snapshot: now, earlier: map[uint64]bool{}, existed: map[uint64]bool{}}
	for _, g := range before.groups {
		sc.earlier[g.identity()], sc.existed[g.id] = true, true
	}
	return sc
}

func (sc *scene) lead(g group, as role, sure bool) lead {
	l := lead{group: g, role: as, wait: waitOf(g), sure: sure, lasting: sc.earlier[g.identity()]}
	l.kind, _ = sc.meaning(g)
	l.line, _ = MainModule().Line(g.frames[:g.work])
	return l
}

func (sc *scene) leads(groups []group, as role, sure bool) (leads []lead) {
	for _, g := range groups {
		leads = append(leads, sc.lead(g, as, sure))
	}
	return leads
}

// account is what a capture has found of one stall.
type account struct {
	leads    []lead // the likeliest first
	nameless bool
	origin   Trace
}

// account tries the suspects in order, until some pick a goroutine.
func (sc *scene) account(suspects []Suspects) (a account) {
	for _, s := range suspects {
		if s.origin != nil {
			a.origin = s.origin
		}
		leads := s.pick(sc)
		if len(leads) == 0 {
			continue
		}
		for i := range leads {
			leads[i].sure = leads[i].sure && !s.doubtful
		}
		if leads = ranked(leads); s.follow != nil {
			leads = ranked(s.follow(sc, leads))
		} else {
			leads[0].first = true // the others are only like it
		}
		if a.leads, a.nameless = leads, s.nameless; s.origin != nil {
			a.origin = nil
		}
		break
	}
	return a
}

func ranked(leads []lead) []lead {
	atLine := countByLine(leads)
	slices.SortStableFunc(leads, func(a, b lead) int {
		return cmp.Or(rules.TrueFirst(a.first, b.first), cmp.Compare(a.role, b.role), rules.TrueFirst(a.sure, b.sure), rules.TrueFirst(a.lasting, b.lasting),
			b.weight-a.weight, rules.TrueFirst(a.leaked, b.leaked), b.wait.suspicion-a.wait.suspicion, atLine[b.line]-atLine[a.line],
			cmp.Compare(a.line.File, b.line.File), a.line.Line-b.line.Line)
	})
	return leads
}

func countByLine(leads []lead) map[messages.Frame]int {
	counts := map[messages.Frame]int{}
	for _, l := range leads {
		counts[l.line] += l.count
	}
	return counts
}

var seed = maphash.MakeSeed()

func hashOf(frames []messages.Frame) uint64 {
	var h maphash.Hash
	h.SetSeed(seed)
	for _, f := range frames {
		maphash.WriteComparable(&h, f)
	}
	return h.Sum64()
}

// identity is the same in two snapshots for a goroutine that has not moved.
func (g group) identity() uint64 {
	if g.id != 0 {
		return hashOf(g.frames) ^ maphash.Comparable(seed, g.id)
	}
	return hashOf(g.frames) ^ maphash.Comparable(seed, labels{g.source, g.label})
}

// oneStack reports whether it makes no difference which of the goroutines is the stuck one.
func oneStack(groups []group) bool {
	return !slices.ContainsFunc(groups, func(g group) bool { return !slices.Equal(g.frames, groups[0].frames) })
}
