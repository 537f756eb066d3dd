package actors

import (
	"context"
	"fmt"
	"time"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

const checkOperation = "check"

var conditionSpecies = &species{
	noun: "condition", parent: messages.PathConditions, kind: messages.KindCondition,
	accepts: []string{"Required", "Critical", "CheckedBy", "WaitsOn"}, overrides: []string{"storeDownAfter"},
}

// Condition is anything else that the host knows: a cache that warms, a certificate, a membership. It is
// part of readiness only when required, and of liveness only when critical.
type Condition struct {
	cell    cell
	check   func(context.Context) (messages.Verdict, error)
	verdict messages.Verdict
	checked bool // with a result, at least once
	prober  prober[messages.Verdict]
	stall   *stall // nil unless it is critical
	down    rules.Progress
}

// AddCondition adds a condition, which is DOWN until it is set or checked. The options are [Required],
// [Critical], [CheckedBy], [WaitsOn], [Override] and [OnRemove].
func (h *NodeHealth) AddCondition(name string, options ...ComponentOption) (*Condition, error) {
	w, err := h.wire(conditionSpecies, name, options)
	if err != nil {
		return nil, err
	}
	c := &Condition{check: w.check, verdict: rules.ConditionUnknown()}
	c.cell.init(h, conditionSpecies, name, w, c)
	if c.check != nil {
		c.prober.init(&c.cell, c, "the check", w.options)
	}
	var stalls []*stall
	if w.critical {
		c.stall = newStall(&c.cell, messages.StallCondition, name, w.options, rules.OwnWork)
		c.stall.waits = func() []waitList { return []waitList{w.waits.or(writePath)} }
		stalls = append(stalls, c.stall)
	}
	if err := h.enrol(&c.cell, stalls...); err != nil {
		return nil, err
	}
	return c, nil
}

// Set reports the condition's verdict. A reason shows on the open port, so it must be a code of 1 to 64 of
// a-z, 0-9 and _; text goes in the message. Both may be left out. An invalid verdict changes nothing.
func (c *Condition) Set(verdict messages.Verdict) error {
	verdict, err := c.accept(verdict)
	if err != nil {
		return fmt.Errorf("%s: %w", c.cell.path, err)
	}
	c.cell.update(func(now rules.Stamp) { c.set(now.At, verdict) })
	return nil
}

// set starts the clock of a critical condition. One that was never set has none: nothing says that a
// restart would set it.
func (c *Condition) set(now time.Duration, verdict messages.Verdict) {
	c.verdict = verdict
	c.down.Observe(now, verdict.Status == messages.Down, false)
}

// Remove takes the condition out of the node.
func (c *Condition) Remove() { c.cell.remove(nil) }

func (c *Condition) accept(verdict messages.Verdict) (messages.Verdict, error) {
	if verdict.Message != "" {
		verdict.Message = c.cell.health.shelf.Scrub(verdict.Message)
	}
	return rules.Condition(verdict)
}

func (c *Condition) moved() bool { return c.prober.deferred.Load() }

func (c *Condition) advance(now rules.Stamp) {
	if c.check != nil {
		c.prober.advance(now)
	}
	if c.stall != nil {
		c.stall.track(now.At, c.down.StillSince())
	}
}

func (c *Condition) judge(now time.Duration) (messages.Verdict, time.Duration) {
	return c.verdict, c.prober.pacer.Deadline(now)
}

func (c *Condition) details(time.Duration) messages.Details {
	return &messages.ConditionDetails{Required: c.cell.required, LastError: c.cell.errors.Last()}
}

func (c *Condition) call(ctx context.Context) (messages.Verdict, error) {
	verdict, err := c.check(ctx)
	if err != nil {
		return verdict, err
	}
	return c.accept(verdict)
}

func (*Condition) sampled(rules.Stamp) bool { return true }
func (*Condition) failing() bool            { return false }
func (*Condition) probeStarted(rules.Stamp) {}
func (*Condition) probeDropped()            {}

func (c *Condition) probeEnded(now rules.Stamp, verdict messages.Verdict, err error) {
	if err != nil {
		c.cell.storeError(err, checkOperation, !c.checked)
		c.set(now.At, rules.ConditionCheckFailed())
		return
	}
	c.set(now.At, verdict)
	c.checked = true
	c.cell.errors.Clear(checkOperation)
}
