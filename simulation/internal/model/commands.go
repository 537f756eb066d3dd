package model

import (
	"cmp"
	"time"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// commands are one group of commands.
type commands struct {
	*component
	*actors.Commands
	inFlight int
	flowing  bool
	work     *piece // of which the runtime sees only the calls and the reports of progress
}

func addCommands(c *component) (part, error) {
	handle, err := c.host.Health.AddCommands(c.Name, c.options...)
	return &commands{component: c, Commands: handle}, err
}

// doToCommands adds a group when a step first names it.
func (h *Host) doToCommands(step scenario.Step) error {
	path := h.declare(scenario.CommandGroups, cmp.Or(step.CommandGroup, scenario.DefaultCommandGroup), scenario.Component{})
	if err := h.add(path); err != nil {
		return err
	}
	return h.components[path].part.do(step)
}

func (c *commands) do(step scenario.Step) error {
	switch count := cmp.Or(step.Count, 1); {
	case step.Do == scenario.CommandsBegin:
		for range count {
			c.Begin()
			c.inFlight++
		}
		if !c.work.blocked() {
			c.work = c.newPiece(c.path, c.Progress).started()
		}
		c.work.change(step.Wait)
	case step.Do == scenario.CommandsFinish:
		for range min(count, c.inFlight) {
			c.EndWith(callErrors[step.Result])
			c.inFlight--
		}
		if c.inFlight == 0 {
			c.work.release()
		}
	case step.Do == scenario.CommandsFlow && !c.flowing:
		c.flowing = true
		c.host.World.Every(time.Second, func() {
			c.Begin()
			c.End()
		})
	}
	return nil
}
