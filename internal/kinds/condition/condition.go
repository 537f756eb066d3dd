// Package condition is the component whose verdict the host gives.
package condition

import (
	"context"
	"fmt"
	"time"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/probe"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/stall"
	"github.com/nodehealth/nodehealth/internal/waitgraph"
	"github.com/nodehealth/nodehealth/messages"
)

const checkOperation = "check"

// Kind describes this kind of component to the runtime.
var Kind = &component.Kind{
	Noun: "condition", Section: rules.SectionConditions, Reports: messages.KindCondition, Lasting: true,
	Accepts: component.Required | component.Critical | component.CheckedBy | component.WaitsOn, Thresholds: rules.ProbeThresholds,
}

// Condition holds the host's latest verdict, and measures for how long a critical condition is DOWN.
type Condition struct {
	stall.Base
	probe.Always
	required bool
	check    func(context.Context) (messages.Verdict, error) // or nil

	// Under the cell's mutex.
	verdict messages.Verdict
	down    rules.Progress
	checked bool // the check has given a verdict at least once
	prober  probe.Prober[messages.Verdict]
	restart stall.Restart
	source  *stall.Source // nil unless the condition is critical
	meter   *stall.Meter  // nil unless the condition is critical
}

// New returns a condition that has never been set.
func New(base stall.Base, settings component.Settings) *Condition {
	cell, board := base.Cell, base.Board
	c := &Condition{
		Base: base, required: settings.Required, check: settings.Check,
		verdict: rules.ConditionUnknown(), restart: board.NewRestart(cell, settings.Options),
	}
	if c.check != nil {
		c.prober.Init(cell, c, "the check", &c.restart, settings.Options)
	}
	if settings.Critical {
		c.source = board.NewSource(cell, settings.Options, settings.Waits.Or(component.WritePath))
		c.meter = board.NewMeter(cell, settings.Options, stall.Metered{
			Kind: messages.StallCondition, Name: settings.Name, Source: c.source,
			Describe: func(age string) (string, *evidence.Suspects) {
				return fmt.Sprintf("the condition %q has been failing for %s", settings.Name, age), nil
			},
		})
	}
	return c
}

// Set takes the host's verdict. It returns an error and changes nothing if the verdict is invalid.
func (c *Condition) Set(verdict messages.Verdict) error {
	verdict, err := c.accept(verdict)
	if err != nil {
		return fmt.Errorf("%s: %w", c.Cell.Path(), err)
	}
	c.Cell.Update(func(now rules.Stamp) { c.set(now.At, verdict) })
	return nil
}

func (c *Condition) accept(verdict messages.Verdict) (messages.Verdict, error) {
	if verdict.Message != "" {
		verdict.Message = c.Node.Scrub(verdict.Message)
	}
	return rules.Condition(verdict)
}

// set records a verdict, and starts the clock of a critical condition that is DOWN. A condition that was never set has
// no clock, because nothing suggests that a restart would set it.
func (c *Condition) set(now time.Duration, verdict messages.Verdict) {
	c.verdict = verdict
	c.down.Observe(now, verdict.Status == messages.Down, false)
}

// Tune implements [component.Component].
func (c *Condition) Tune(now time.Duration, o rules.Options) {
	c.prober.Tune(now, o)
	c.restart.Tune(now, o)
	c.source.Tune(o)
	c.meter.Tune(now, o)
}

// Moved implements [component.Component].
func (c *Condition) Moved() bool { return c.prober.Moved() }

// Advance implements [component.Component].
func (c *Condition) Advance(now rules.Stamp) {
	if c.check != nil {
		c.prober.Advance(now)
	}
	if c.meter != nil {
		c.source.TrackOne(now.At, waitgraph.Work{Title: c.Cell.Path(), Sort: waitgraph.Condition}, c.down.StillSince())
		c.meter.Track(now.At)
	}
}

// Judge implements [component.Component].
func (c *Condition) Judge(now time.Duration) (messages.Verdict, time.Duration) {
	return c.verdict, c.prober.Deadline(now)
}

// Details implements [component.Component].
func (c *Condition) Details(time.Duration) messages.Details {
	return &messages.ConditionDetails{Required: c.required, LastError: c.Cell.Errors().Last()}
}

// Call implements [probe.Owner].
func (c *Condition) Call(ctx context.Context) (messages.Verdict, error) {
	verdict, err := c.check(ctx)
	if err != nil {
		return verdict, err
	}
	return c.accept(verdict)
}

// ProbeEnded implements [probe.Owner].
func (c *Condition) ProbeEnded(now rules.Stamp, verdict messages.Verdict, err error) {
	if err != nil {
		c.Cell.StoreRetriedError(err, checkOperation, !c.checked)
		c.set(now.At, rules.ConditionCheckFailed())
		return
	}
	c.set(now.At, verdict)
	c.checked = true
	c.Cell.Errors().Clear(checkOperation)
}
