package model

import (
	"cmp"
	"time"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// commands are those of one context.
type commands struct {
	handle   *actors.Commands
	inFlight int
	flowing  bool
	blocked  *piece // of which the runtime sees only the calls and the reports
}

// commands adds a context when it is first named.
func (h *Host) commands(context string) (*commands, error) {
	if h.contexts[context] == nil {
		spec, _ := declared(h.node.Contexts, context, func(c scenario.Context) string { return c.Name }) // it need not be
		options, err := h.wiring(spec.Wiring)
		if err != nil {
			return nil, err
		}
		handle, err := h.Health.AddCommands(context, options...)
		if err != nil {
			return nil, err
		}
		h.contexts[context] = &commands{handle: handle}
	}
	return h.contexts[context], nil
}

func (h *Host) doToCommands(step scenario.Step) error {
	context := cmp.Or(step.Context, scenario.DefaultContext)
	c, err := h.commands(context)
	if err != nil {
		return err
	}
	switch count := cmp.Or(step.Count, 1); step.Do {
	case scenario.CommandsBegin:
		for range count {
			c.handle.Begin()
			c.inFlight++
		}
		if c.blocked == nil {
			c.blocked = h.newPiece(string(CommandsOf(context)), CommandsOf(context), c.handle.Progress).started()
		}
		c.blocked.change(step.Wait)
	case scenario.CommandsFinish:
		for range min(count, c.inFlight) {
			c.handle.EndWith(callErrors[step.Result])
			c.inFlight--
		}
		if c.inFlight == 0 {
			c.blocked.release()
			c.blocked = nil
		}
	case scenario.CommandsFlow:
		if !c.flowing {
			c.flowing = true
			h.World.Every(time.Second, func() {
				c.handle.Begin()
				c.handle.End()
			})
		}
	default:
		return unknownAction(step)
	}
	return nil
}
