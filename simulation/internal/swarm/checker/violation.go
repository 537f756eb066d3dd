package checker

import (
	"fmt"
	"time"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// Promise is one of the promises in the manual, by its number there. Only [AllRecovers] is the swarm's own.
type Promise int

// The promises.
const (
	OutageIsNoStall Promise = iota + 1
	PauseFailsNothing
	StallIsCaughtOnTime
	FatalIsForGood
	RequestIsHarmless
	UnknownIsNotUp
	VerdictsAreTimely
	HostIsUnharmed
	QuarterAtATime
	CureReachesAll
	AllRecovers // everything is UP once the faults have ended
)

func (p Promise) String() string {
	if p == AllRecovers {
		return "recovery"
	}
	return fmt.Sprint("promise ", int(p))
}

// Violation is a broken promise.
type Violation struct {
	Promise Promise
	At      time.Duration // monotonic
	What    string
	Step    scenario.Step // a step that expects what should have held
}

func (v *Violation) String() string {
	return fmt.Sprintf("at %s: %s: %s", scenario.Format(v.At), v.Promise, v.What)
}

func (c *Checker) failVerdict(promise Promise, part *component, want messages.Status, why string) {
	c.fail(promise, expectStatus(part.path, want), "%s is %s, and %s", part.path, part.shown, why)
}

func expectStatus(path string, status messages.Status) scenario.Expect {
	return scenario.Expect{Components: []scenario.Field{scenario.ComponentIs(path, status)}}
}

// fail keeps only the first violation, since later ones usually follow from it.
func (c *Checker) fail(promise Promise, expect scenario.Expect, format string, args ...any) {
	if c.violation != nil {
		return
	}
	step := scenario.Step{At: c.monotonic, Expect: &expect}
	if c.ticking && c.monotonic == c.resumesAt {
		step.At++ // a step at the very end of a pause would come before this tick
	}
	c.violation = &Violation{Promise: promise, At: c.monotonic, What: fmt.Sprintf(format, args...), Step: step}
}
