package model

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/nodehealth/nodehealth/internal/seam"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

var errFatal = errors.New("a simulated fatal error")

// Do carries out a step's action now, whatever its time, and lets the actors settle.
func (h *Host) Do(step scenario.Step) error {
	defer h.World.Settle()
	switch subject, _, _ := strings.Cut(string(step.Do), "."); subject {
	case "store":
		return on(h.stores, h.storePath(step.Target), step, (*store).do)
	case "leases":
		return on(h.stores, h.leasesOf(step.Target), step, (*store).do)
	case "group", "reconcile":
		return on(h.groups, step.Target, step, (*group).do)
	case "topic":
		return on(h.topics, step.Target, step, doToTopic)
	case "subscription":
		return on(h.subscriptions, step.Target, step, (*subscription).do)
	case "commands":
		return h.doToCommands(step)
	case "dispatcher":
		return h.dispatcher.do(step)
	case "drivers":
		return h.drivers.do(step)
	case "actor":
		return on(h.actors, step.Target, step, (*kind).do)
	case "condition":
		return on(h.conditions, step.Target, step, (*condition).do)
	case "task":
		return on(h.supervisors, step.Target, step, (*supervisor).doToTask)
	case "supervisor":
		return on(h.supervisors, step.Target, step, (*supervisor).do)
	case "route", "request":
		return on(h.servers, step.Target, step, (*server).do)
	case "job":
		return on(h.jobs, step.Target, step, (*job).do)
	case "listener":
		return on(h.listeners, step.Target, step, (*listener).do)
	case "loop":
		if step.Do == scenario.LoopPanic {
			return h.doToNode(step)
		}
		return on(h.loops, step.Target, step, (*loop).do)
	case "goroutine":
		h.doToGoroutine(step)
		return nil
	default:
		return h.doToNode(step)
	}
}

func on[Part any](parts map[string]Part, key string, step scenario.Step, do func(Part, scenario.Step) error) error {
	part, known := parts[key]
	if !known {
		return fmt.Errorf("%s: unknown target %q", step.Do, step.Target)
	}
	return do(part, step)
}

func unknownAction(step scenario.Step) error { return fmt.Errorf("unknown action %q", step.Do) }

func (h *Host) doToNode(step scenario.Step) error {
	switch step.Do {
	case scenario.NodeState:
		h.Health.SetState(step.State)
	case scenario.NodeActivate:
		return h.activate()
	case scenario.HealthStart:
		h.Health.Start()
	case scenario.HealthClose:
		_ = h.Health.Close() // it only names the probes that the scenario has leaked
	case scenario.OptionsSet:
		options := h.Health.Options()
		step.Options.Apply(&options)
		return h.Health.SetOptions(options)
	case scenario.MaintenanceBegin:
		step.Maintenance.Reason = "a scenario"
		return h.Health.BeginMaintenance(step.Maintenance)
	case scenario.MaintenanceEnd:
		h.Health.EndMaintenance()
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
		return unknownAction(step)
	}
	return nil
}

func (h *Host) hold(path string, held bool) {
	delete(h.wedged, path)
	if h.World.Hold(path, held) && held {
		h.wedged[path] = true
	}
}

// activate leaves standby last, so that no group is ever seen idle on an active node.
func (h *Host) activate() error {
	for _, declared := range h.node.LeaseGroups {
		if err := h.groups[declared.Name].run(); err != nil {
			return err
		}
	}
	for _, name := range h.node.Topics {
		h.topics[name].SetState(messages.TopicReading)
	}
	h.Health.SetStandby(false)
	return nil
}
