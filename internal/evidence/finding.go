package evidence

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nodehealth/nodehealth/messages"
)

const (
	maxStacks = 8
	maxFrames = 48
)

// finding is a stack that suspects share.
type finding struct {
	group
	wait      wait
	certainty certainty
	// lasting is set when it was there a moment before as well. A healthy goroutine has usually moved on.
	lasting bool
}

// find returns the findings of the first of the suspects that has any, the likeliest first.
func find(suspects []Suspects, before, now *snapshot) []finding {
	for _, s := range suspects {
		earlier := map[string]bool{}
		for _, g := range s.pick(before) {
			earlier[stackKey(g.frames)] = true
		}
		var findings []finding
		index := map[string]int{}
		for _, g := range s.pick(now) {
			key := stackKey(g.frames)
			if i, seen := index[key]; seen {
				findings[i].count += g.count
				continue
			}
			index[key] = len(findings)
			findings = append(findings, finding{group: g, wait: waitOf(g), certainty: s.certainty, lasting: earlier[key]})
		}
		if len(findings) > 0 {
			slices.SortStableFunc(findings, likelier)
			return findings
		}
	}
	return nil
}

func likelier(a, b finding) int {
	if a.lasting != b.lasting {
		if a.lasting {
			return -1
		}
		return 1
	}
	if a.certainty == noLead { // an idle loop is shallow, and work is deep
		return hostDepth(b.frames) - hostDepth(a.frames)
	}
	return cmp.Or(b.wait.suspicion-a.wait.suspicion, b.count-a.count)
}

func stackKey(frames []messages.Frame) string {
	var key strings.Builder
	for _, f := range frames {
		fmt.Fprintf(&key, "%s:%d\n", f.Function, f.Line)
	}
	return key.String()
}

func stacks(findings []finding) []messages.Stack {
	stacks := []messages.Stack{}
	for _, f := range findings[:min(len(findings), maxStacks)] {
		frames := slices.Clone(f.frames[:min(len(f.frames), maxFrames)])
		stacks = append(stacks, messages.Stack{Goroutines: f.count, Waiting: f.wait.on, Frames: frames})
	}
	return stacks
}

// sentence adds to a subject where the likeliest finding stands. It says "probably" unless that is certain.
func sentence(subject string, findings []finding) string {
	if len(findings) == 0 || findings[0].certainty == noLead {
		return subject
	}
	first := findings[0]
	line, ok := MainModule().Line(first.frames[:first.work])
	if !ok {
		return subject
	}
	at := "at"
	if first.certainty == guess || first.certainty == amongOthers && len(findings) > 1 {
		at = "probably at"
	}
	said := fmt.Sprintf("%s, %s %s", subject, at, Place(line))
	if first.wait.on != "" {
		said += ", waiting on " + first.wait.on
	}
	if first.count > 1 {
		said += fmt.Sprintf(" (%d goroutines)", first.count)
	}
	return said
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
