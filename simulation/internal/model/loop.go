package model

import (
	"context"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// loop runs under Loop, and waits for work that never comes.
type loop struct {
	host    *Host
	name    string
	options []actors.ComponentOption
	end     func() // nil unless the loop runs
	result  scenario.Result
}

func (h *Host) addLoop(name string) (remove func(), err error) {
	spec, err := declared(h.node.Loops, name, func(l scenario.Loop) string { return l.Name })
	if err != nil {
		return nil, err
	}
	l := &loop{host: h, name: name}
	l.options, err = h.wiring(spec.Wiring)
	if err != nil {
		return nil, err
	}
	h.loops[name] = l
	l.run()
	h.World.Settle()
	return func() {}, nil // no scenario can remove a loop
}

func (l *loop) run() {
	ctx, end := context.WithCancel(context.Background())
	l.end = end
	l.host.World.Go(func() {
		_ = l.host.Health.Loop(l.name, func() error { // the error is the one that was asked for
			_ = l.host.World.Await(ctx, nil) // only the context can end it
			return callErrors[l.result]
		}, l.options...)
	})
}

func (l *loop) do(step scenario.Step) error {
	switch {
	case step.Do == scenario.LoopRun && l.end == nil:
		l.run()
	case step.Do == scenario.LoopEnd && l.end != nil:
		l.result = step.Result
		l.end()
		l.end = nil
	}
	return nil
}
