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

// A note costs some microseconds. So a context may take so many at once, and then one every so often.
const (
	noteBurst = 256
	noteEvery = time.Second / 16
)

// Begin counts a command.
func (c *Context) Begin() {
	if c.begun.Add(1) <= c.noteUpTo.Load() {
		c.note()
	}
}

// note is apart so that Begin can be inlined.
//
//go:noinline
func (c *Context) note() { c.starts.Note(c.Ended.Load()) }

func (c *Context) allowNotes(now time.Duration) {
	if earned := (now - c.raisedAt) / noteEvery; earned > 0 && c.noteUpTo.Load() > 0 {
		begun := c.begun.Load()
		c.noteUpTo.Store(min(max(c.noteUpTo.Load(), begun)+uint64(earned), begun+noteBurst))
		c.raisedAt += earned * noteEvery
	}
}

func (c *Context) is(other *Context) bool { return c == other }

func sharesClock(c *Context) bool { return c.clock == nil }

// clock measures the commands of one context, or of all those that share the executor's clock.
type clock struct {
	work   waitgraph.Work
	among  func(*Context) bool
	source *stall.Source
	meter  *stall.Meter
}

func (e *Executor) newClock(options rules.Options, name, subject string, among func(*Context) bool) *clock {
	k := &clock{among: among, work: waitgraph.Work{Title: "a command", Sort: waitgraph.Commands}}
	k.source = e.board.NewSource(e.cell, options, component.Waits{})
	k.source.Waits = func() []component.Waits { return e.waits(among) }
	k.meter = e.board.NewMeter(e.cell, options, stall.Metered{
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

// watchLapses has evidence taken of a context that is stuck while others may move.
func (e *Executor) watchLapses(c *Context) {
	if e.cell.Node().ReadsStacks() {
		c.noteUpTo.Store(noteBurst)
	}
	c.lapses = e.board.WatchLapses(e.cell, func(time.Duration) stall.Lapse {
		return stall.Lapse{Reason: messages.ReasonContextStuck, Source: c.rule.Name, Since: c.rule.StuckSince(), After: c.rule.StallTimeout / 3}
	}, func(age string) (string, *evidence.Suspects) {
		return fmt.Sprintf("no command of %s has finished for %s", c.rule.Name, age), e.suspects(c.is)
	})
}

// finder finds the goroutines of the commands in flight. origin is where the latest of them began.
func (e *Executor) finder(among func(*Context) bool) (find func([]waitgraph.Goroutine) []waitgraph.Match, origin evidence.Trace) {
	var starts []evidence.Start
	inFlight := 0
	for _, c := range e.contexts {
		if c.rule.InFlight > 0 && among(c) {
			starts, inFlight = append(starts, c.starts.List(c.Ended.Load())...), inFlight+int(c.rule.InFlight)
		}
	}
	if len(starts) == 0 {
		return nil, nil
	}
	return func(goroutines []waitgraph.Goroutine) []waitgraph.Match {
		return evidence.Begun(goroutines, starts, inFlight)
	}, starts[len(starts)-1].Trace
}

func (e *Executor) suspects(among func(*Context) bool) *evidence.Suspects {
	work := waitgraph.Work{Title: "a command", Sort: waitgraph.Commands, Since: rules.Never}
	for _, c := range e.contexts {
		if among(c) {
			work.Since = min(work.Since, c.rule.StuckSince())
		}
	}
	suspects := e.shared.source.Suspects()
	work.Find, suspects.Origin = e.finder(among)
	work.Began = work.Since
	suspects.Work = []waitgraph.Work{work}
	return suspects
}
