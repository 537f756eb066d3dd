package executor

import (
	"fmt"
	"time"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/stall"
	"github.com/nodehealth/nodehealth/internal/waitgraph"
	"github.com/nodehealth/nodehealth/messages"
)

// Noting where a command begins costs some microseconds. So a group may take noteBurst notes at once, and then one in
// each noteEvery.
const (
	noteBurst = 256
	noteEvery = time.Second / 16
)

// Begin counts the start of a command, and sometimes notes where it began.
func (g *Group) Begin() {
	// The add stays in the header, because a variable for the sum would keep Begin from being inlined.
	if g.begun.Add(1) <= g.noteUpTo.Load() {
		g.note()
	}
}

// note is a separate function, so that Begin can be inlined.
//
//go:noinline
func (g *Group) note() { g.starts.Note(g.Ended.Load()) }

func (g *Group) allowNotes(now time.Duration) {
	if earned := (now - g.raisedAt) / noteEvery; earned > 0 && g.noteUpTo.Load() > 0 {
		begun := g.begun.Load()
		g.noteUpTo.Store(min(max(g.noteUpTo.Load(), begun)+uint64(earned), begun+noteBurst))
		g.raisedAt += earned * noteEvery
	}
}

func (g *Group) is(other *Group) bool { return g == other }

func sharesClock(g *Group) bool { return g.clock == nil }

// clock measures the commands of one group, or of all the groups that share the executor's clock.
type clock struct {
	work   waitgraph.Work
	among  func(*Group) bool
	source *stall.Source
	meter  *stall.Meter
}

func (e *Executor) newClock(options rules.Options, name, subject string, among func(*Group) bool) *clock {
	k := &clock{among: among, work: waitgraph.Work{Title: "a command", Sort: waitgraph.Commands}}
	k.source = e.Board.NewSource(e.Cell, options, component.Waits{})
	k.source.Waits = func() []component.Waits { return e.waits(among) }
	k.meter = e.Board.NewMeter(e.Cell, options, stall.Metered{
		Kind: messages.StallKernel, Name: name, Source: k.source,
		Describe: func(age string) (string, *evidence.Suspects) {
			return subject + " has finished for " + age, e.suspects(among)
		},
	})
	return k
}

// tune may be called on nil.
func (k *clock) tune(now time.Duration, options rules.Options) {
	if k != nil {
		k.source.Tune(options)
		k.meter.Tune(now, options)
	}
}

func (e *Executor) track(now time.Duration, k *clock, since time.Duration, moved bool) {
	if moved {
		k.source.Finished = now
	}
	work := k.work
	if since < now {
		work.Find, _ = e.finder(k.among)
	}
	k.source.TrackOne(now, work, since)
	k.meter.Track(now)
}

// watchLapses has evidence taken of a group that is stuck, even while other groups move.
func (e *Executor) watchLapses(g *Group) {
	if e.Node.ReadsStacks() {
		g.noteUpTo.Store(noteBurst)
	}
	g.lapses = e.Board.WatchLapses(e.Cell, func(time.Duration) stall.Lapse {
		return stall.Lapse{Reason: messages.ReasonContextStuck, Source: g.rule.Name, Since: g.rule.StuckSince(), After: g.rule.StallTimeout / 3}
	}, func(age string) (string, *evidence.Suspects) {
		return fmt.Sprintf("no command of %q has finished for %s", g.rule.Name, age), e.suspects(g.is)
	})
}

// finder returns a function that finds the goroutines of the commands in flight. It also returns where the latest of
// those commands began.
func (e *Executor) finder(among func(*Group) bool) (find func([]waitgraph.Goroutine) []waitgraph.Match, origin evidence.Trace) {
	var starts []evidence.Start
	inFlight := 0
	for _, g := range e.groups {
		if g.rule.InFlight > 0 && among(g) {
			starts, inFlight = append(starts, g.starts.List(g.Ended.Load())...), inFlight+int(g.rule.InFlight)
		}
	}
	if len(starts) == 0 {
		return nil, nil
	}
	return func(goroutines []waitgraph.Goroutine) []waitgraph.Match {
		return evidence.Begun(goroutines, starts, inFlight)
	}, starts[len(starts)-1].Trace
}

func (e *Executor) suspects(among func(*Group) bool) *evidence.Suspects {
	work := waitgraph.Work{Title: "a command", Sort: waitgraph.Commands, Since: rules.Never}
	for _, g := range e.groups {
		if among(g) {
			work.Since = min(work.Since, g.rule.StuckSince())
		}
	}
	suspects := e.shared.source.Suspects()
	work.Find, suspects.Origin = e.finder(among)
	work.Began = work.Since
	suspects.Work = []waitgraph.Work{work}
	return suspects
}
