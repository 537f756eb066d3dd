package checker

import (
	"context"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

func shownIn(report *messages.Report, path string) verdict {
	if found := report.Find(path); found != nil {
		return verdict{found.Status, found.Reason}
	}
	return verdict{}
}

// Audit asks for a report. The request must change nothing, and the report must agree with what subscribers were told.
func (c *Checker) Audit(ctx context.Context) error {
	if c.runtime.stopped {
		return nil
	}
	changes := c.changes
	report, err := c.host.Report(ctx)
	if err != nil {
		return err
	}
	root := messages.Up
	for _, part := range c.present() {
		if reported := shownIn(report, part.path); reported != part.shown {
			c.failVerdict(VerdictsAreTimely, part, part.shown.status, "the report says "+reported.String())
		}
		if part.shown.status != messages.Up {
			root = messages.Degraded
		}
	}
	if !c.shouldBeReady() || c.component(messages.PathLiveness).shown.status == messages.Down {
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

// auditWedged asks for a report while the actor of one component is held. It runs on a goroutine of its own,
// since the answer takes a second.
func (c *Checker) auditWedged(path string) {
	asked := c.monotonic
	report, err := c.host.Health.Health(context.Background())
	if err != nil || !c.runtime.stopped || c.wedgedAt != asked {
		return
	}
	reported := shownIn(report, path)
	c.unresponsive = c.unresponsive || reported.reason == messages.ReasonUnresponsive
	if reported.status == messages.Up {
		c.failVerdict(UnknownIsNotUp, c.component(path), messages.Degraded, "does not answer")
	}
}

// Unresponsive reports whether a report has shown a component as unresponsive. Subscribers are never told that reason.
func (c *Checker) Unresponsive() bool { return c.unresponsive }

// unrecovered returns a component that should be UP again and is not, or nil. Nothing undoes a fatal error or a drain.
func (c *Checker) unrecovered() *component {
	return find(c.present(), func(part *component) bool {
		final := part.path == messages.PathNode && c.state != messages.Running || part.shown.reason == messages.ReasonFatal && c.fatal
		return part.shown.status != messages.Up && !final
	})
}

// Recovered reports whether every component that can recover is UP.
func (c *Checker) Recovered() bool { return c.unrecovered() == nil }

// Finish checks that the host is unharmed and has recovered. Call it when the faults have long ended.
func (c *Checker) Finish() {
	c.catchUp()
	if harm := c.host.Harm(); harm != nil {
		// Every scenario fails on harm, so the expectation need only ask for a report.
		c.fail(Promise(harm.Promise), expectStatus(messages.PathNode, c.component(messages.PathNode).shown.status), "%s", harm.What)
	}
	if part := c.unrecovered(); part != nil {
		c.failVerdict(AllRecovers, part, messages.Up, "the faults have long ended")
	}
}
