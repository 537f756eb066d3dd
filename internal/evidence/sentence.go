package evidence

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

const (
	maxStacks = 8
	maxFrames = 48

	// A sentence names so many lines of the work and of what it started, and so many of each other role.
	maxLines      = 3
	maxOtherLines = 2
)

// write adds to evidence, whose summary is its subject so far, where the work is stuck.
func (a account) write(e *messages.Evidence) {
	e.Stacks = a.stacks()
	if named := a.named(); len(named) > 0 {
		e.Summary, e.Line, e.Sure = e.Summary+", "+sentence(named), new(named[0].line), named[0].sure
	}
	if place := a.origin.Place(); place != "" {
		e.Summary += "; no goroutine is in the work, which last began at " + place
	}
}

func (a account) stacks() []messages.Stack {
	stacks, places := []messages.Stack{}, map[uint64]int{}
	// Those that the sentence names come first, since only so many are kept.
	named := a.named()
	leads := slices.DeleteFunc(slices.Clone(a.leads), func(l lead) bool { return l.guessed && !standsFor(named, l) })
	slices.SortStableFunc(leads, func(x, y lead) int { return rules.TrueFirst(standsFor(named, x), standsFor(named, y)) })
	for _, l := range leads {
		key := hashOf(l.frames)
		if i, listed := places[key]; listed {
			stacks[i].Goroutines += l.count
		} else if len(stacks) < maxStacks {
			places[key] = len(stacks)
			frames := slices.Clone(l.frames[:min(len(l.frames), maxFrames)])
			stacks = append(stacks, messages.Stack{Goroutines: l.count, Waiting: l.wait.on, Leaked: l.leaked, Frames: frames})
		}
	}
	return stacks
}

func standsFor(named []lead, l lead) bool {
	return slices.ContainsFunc(named, func(n lead) bool { return n.identity() == l.identity() })
}

// named are the leads that the sentence names, one for each line.
func (a account) named() (named []lead) {
	if a.nameless {
		return nil
	}
	lines := map[role]int{}
	for _, l := range a.leads {
		i := slices.IndexFunc(named, func(n lead) bool { return n.line == l.line })
		switch {
		case l.line.Function == "":
		case i >= 0:
			if named[i].sure == l.sure && (named[i].role == started) == (l.role == started) {
				named[i].count += l.count
			}
		case hasRoomFor(named, lines[l.role], l):
			named = append(named, l)
			lines[l.role]++
		}
	}
	return named
}

// hasRoomFor keeps a sentence short, and a guess from crowding what is known.
func hasRoomFor(named []lead, ofItsRole int, l lead) bool {
	best := slices.IndexFunc(named, func(n lead) bool { return n.role == l.role })
	switch {
	case l.role == started && !l.sure && (l.weight <= 0 && !l.first || best >= 0 && !l.telling && (named[best].sure || named[best].wait.rare())):
		return false
	case l.role == own && best >= 0 && (named[best].first || !l.sure && !l.wait.rare()):
		return false
	case l.role > started, l.role == own && len(named) > ofItsRole:
		return ofItsRole < maxOtherLines
	default:
		return ofItsRole < maxLines
	}
}

// sentence says "probably" of each line that is not sure.
func sentence(named []lead) string {
	of := func(r role) []lead {
		return slices.DeleteFunc(slices.Clone(named), func(l lead) bool { return l.role != r })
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
		said += "; what holds it up is " + listed(holders, "waiting on")
	}
	return strings.TrimPrefix(said, "; ")
}

func listed(leads []lead, waiting string) string {
	places := make([]string, len(leads))
	for i, l := range leads {
		said := "at " + Place(l.line)
		if !l.sure {
			said = "probably " + said
		}
		if l.wait.on != "" {
			said += ", " + waiting + " " + l.wait.on
		}
		if l.leaked {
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
