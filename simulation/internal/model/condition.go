package model

import (
	"context"
	"errors"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

var errCheck = errors.New("the check failed")

type condition struct {
	*actors.Condition
	checked bool
	status  messages.Status // that its check finds
	failing bool
}

func addCondition(c *component) (_ part, err error) {
	added := &condition{checked: c.Checked, status: messages.Up}
	c.addOptionIf(c.Checked, actors.CheckedBy(added.check))
	added.Condition, err = c.host.Health.AddCondition(c.Name, c.options...)
	return added, err
}

func (c *condition) check(context.Context) (messages.Verdict, error) {
	if c.failing {
		return messages.Verdict{}, errCheck
	}
	return messages.Verdict{Status: c.status}, nil
}

func (c *condition) do(step scenario.Step) error {
	switch {
	case step.Do != scenario.ConditionSet:
		c.failing = step.Do == scenario.ConditionFail
	case c.checked:
		c.status = step.Status
	default:
		return c.Set(messages.Verdict{Status: step.Status})
	}
	return nil
}
