package evidence

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

// Work says how to find the goroutines of some work that has stopped.
type Work struct {
	Pieces []Piece
	Crew   *Crew // in place of pieces, for a pool
	Still  time.Duration
	Known  []rules.Sight // of the pieces that have no goroutine, and so need no look

	// In a crowded process only labels tell goroutines apart.
	Source string // the value of [SourceKey] on those of its source, if they were started while it was crowded
	Frame  string // the one of [Observer.Work] that its pieces run in
	Others int    // the most pieces of this runtime's work in that frame that may have no label

	// Undeclared says that none of its stores reports calls under way, so that only stacks can tell a full
	// pool of connections from a leaked one.
	Undeclared bool
	// Paced says that it may go on for long, a step at a time, so that it matters whether its goroutines wake.
	Paced bool
	// Stopped counts the source's pieces that stand still, whatever their clocks. Zero means no more than these.
	Stopped int

	// These matter only to the evidence.
	Mates     []Piece // the source's other stuck pieces, if the sentence is about one
	Around    []Work  // the stuck work of the same runtime
	Delegates bool    // any of that may be running it
	Senior    bool    // its goroutine has started much that is no part of it, as main has
}

// Piece is one message, reconcile or the like. Of the ways to know it, any may be missing.
type Piece struct {
	Name      string  // by which a simulation knows it
	Receiver  uintptr // of a method of [Observer.Work] that it runs in
	Goroutine uint64
	Labelled  bool   // it has its source's label
	Label     string // the value of [LabelKey]
	OwnLabel  bool   // no earlier piece has had that, so whatever has it was started by this one
	Alone     bool   // what it started is other work, and never what it waits for
	Trace     Trace  // of where it began
}

// Observer reads stacks for a runtime. Each field has prefixes of the names of that runtime's functions.
// Where a function's receiver matters, it must not be inlined, and must use the receiver after the host's
// code has returned: only then does a traceback show it.
type Observer struct {
	Work     []string // that run a piece of the host's work
	Labelled []string // that do so with labels
	Call     string   // that makes a call to a store
}

// located is the goroutines of one piece of work, or of several that cannot be told apart.
type located struct {
	own     []group
	started []group // by those, and their descendants
	rough   bool
	pieces  []int // that it is sure to be, by their places in the work
}

func (o Observer) locate(s *snapshot, work Work) []located {
	switch {
	case work.Crew != nil:
		return s.withStarted(work, append(work.Crew.among(s), s.cutShort()...))
	case s.traced:
		return o.locateTraced(s, work)
	case s.bare:
		return o.locateBare(s, work)
	default:
		return o.locateLabelled(s, work)
	}
}

func (o Observer) locateTraced(s *snapshot, work Work) (found []located) {
	byReceiver := map[uintptr]group{}
	for _, g := range s.groups {
		for _, r := range g.receivers {
			if hasAnyPrefix(g.frames[r.frame].Function, o.Work) {
				g.work = r.frame
				byReceiver[r.address] = g
			}
		}
	}
	for i, piece := range work.Pieces {
		g, known := byReceiver[piece.Receiver]
		if !known {
			g, known = s.byID()[piece.Goroutine]
		}
		if known {
			found = append(found, s.withStarted(work, []group{g}, s.orphansOf(g, piece, work.Source)...)...)
			if found[len(found)-1].pieces = []int{i}; piece.Alone {
				found[len(found)-1].started = nil
			}
		}
	}
	return found
}

// orphansOf finds, among the descendants of a piece whose parents have exited, those that a verdict can rest on.
// A label alone is not enough, since a goroutine that an earlier message started has it too.
func (s *snapshot) orphansOf(own group, piece Piece, source string) []group {
	if piece.Label == "" || !waitOf(own).joins {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.orphans()), func(g group) bool {
		return !isWork(g) || !piece.OwnLabel && !startedWithin(own.frames[:own.work], g) || !s.hasLabels(g, labels{source, piece.Label})
	})
}

// withStarted adds the descendants of some goroutines. Those that have waited since before the work
// stopped are not what it waits for.
func (s *snapshot) withStarted(work Work, own []group, orphans ...group) []located {
	if len(own) == 0 {
		return nil
	}
	found, listed := located{own: own}, map[uint64]bool{}
	var parents []uint64
	for _, g := range own {
		parents, listed[g.id] = append(parents, g.id), true
	}
	add := func(children []group) {
		for _, child := range children {
			if child.waited <= work.Still+time.Minute && !listed[child.id] {
				found.started, parents, listed[child.id] = append(found.started, child), append(parents, child.id), true
			}
		}
	}
	add(orphans)
	for ; s.traced && len(parents) > 0; parents = parents[1:] {
		add(s.children()[parents[0]])
	}
	return []located{found}
}

