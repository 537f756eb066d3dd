package checker

import (
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// truth is what is really the case with one component, and the rules that judge it.
type truth interface {
	// add starts it over, as the host does when it registers the component.
	add()
	do(step scenario.Step)
	// judge is called before and after each step, and at each tick.
	judge(r *ruling)
}

// component compares what the runtime shows with the truth.
type component struct {
	truth
	path    string
	gates   bool // readiness
	present bool
	shown   verdict

	ruling ruling
	recent []allowedUntil // each verdict that was ever allowed
}

type allowedUntil struct {
	verdict
	until time.Duration
}

func (c *component) review(now time.Duration) {
	c.ruling.reset()
	c.judge(&c.ruling)
	for _, v := range c.ruling.allowed {
		if i := c.find(v); i >= 0 {
			c.recent[i].until = now
		} else {
			c.recent = append(c.recent, allowedUntil{v, now})
		}
	}
}

func (c *component) find(v verdict) int {
	return slices.IndexFunc(c.recent, func(a allowedUntil) bool { return a.verdict == v })
}

// checkVerdict allows one that has just stopped being true: a change "is published within one tick of
// being noticed, and is noticed within one".
func (c *Checker) checkVerdict(part *component) {
	i := part.find(part.shown)
	if i >= 0 && c.now-part.recent[i].until <= 2*c.tick {
		return
	}
	promise := VerdictsAreTimely
	switch last := part.ruling.allowed[len(part.ruling.allowed)-1]; {
	case last.reason == messages.ReasonFatal:
		promise = FatalIsForGood
	case part.shown.status == messages.Up && (last.reason == messages.ReasonUnknown || last.reason == messages.ReasonNeverConnected):
		promise = UnknownIsNotUp
	case part.shown.status != messages.Up && c.nearPause():
		promise = PauseFailsNothing
	}
	c.fail(promise, expectVerdict(part.path, part.ruling.nearest(part.shown)), "%s is %s, and should be %s", part.path, part.shown, &part.ruling)
}

func expectVerdict(path string, v verdict) scenario.Expect {
	return scenario.Expect{Components: []scenario.Field{scenario.ComponentIs(path, v.status, v.reason)}}
}
