package checker

import (
	"slices"
	"strings"
	"time"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// component is one part of the report.
type component struct {
	path       string
	required   bool        // for readiness
	store      *store      // the store that the component is, or leases from; or nil
	supervisor *supervisor // or nil
	startsDown bool        // the component is a condition that the host has to set

	present, suspended bool
	shown              verdict
	best               messages.Status // the best status that is true, given what the host has reported
	toldAt             time.Duration
	promise            Promise       // the promise that a status better than best would break
	unreadSince        time.Duration // since when a subscription's reads have failed, or never
	owed, owedFrom     time.Duration // unless owed is zero, the component must leave UP by owedFrom+owed
}

type verdict struct {
	status messages.Status
	reason messages.Reason
}

func (v verdict) String() string { return strings.TrimSpace(string(v.status) + " " + string(v.reason)) }

func (c *Checker) component(path string) *component {
	return find(c.components, func(part *component) bool { return part.path == path })
}

// add starts a component over, as the host does when it adds the component.
func (c *Checker) add(part *component) {
	part.present, part.suspended, part.best, part.toldAt = true, false, messages.Up, c.now
	c.releaseAll(part)
	if part.startsDown {
		part.best, part.promise = messages.Down, UnknownIsNotUp
	}
	if part.supervisor != nil {
		part.supervisor.start()
	}
}

func (c *Checker) doToComponent(part *component, step scenario.Step) {
	tell := func(status messages.Status, troubled bool) {
		part.best, part.toldAt, part.promise = status, c.now, VerdictsAreTimely
		if !troubled {
			part.best = messages.Up
		}
	}
	switch step.Do {
	case scenario.ComponentAdd:
		if !part.present {
			c.add(part)
		}
	case scenario.ComponentRemove:
		part.present = false
	case scenario.ActorPanic, scenario.ActorCrash:
		c.releaseAll(part)
	case scenario.TopicState:
		tell(messages.Degraded, step.TopicState != messages.TopicReading && !c.standby)
	case scenario.GroupStop, scenario.GroupStart:
		tell(messages.Down, step.Do == scenario.GroupStop && !c.standby)
	case scenario.SubscriptionPause, scenario.SubscriptionResume, scenario.ActorMiswire:
		tell(messages.Degraded, step.Do != scenario.SubscriptionResume)
	case scenario.ConditionSet:
		tell(step.Status, part.startsDown)
	case scenario.JobEnd:
		tell(messages.Degraded, step.Result == scenario.ResultFail)
	case scenario.SubscriptionFail:
		part.unreadSince = c.now
	case scenario.SubscriptionHeal:
		part.unreadSince = never
	}
	if part.store != nil {
		part.store.do(step)
	}
	if part.supervisor != nil {
		part.supervisor.do(step)
	}
}

// checkComponent allows one tick to notice a change, and another to publish it.
func (c *Checker) checkComponent(part *component) {
	switch {
	case part.best.WorseThan(part.shown.status) && c.now > part.toldAt+2*c.tick:
		c.failVerdict(part.promise, part, part.best, "should be "+string(part.best))
	case part.shown.status == messages.Up && c.now > max(part.unreadSince, c.wokeAt)+c.options.SampleInterval+5*c.tick:
		c.failVerdict(UnknownIsNotUp, part, messages.Degraded, "cannot be read")
	case part.store != nil && !strings.HasPrefix(part.path, messages.PathOwnership):
		part.store.check(part)
	case part.supervisor != nil:
		part.supervisor.check()
	}
}

func (c *Checker) shouldBeReady() bool {
	return !slices.ContainsFunc(c.present(), func(part *component) bool { return part.required && part.shown.status == messages.Down })
}

func (c *Checker) present() []*component {
	return slices.DeleteFunc(slices.Clone(c.components), func(part *component) bool { return !part.present })
}
