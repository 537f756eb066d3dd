package executor

import (
	"fmt"
	"time"

	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/stall"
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

func sharesClock(c *Context) bool { return c.meter == nil }

func (e *Executor) work(source, subject string, among func(*Context) bool) stall.Work {
	return stall.Work{Kind: messages.StallKernel, Source: source, Sort: rules.CountedWork, Describe: func(age string) (string, []evidence.Suspects) {
		return subject + " has finished for " + age, e.suspects(among)
	}}
}

// watchLapses has evidence taken of a context that is stuck while others may move.
func (e *Executor) watchLapses(c *Context) {
	if e.cell.Node().ReadsStacks() {
		c.noteUpTo.Store(noteBurst)
	}
	c.lapses = e.board.WatchLapses(e.cell, func(time.Duration) stall.Lapse {
		return stall.Lapse{Reason: messages.ReasonContextStuck, Source: c.rule.Name, Since: c.rule.StuckSince(), After: c.rule.StallTimeout / 3}
	}, func(age string) (string, []evidence.Suspects) {
		return fmt.Sprintf("no command of %s has finished for %s", c.rule.Name, age), e.suspects(c.is)
	})
}

func (e *Executor) suspects(among func(*Context) bool) []evidence.Suspects {
	var work evidence.Work
	var starts []evidence.Start
	inFlight, now := 0, e.cell.Node().Watched()
	for _, c := range e.contexts {
		if c.rule.InFlight > 0 && among(c) {
			starts, inFlight = append(starts, c.starts.List(c.Ended.Load())...), inFlight+int(c.rule.InFlight)
			work.Still = max(work.Still, now-c.rule.StuckSince())
		}
	}
	return e.board.Begun(work, starts, inFlight)
}
