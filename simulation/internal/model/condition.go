package model

import (
	"context"
	"errors"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

var errCheck = errors.New("the check failed")

// gate finds a supervisor or a condition, and the options that it is added with.
func (h *Host) gate(gates []scenario.Gate, name string) (scenario.Gate, []actors.ComponentOption, error) {
	spec, err := declared(gates, name, func(g scenario.Gate) string { return g.Name })
	if err != nil {
		return spec, nil, err
	}
	options, err := h.wiring(spec.Wiring)
	if spec.Required {
		options = append(options, actors.Required())
	}
	return spec, options, err
}

type condition struct {
	handle  *actors.Condition
	checked bool
	status  messages.Status // that its check finds
	failing bool
}

func (h *Host) addCondition(name string) (remove func(), err error) {
	spec, options, err := h.gate(h.node.Conditions, name)
	if err != nil {
		return nil, err
	}
	c := &condition{checked: spec.Checked, status: messages.Up}
	if c.checked {
		options = append(options, actors.CheckedBy(c.check))
	}
	c.handle, err = h.Health.AddCondition(name, options...)
	if err != nil {
		return nil, err
	}
	h.conditions[name] = c
	return c.handle.Remove, nil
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
		return c.handle.Set(messages.Verdict{Status: step.Status})
	}
	return nil
}
