package evidence

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nodehealth/nodehealth/internal/waitgraph"
	"github.com/nodehealth/nodehealth/messages"
)

const (
	maxStacks = 8
	maxFrames = 48
	// maxLines bounds the lines that a sentence names for each role.
	maxLines = 3
)

// write adds to evidence, whose summary is its subject so far, where the work is stuck.
func (a account) write(e *messages.Evidence) {
	named := a.named()
	e.Stacks = a.stacks()
	if len(named) > 0 {
		e.Summary, e.Line, e.Sure = e.Summary+", "+sentence(named), new(named[0].Stack.Line), named[0].sure
	}
	if place := a.origin.Place(); place != "" {
		e.Summary += "; no goroutine is in the work, which last began at " + place
	}
}

func (a account) stacks() []messages.Stack {
	stacks, positions := []messages.Stack{}, map[*waitgraph.Stack]int{}
	for _, l := range a.leads {
		if i, listed := positions[l.Stack]; listed {
			stacks[i].Goroutines++
		} else if len(stacks) < maxStacks {
			positions[l.Stack] = len(stacks)
			frames := slices.Clone(l.Stack.Frames[:min(len(l.Stack.Frames), maxFrames)])
			stacks = append(stacks, messages.Stack{Goroutines: 1, Waiting: waitingOn(l.Stack), Leaked: l.Leaked, Frames: frames})
		}
	}
	return stacks
}

// waitWords are for the waits that are better named by their cause than by the way in which Go has parked the goroutine.
var waitWords = map[waitgraph.Wait]string{waitgraph.OnNetwork: "the network", waitgraph.OnReply: "a reply"}

func waitingOn(s *waitgraph.Stack) string { return cmp.Or(waitWords[s.Wait], s.On) }

// namedLine is a line of the sentence, with the number of goroutines at it.
type namedLine struct {
	lead
	count int
}

// named lists the lines that the sentence names. The first is the one to open.
func (a account) named() (named []namedLine) {
	if a.nameless {
		return nil
	}
	lines := map[role]int{}
	for _, l := range a.leads {
		i := slices.IndexFunc(named, func(n namedLine) bool { return n.Stack.Line == l.Stack.Line })
		switch {
		case l.Stack.Line.File == "":
		case i >= 0:
			if named[i].sure == l.sure {
				named[i].count++
			}
		case lines[l.role] < maxLines && (l.role != own || l.sure || lines[own] == 0 || l.Stack.Wait.Rare()):
			named = append(named, namedLine{l, 1})
			lines[l.role]++
		}
	}
	return named
}

// sentence says "probably" of each line that is not sure.
func sentence(named []namedLine) string {
	of := func(r role) []namedLine {
		return slices.DeleteFunc(slices.Clone(named), func(l namedLine) bool { return l.role != r })
	}
	work, kin := of(own), of(started)
	said := listed(work, "waiting on")
	if len(kin) > 0 {
		whose := listed(kin, "waiting on") + ", in goroutines that it started"
		if len(kin) == 1 && kin[0].count == 1 {
			whose = listed(kin, "waiting on") + ", in a goroutine that it started"
		}
		switch {
		case len(work) == 0:
			said = whose
		case named[0].role == started:
			said = whose + "; it waits " + listed(work, "on")
		default:
			said += ", and " + whose
		}
	}
	if mates := of(mate); len(mates) > 0 {
		said += "; others of its kind are stuck " + listed(mates, "waiting on")
	}
	if holders := of(holder); len(holders) > 0 {
		// A lock has a holder, and a goroutine that is stuck on one is suspect. Any other guess may be a caller that waits too.
		tie := "; what holds it up is "
		if !holders[0].sure && !holders[0].Stack.Wait.Rare() && !slices.ContainsFunc(slices.Concat(work, kin), func(l namedLine) bool { return l.Stack.Locked }) {
			tie = "; a related goroutine, which may only be a caller, is "
		}
		said += tie + listed(holders, "waiting on")
	}
	return strings.TrimPrefix(said, "; ")
}

func listed(lines []namedLine, waiting string) string {
	places := make([]string, len(lines))
	for i, l := range lines {
		said := "at " + waitgraph.FileAndLine(l.Stack.Line)
		if !l.sure {
			said = "probably " + said
		}
		if on := waitingOn(l.Stack); on != "" {
			said += ", " + waiting + " " + on
		}
		if l.Leaked {
			said += " for good"
		}
		if l.count > 1 {
			said += fmt.Sprintf(" (%d goroutines)", l.count)
		}
		places[i] = said
	}
	return strings.Join(places, ", and ")
}

// Age writes a length of time as a person would say it: "3m", "1m30s", "4.5s", "200ms".
func Age(d time.Duration) string {
	switch {
	case d >= 10*time.Second:
		d = d.Round(time.Second)
	case d >= time.Second:
		d = d.Round(100 * time.Millisecond)
	default:
		d = d.Round(time.Millisecond)
	}
	said := d.String()
	if strings.HasSuffix(said, "m0s") {
		return strings.TrimSuffix(said, "0s")
	}
	return said
}
