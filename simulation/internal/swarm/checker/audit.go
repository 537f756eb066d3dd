package checker

import (
	"context"
	"time"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

func shownIn(report *messages.Report, path string) verdict {
	if found := report.Find(path); found != nil {
		return verdict{found.Status, found.Reason}
	}
	return verdict{}
}

// Audit asks for a report. That must change nothing, and agree with what subscribers have been told.
func (c *Checker) Audit(ctx context.Context) error {
	if c.liveness.runtime.blocked {
		return nil
	}
	changes := c.changes
	report, err := c.host.Report(ctx)
	if err != nil {
		return err
	}
	root := messages.Up
	for _, part := range c.components {
		if !part.present {
			continue
		}
		if shown := shownIn(report, part.path); shown != part.shown {
			c.fail(VerdictsAreTimely, expectVerdict(part.path, part.shown), "the report has %s as %s, and subscribers were told %s", part.path, shown, part.shown)
		}
		if part.shown.status != messages.Up {
			root = messages.Degraded
		}
	}
	if !c.node.shouldBeReady() || c.byPath[messages.PathLiveness].shown.status == messages.Down {
		root = messages.Down
	}
	if c.changes != changes {
		c.fail(RequestIsHarmless, scenario.Expect{Status: root}, "a health request changed a verdict")
	}
	if report.Status != root {
		c.fail(VerdictsAreTimely, scenario.Expect{Status: root}, "the root is %s, and its components make it %s", report.Status, root)
	}
	return nil
}

// auditWedged asks for a report while the actor of one component is held. It runs apart from the steps, since
// the answer takes a second.
func (c *Checker) auditWedged(path string, wedge time.Duration) {
	report, err := c.host.Health.Health(context.Background())
	if err != nil || c.liveness.runtime.stillSince != wedge {
		return
	}
	want := verdict{messages.Degraded, messages.ReasonUnresponsive}
	switch shown := shownIn(report, path); {
	case shown == want:
		c.unresponsive = true
	case shown.status == messages.Up:
		c.fail(UnknownIsNotUp, expectVerdict(path, want), "%s does not answer, and is shown as UP", path)
	}
}

// Unresponsive reports whether a report has shown a component so. Subscribers are not told of that.
func (c *Checker) Unresponsive() bool { return c.unresponsive }

// unrecovered is a component that is not UP, or nil. Nothing undoes a fatal error or a drain.
func (c *Checker) unrecovered() *component {
	for _, part := range c.components {
		final := part.path == messages.PathNode && c.node.state != messages.Running || part.shown.reason == messages.ReasonFatal && c.node.fatal
		if part.present && part.shown.status != messages.Up && !final {
			return part
		}
	}
	return nil
}

// Recovered reports whether everything that can be UP is.
func (c *Checker) Recovered() bool { return c.unrecovered() == nil }

// Finish is for when the faults have long ended.
func (c *Checker) Finish() {
	c.catchUp()
	if harm := c.host.Harm(); harm != nil {
		// Any scenario fails on harm. This one need only ask for a report.
		c.fail(Promise(harm.Promise), expectVerdict(messages.PathNode, c.byPath[messages.PathNode].shown), "%s", harm.What)
	}
	if part := c.unrecovered(); part != nil {
		c.fail(AllRecovers, expectVerdict(part.path, verdict{status: messages.Up}), "%s is still %s", part.path, part.shown)
	}
}
