package watched

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/nodehealth/nodehealth/internal/protoactor"
	"github.com/nodehealth/nodehealth/messages"
)

const (
	// maxCycle bounds the actors of a cycle whose requests time out.
	maxCycle = 16
	// maxSearchedForCycles bounds the open requests that are searched at a tick.
	maxSearchedForCycles = 1024
)

// cycleMark says that an actor seems to be in a cycle, in which it waits for one future. It may not be waiting at
// all. The cycle is proved only if that future has timed out by the end of the actor's message.
type cycleMark struct {
	future *actor.Future
	cycle  []request // each goes to the actor that sent the next
}

// suspectCycle follows a request from actor to actor, and marks them all if it comes back to its sender. A sender
// calls it, since a cycle with short timeouts may begin and end between two ticks.
func suspectCycle(first request, awaitedBy func(*watchedActor) (request, bool)) {
	var chain [maxCycle]request
	for r, length, found := first, 0, true; found && length < maxCycle && r.to != nil && r.to.isInside(); {
		chain[length] = r
		length++
		if r.to.sent(first) {
			mark(slices.Clone(chain[:length]))
			return
		}
		r, found = awaitedBy(r.to)
	}
}

// sent reports whether the actor has sent a request during its latest message.
func (w *watchedActor) sent(r request) bool {
	return r.from == w.goroutine.Load() && r.order > w.enteredAfter.Load()
}

// suspectCycles finds what a sender cannot: a cycle through a request that was forwarded, or that was not its
// sender's latest.
func suspectCycles(awaited []request) {
	byGoroutine := make(map[uint64][]request, len(awaited))
	for _, r := range awaited {
		byGoroutine[r.from] = append(byGoroutine[r.from], r)
	}
	oldestOf := func(w *watchedActor) (request, bool) {
		candidates := byGoroutine[w.goroutine.Load()]
		if i := slices.IndexFunc(candidates, w.sent); i >= 0 {
			return candidates[i], true
		}
		return request{}, false
	}
	for _, r := range awaited {
		suspectCycle(r, oldestOf)
	}
}

func mark(cycle []request) {
	for i, r := range cycle {
		next := cycle[(i+1)%len(cycle)]
		r.to.cycle.Swap(&cycleMark{next.reply.future, cycle}).check()
	}
}

// check reports the cycle to the kinds of its actors, if a timeout has proved it. It does nothing on nil.
func (m *cycleMark) check() {
	if m == nil || protoactor.StateOf(m.future) != protoactor.TimedOut {
		return
	}
	chain := m.chain()
	for _, r := range m.cycle {
		r.to.kind.news.cycle.Store(&chain)
	}
}

// chain describes the cycle. The links are the same from whichever actor the cycle was found.
func (m *cycleMark) chain() []messages.Link {
	links, first := make([]messages.Link, len(m.cycle)), 0
	for i, r := range m.cycle {
		next := m.cycle[(i+1)%len(m.cycle)]
		links[i] = messages.Link{
			Who: strconv.Quote(r.to.name()), Doing: fmt.Sprintf("awaits %q (%s)", next.to.name(), messageName(next.message)),
			Wait: messages.WaitActor, Sure: true, Cycle: true,
		}
		if links[i].Who < links[first].Who {
			first = i
		}
	}
	return slices.Concat(links[first:], links[:first])
}

// cycleInWords reads "a awaits b, and b awaits a".
func cycleInWords(chain []messages.Link) string {
	clauses := make([]string, len(chain))
	for i, link := range chain {
		clauses[i] = link.Who + " " + link.Doing
	}
	return strings.Join(clauses, ", and ")
}
