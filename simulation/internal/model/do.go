package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/nodehealth/nodehealth/internal/seam"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

var errFatal = errors.New("a simulated fatal error")

// Do carries out a step's action now, whatever the step's time, and lets the actors settle.
func (h *Host) Do(step scenario.Step) error {
	defer h.World.Settle()
	for _, kind := range step.Do.Targets() {
		if c := h.components[kind.Path(step.Target)]; c != nil {
			return c.part.do(step)
		}
	}
	switch step.Do {
	case scenario.NodeState:
		h.Health.SetState(step.State)
	case scenario.NodeActivate:
		return h.activate()
	case scenario.HealthStart:
		h.Health.Start()
	case scenario.HealthClose:
		_ = h.Health.Close() // the error only names the probes that the scenario has leaked
	case scenario.OptionsSet:
		options := h.Health.Options()
		step.Options.Apply(&options)
		return h.Health.SetOptions(options)
	case scenario.MaintenanceBegin:
		step.Maintenance.Reason = "a scenario"
		return h.Health.BeginMaintenance(step.Maintenance)
	case scenario.MaintenanceEnd:
		h.Health.EndMaintenance()
	case scenario.CommandsBegin, scenario.CommandsFinish, scenario.CommandsFlow:
		return h.doToCommands(step)
	case scenario.DispatcherWedge, scenario.DispatcherHeal, scenario.DispatcherLoad:
		return h.queues[Dispatcher].do(step)
	case scenario.DriversWedge, scenario.DriversHeal, scenario.DriversLoad:
		return h.queues[Drivers].do(step)
	case scenario.GoroutineBlock:
		h.blockUnwired()
	case scenario.GoroutineUnblock:
		h.unwired.release()
	case scenario.RuntimeWedge, scenario.RuntimeHeal:
		h.hold(cmp.Or(step.Target, seam.AggregatorPath), step.Do == scenario.RuntimeWedge)
	case scenario.RuntimePanic:
		for _, path := range h.World.Paths() {
			h.World.Panic(path)
		}
	case scenario.Fatal:
		h.Health.Fatal(messages.Origin{Part: step.Part, Task: step.Task, Partition: step.Partition}, errFatal)
	case scenario.LoopPanic:
		h.World.Go(func() { h.Health.Guard(messages.Origin{Part: "loop"}, func() { panic(errFatal) }) })
	case scenario.ProcessPause:
		h.World.Pause(step.For)
		if step.For > 2*h.Health.Options().Tick() {
			h.World.FailProbes()
		}
	case scenario.ClockStep:
		h.World.StepClock(step.By)
	case scenario.ComponentAdd:
		return h.add(step.Target)
	case scenario.ComponentRemove:
		h.remove(step.Target)
	default:
		return fmt.Errorf("%s: unknown target %q", step.Do, step.Target)
	}
	return nil
}

// hold stops one of the runtime's own actors from taking messages, or lets it go on.
func (h *Host) hold(path string, held bool) {
	delete(h.wedged, path)
	found := h.World.Hold(path, held)
	if found && held {
		h.wedged[path] = true
	}
}

// activate leaves standby last, so that no lease group is ever seen idle on an active node.
func (h *Host) activate() error {
	for _, path := range h.node.Paths(scenario.LeaseGroups) {
		if err := h.components[path].part.(*leaseGroup).run(); err != nil {
			return err
		}
	}
	for _, path := range h.node.Paths(scenario.Topics) {
		h.components[path].part.(topic).SetState(messages.TopicReading)
	}
	h.Health.SetStandby(false)
	return nil
}

// unwiredName is the name of the goroutine that runs no watched work.
const unwiredName = "goroutine"

func (h *Host) blockUnwired() {
	if !h.unwired.blocked() {
		h.unwired = h.newPiece(context.Background(), unwiredName, nil).started()
		h.unwired.change(scenario.Wait{Place: scenario.OnLock})
	}
}