func (o Observer) locateLabelled(s *snapshot, work Work) (found []located) {
	var ofSource, unlabelled located
	byLabel := map[string]*located{}
	for _, g := range s.groups {
		// A goroutine inherits the labels of the one that started it, so the work's own is the one that is
		// in the function that sets them, unless its stack is too deep to show that.
		entry := slices.IndexFunc(g.frames, func(f messages.Frame) bool { return hasAnyPrefix(f.Function, o.Labelled) })
		if entry >= 0 {
			g.work = entry
		} else if entry := o.entry(g); entry >= 0 {
			if g.work = entry; strings.HasPrefix(g.frames[entry].Function, work.Frame) {
				unlabelled.own = append(unlabelled.own, g)
			}
		}
		if g.source != work.Source || g.source == "" {
			continue
		}
		to := &ofSource
		if g.label != "" {
			if byLabel[g.label] == nil {
				byLabel[g.label] = &located{}
			}
			to = byLabel[g.label]
		}
		if entry >= 0 || g.cut {
			to.own = append(to.own, g)
		} else {
			to.started = append(to.started, g)
		}
	}

	nameless, anyUnlabelled := 0, false
	places := map[string]int{} // in found, since pieces may share a label
	for i, piece := range work.Pieces {
		if labelled := byLabel[piece.Label]; labelled != nil && len(labelled.own) > 0 {
			if _, listed := places[piece.Label]; !listed {
				places[piece.Label], found = len(found), append(found, *labelled)
			}
			found[places[piece.Label]].pieces = append(found[places[piece.Label]].pieces, i)
		} else if alike := like(piece.Trace.frames(), s.groups); len(alike) > 0 && goroutinesIn(alike) <= len(work.Pieces) {
			found = append(found, located{own: alike, rough: true})
		} else if piece.Receiver != 0 {
			nameless, anyUnlabelled = nameless+1, anyUnlabelled || !piece.Labelled
		}
	}
	// Those with no label began before the process was crowded. If there are more than this runtime can
	// account for, some are another's.
	if anyUnlabelled && goroutinesIn(unlabelled.own) <= work.Others {
		ofSource.own = append(ofSource.own, unlabelled.own...)
	}
	if nameless > 0 && len(ofSource.own) > 0 {
		found = append(found, ofSource.narrowed(nameless, work.Stopped))
	}
	return found
}

// narrowed leaves out the goroutines of work that moves, as far as it can. Those seldom wait on a lock.
// But if other pieces have stopped too, they may be the ones on the lock, behind one of these that is on the network.
func (l located) narrowed(pieces, stopped int) located {
	l.rough = true
	locked := slices.DeleteFunc(slices.Clone(l.own), func(g group) bool { return waitOf(g).kind != rules.OnLock })
	if goroutinesIn(locked) == pieces && stopped <= pieces {
		l.own = locked
	}
	return l
}

// locateBare takes every goroutine that may be the work's, since with no labels not even its source's are known. Too
// many can only make a wait seem more outward than it is, which delays a restart and causes none.
func (o Observer) locateBare(s *snapshot, work Work) []located {
	found := located{rough: true}
	inFrames := slices.ContainsFunc(work.Pieces, func(piece Piece) bool { return piece.Receiver != 0 })
	for _, g := range s.groups {
		if entry := o.entry(g); inFrames && entry >= 0 && strings.HasPrefix(g.frames[entry].Function, work.Frame) {
			g.work, found.own = entry, append(found.own, g)
		}
	}
	for _, piece := range work.Pieces {
		found.own = append(found.own, like(piece.Trace.frames(), s.groups)...)
	}
	if len(work.Pieces) > 0 {
		found.own = append(found.own, s.cutShort()...)
	}
	if len(found.own) == 0 {
		return nil
	}
	// What so much work waits for is either a closure of its own, or a multitude too.
	for _, g := range s.groups {
		if o.entry(g) < 0 && (g.count >= maxLabelled/10 || slices.ContainsFunc(found.own, func(own group) bool { return startedIn(own.frames[:own.work], g) })) {
			found.started = append(found.started, g)
		}
	}
	return []located{found}
}

// cutShort are the goroutines of a bare snapshot that are too deep to show whose they are.
func (s *snapshot) cutShort() []group {
	if !s.bare {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.groups), func(g group) bool { return !g.cut })
}

// entry is the index of the frame in which a goroutine runs a piece of watched work, or -1.
func (o Observer) entry(g group) int {
	for i, f := range g.frames {
		if hasAnyPrefix(f.Function, o.Work) {
			return i
		}
	}
	return -1
}

func hasAnyPrefix(s string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}

func goroutinesIn(groups []group) (n int) {
	for _, g := range groups {
		n += g.count
	}
	return n
}

// Address is how a traceback shows a receiver. Go's collector does not move what is on the heap.
func Address[T any](receiver *T) uintptr { return reflect.ValueOf(receiver).Pointer() }

// MethodsOf is how the names of the methods of *T start.
func MethodsOf[T any]() string {
	t := reflect.TypeFor[T]()
	return fmt.Sprintf("%s.(*%s).", t.PkgPath(), t.Name())
}
