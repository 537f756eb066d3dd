package watched

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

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
	message reflect.Type // that it was in, or nil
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

// givenUp are the actors that their supervisors stopped in a crash loop: by id.
type givenUp map[string]rules.Crash

// note looks at an actor that has stopped. One panic that its strategy answers with a stop is no loop.
func (g givenUp) note(w *watchedActor) {
	if last := w.lastPanic.Load(); last != nil && w.suspended.Load() && (last.atStart || last.count > 1) && len(g) < maxGivenUp {
		g[w.id] = last.crash(w.shownID)
	}
}

func (g givenUp) ids() (ids []string) {
	for _, id := range slices.Sorted(maps.Keys(g))[:min(len(g), maxGivenUpShown)] {
		ids = append(ids, g[id].PID)
	}
	return ids
}

func (g givenUp) first() rules.Crash {
	if len(g) == 0 {
		return rules.Crash{}
	}
	return g[slices.Min(slices.Collect(maps.Keys(g)))]
}
