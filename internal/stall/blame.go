package stall

import (
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/waitgraph"
	"github.com/nodehealth/nodehealth/messages"
)

// deadConnection is the finding for calls that wait on the network, where the fault is this node's all the same.
var deadConnection = waitgraph.Finding{
	Kind: messages.FindingUnclear,
	Fact: "its connection carries nothing, while the probe passes",
}

// Blame finds out whose fault it is that a store's probes or calls get no answer. It follows the probes or calls
// as a piece of work. That work has a clock only while its wait stays within the process, so an outage shows no stall.
// The caller of each method but [Blame.Busy] holds the cell's mutex.
type Blame struct {
	name    string
	options rules.Options
	busy    atomic.Bool

	source Source // not on the board: other work waits for the store, and not for its probe
	meter  *Meter // nil until the process has first been found at fault
	work   waitgraph.Work

	found      waitgraph.Finding // zero while the store may be to blame
	lockedAt   string            // the line at which the probes wait on a mutex, whoever is to blame
	seenAt     time.Duration     // when the work's goroutines were last seen
	followedAt time.Duration     // when the latest graph was read
	blamedAt   time.Duration     // the earliest start of the clock, unless the first graph found the process at fault
}

// Init sets up a zero Blame in place, so that a healthy store allocates nothing for its Blame.
func (b *Blame) Init(board *Board, cell component.Cell, name string) {
	b.name, b.source.board, b.source.cell = name, board, cell
	b.source.Waits = func() []component.Waits { return nil }
}

// Tune implements [component.Tunable].
func (b *Blame) Tune(now time.Duration, options rules.Options) {
	b.options = options
	b.source.Tune(options)
	b.meter.Tune(now, options)
}

// Busy reports, from atomics alone, that the cell must be woken at each tick.
func (b *Blame) Busy() bool { return b.busy.Load() }

// OnProcess reports whether the wait has been found to stay within the process.
func (b *Blame) OnProcess() bool { return b.found.Kind != "" }

// ProbeLockedAt returns the line at which a probe that does not return waits on a mutex, or nothing.
func (b *Blame) ProbeLockedAt() string { return b.lockedAt }

// Track brings the blame up to date with the store's silence. probes holds the ids of the goroutines whose probes
// may not have returned. waiting says whether a probe or a call is under way now, so that a look could see it.
func (b *Blame) Track(now time.Duration, silence rules.Silence, probes [2]uint64, waiting bool) {
	if !b.source.cell.Node().Life().Armed() {
		silence.Since = rules.Never
	}
	if !b.busy.Swap(silence.Since != rules.Never) && silence.Since == rules.Never {
		return
	}
	work := b.workOf(silence, probes)
	if work.Since != b.work.Since || work.Sort != b.work.Sort || b.found.Fact == deadConnection.Fact {
		b.found, b.lockedAt = waitgraph.Finding{}, ""
	}
	b.work, b.source.Finished = work, silence.AnsweredAt
	switch {
	case silence.Since == rules.Never:
	case silence.ConnectionDead:
		b.found, b.seenAt = deadConnection, now
	default:
		b.follow(now, waiting, silence)
	}
	b.measure(now)
}

func (b *Blame) workOf(silence rules.Silence, probes [2]uint64) waitgraph.Work {
	path := b.source.cell.Path()
	work := waitgraph.Work{
		Title: "a call to " + strconv.Quote(b.name), Sort: waitgraph.Calls, Store: path, Began: silence.AnsweredAt, Since: silence.Since,
		ProbePasses: silence.ProbePasses,
	}
	if silence.OfProbes {
		work.Title, work.Sort, work.Name = "the probe of "+strconv.Quote(b.name), waitgraph.Probes, path
		work.Find = func(goroutines []waitgraph.Goroutine) (matches []waitgraph.Match) {
			for i := range goroutines {
				if slices.Contains(probes[:], goroutines[i].ID) {
					matches = append(matches, waitgraph.Match{Index: i, Sure: true})
				}
			}
			return matches
		}
	}
	return work
}

// follow reads each new graph, and asks for the next. A finding stands until a later graph shows the work again,
// because calls come and go, and an unready node may get none.
func (b *Blame) follow(now time.Duration, waiting bool, silence rules.Silence) {
	s, every := &b.source, b.options.StallTimeout/6
	s.board.lookout.neededAt.Store(int64(now))
	graph := s.board.Graph()
	if graph != nil && graph != s.followed && graph.Began >= b.work.Since {
		s.followed = graph
		found, seen := graph.Ask(b.question(now)).Blame(b.work)
		b.take(now, silence.ProbedAt, found, seen)
	}
	rest := every / 3 // a short wait is easily missed
	if silence.Abandoned {
		rest = every
	}
	if waiting && now-max(b.seenAt, b.work.Since) >= every && (graph == nil || now-graph.At >= rest) {
		s.Look(now)
	}
}

// take starts the clock from the start of the silence only if the first graph finds the process at fault. Otherwise
// an outage may have come first, and its time must not count. A graph that proves a deadlock is still the first
// checkpoint, so the clock then starts one checkpoint back, but not before the latest probe: an earlier one may have met the outage.
func (b *Blame) take(now, probedAt time.Duration, found waitgraph.Finding, seen bool) {
	if seen {
		b.lockedAt = ""
		if b.work.Sort == waitgraph.Probes && found.Chain[0].Wait == messages.WaitLock {
			b.lockedAt = found.Place
		}
	}
	if found.Kind == messages.FindingOutside {
		found = waitgraph.Finding{}
	}
	if !b.OnProcess() && b.followedAt >= b.work.Since {
		b.blamedAt = now
		if found.Kind == messages.FindingInside {
			b.blamedAt = max(now-b.options.StallTimeout/3, probedAt)
		}
	}
	b.followedAt = now
	if seen {
		b.found, b.seenAt = found, now
	}
}

// question leaves the store itself out, since its own trouble is what is to be explained.
func (b *Blame) question(now time.Duration) waitgraph.Question {
	question := b.source.board.Question(now, b.options.StallTimeout)
	question.Finished = b.source.Finished
	question.Stores = slices.DeleteFunc(question.Stores, func(store *waitgraph.Store) bool { return store.Path == b.work.Store })
	return question
}

func (b *Blame) measure(now time.Duration) {
	if !b.OnProcess() {
		b.source.List(nil)
		b.meter.Track(now)
		return
	}
	if b.meter == nil {
		work := Metered{Kind: messages.StallStore, Name: b.name, Source: &b.source, Describe: b.describe, Find: b.find}
		b.meter = b.source.board.NewMeter(b.source.cell, b.options, work)
	}
	piece := Piece{Work: b.work}
	piece.Since = max(piece.Since, b.blamedAt)
	b.source.List([]Piece{piece})
	b.meter.Track(now)
}

// find implements [rules.Finder]. Proof of a deadlock must be fresh at each checkpoint.
func (b *Blame) find(_, notBefore time.Duration) (found waitgraph.Finding, ok bool) {
	return b.found, b.found.Kind == messages.FindingUnclear || b.seenAt >= notBefore
}

func (b *Blame) describe(age string) (string, *evidence.Suspects) {
	subject := fmt.Sprintf("calls to %q have had no answer for %s", b.name, age)
	if b.work.Sort == waitgraph.Probes {
		subject = fmt.Sprintf("%s has not returned for %s", b.work.Title, age)
	}
	return subject, &evidence.Suspects{Question: b.question(b.source.cell.Node().Watched()), Work: []waitgraph.Work{b.work}}
}
