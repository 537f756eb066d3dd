package watched

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/text"
)

const (
	// maxGivenUp bounds the actors that are remembered as given up, and maxGivenUpShown those in the details.
	maxGivenUp      = 1024
	maxGivenUpShown = 32
)

// actorPanic is one of an actor's panics.
type actorPanic struct {
	count   int // with the earlier ones
	atStart bool
	message reflect.Type // the type of the message that panicked, or nil
	place   func() string
}

func (p *actorPanic) crash(pid string) rules.Crash { return rules.Crash{PID: pid, Place: p.place()} }

// explain adds to the text of a panic its line, and what became of the message.
func (p *actorPanic) explain(panicText string) string {
	facts := "as the actor started"
	if !p.atStart {
		facts = "in " + strings.TrimLeft(fmt.Sprint(p.message), "*") + ", which is dropped and not retried"
	}
	if place := p.place(); place != "" {
		facts = "at " + place + ", " + facts
	}
	if len(panicText) > text.MaxEntry/2 { // the end of a long text is cut off
		return "(" + facts + ") " + panicText
	}
	return panicText + ", " + facts
}

// givenUp holds, by id, the actors that their supervisors stopped after a panic.
type givenUp map[string]*givenUpActor

type givenUpActor struct {
	rules.Crash
	at      time.Duration
	looped  bool    // the actor was in a crash loop; otherwise it shows only while messages arrive for it
	worked  bool    // the actor had been working, so a new process may run it again
	watcher *System // nil unless its dead letters are known
}

// note looks at an actor that has stopped.
func (g givenUp) note(now time.Duration, w *watchedActor) {
	if !w.suspended.Load() {
		return
	}
	// An actor that passes on the failure of a child is suspended without a panic of its own.
	stopped, handled := &givenUpActor{Crash: rules.Crash{PID: w.shownID}, at: now, watcher: w.watcher}, int(w.user.Load()/2)
	if last := w.lastPanic.Load(); last != nil {
		stopped.Crash, stopped.looped, stopped.worked = last.crash(w.shownID), last.atStart || last.count > 1, !last.atStart && handled > last.count
	} else {
		stopped.worked = handled > 0 && !w.childFailsAtStart.Load()
	}
	if len(g) < maxGivenUp && (stopped.looped || stopped.worked && w.watcher != nil) {
		g[w.id] = stopped
	}
}

// review forgets the actors that no longer matter, and returns the actor to show. It prefers the actor for which
// messages have kept arriving for longest. If there is no such actor, askedSince is Never.
func (g givenUp) review(now, failureWindow, lastStart time.Duration) (shown rules.Crash, askedSince time.Duration) {
	askedSince, crowded := rules.Never, len(g) > maxGivenUp/2
	for id, stopped := range g {
		since := rules.Never
		if stopped.watcher != nil {
			since = stopped.watcher.dead.askedSince(id)
		}
		// No actor can be spawned again under a numbered id, so any later actor of the kind stands for its successor.
		replaced := stopped.watcher != nil && endsInNumber(id) && lastStart >= stopped.at && now-stopped.at >= failureWindow
		if since == rules.Never && (replaced || crowded && !stopped.looped) {
			delete(g, id)
			continue
		}
		if !stopped.worked {
			since = rules.Never
		}
		stopped.Asked = since != rules.Never
		if stopped.shows() && (shown.PID == "" || cmp.Or(cmp.Compare(since, askedSince), cmp.Compare(stopped.PID, shown.PID)) < 0) {
			shown, askedSince = stopped.Crash, since
		}
	}
	return shown, askedSince
}

func (a *givenUpActor) shows() bool { return a.looped || a.Asked }

func (g givenUp) ids() (ids []string) {
	for _, id := range slices.Sorted(maps.Keys(g)) {
		if g[id].shows() && len(ids) < maxGivenUpShown {
			ids = append(ids, g[id].PID)
		}
	}
	return ids
}
