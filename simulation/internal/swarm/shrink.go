package swarm

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/runner"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// orders is how many orders of the actors' messages are tried, in case the failure depends on the order.
const orders = 200

// shrinker holds the smallest plan so far that breaks the promise.
type shrinker struct {
	best    plan
	outcome Outcome
	err     error
	shrank  bool // the latest pass has kept some change, so another pass may keep more
}

// Shrink turns a seed that fails into a short scenario that fails, in the same way, under [runner.Run].
func Shrink(ctx context.Context, seed uint64, duration time.Duration) (scenario.Scenario, error) {
	s := &shrinker{best: draw(seed, duration), shrank: true}
	s.outcome, s.err = play(ctx, s.best, nil)
	if s.err == nil && s.outcome.Violation == nil {
		return scenario.Scenario{}, errors.New("the seed does not fail")
	}
	for s.shrank && s.err == nil {
		s.shrank = false
		s.dropIncidents(ctx)
		s.hasten(ctx)
		s.dropComponents(ctx)
		s.dropWiring(ctx)
		s.dropHabits(ctx)
		s.resetOptions(ctx)
	}
	if s.err != nil {
		return scenario.Scenario{}, s.err
	}
	return s.script(ctx)
}

// try keeps a change if the same promise is still broken. The change gets a copy of the components and the incidents.
func (s *shrinker) try(ctx context.Context, change func(*plan)) bool {
	if s.err != nil {
		return false
	}
	p := s.best
	p.node.Components, p.incidents = slices.Clone(p.node.Components), slices.Clone(p.incidents)
	change(&p)
	if reflect.DeepEqual(p, s.best) || !p.valid() {
		return false
	}
	p.duration = min(p.duration, s.outcome.Violation.At)
	var outcome Outcome
	outcome, s.err = play(ctx, p, nil)
	if outcome.Violation == nil || outcome.Violation.Promise != s.outcome.Violation.Promise {
		return false
	}
	s.best, s.outcome, s.shrank = p, outcome, true
	return true
}

func without[T any](list []T, drop func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), drop)
}

func (s *shrinker) dropIncidents(ctx context.Context) {
	for size := max(len(s.best.incidents)/2, 1); size > 0; size /= 2 {
		for end := len(s.best.incidents); end > 0; end -= size {
			s.try(ctx, func(p *plan) { p.incidents = slices.Concat(p.incidents[:max(end-size, 0)], p.incidents[end:]) })
		}
	}
}

// hasten closes up the quiet time before each incident. It moves by whole samples, to keep their phase.
func (s *shrinker) hasten(ctx context.Context) {
	for first := range s.best.incidents {
		var busyUntil time.Duration
		for _, earlier := range s.best.incidents[:first] {
			busyUntil = max(busyUntil, earlier.over())
		}
		quiet := s.best.incidents[first].at - busyUntil - milli
		for _, by := range []time.Duration{quiet, quiet / 2} {
			by = max(by, 0).Truncate(s.best.options.SampleInterval)
			kept := s.try(ctx, func(p *plan) {
				for i := range p.incidents[first:] {
					p.incidents[first+i].at -= by
				}
			})
			if kept {
				break
			}
		}
	}
}

func (s *shrinker) dropComponents(ctx context.Context) {
	drop := func(paths ...string) {
		s.try(ctx, func(p *plan) {
			p.node.Components = without(p.node.Components, func(c component) bool { return slices.Contains(paths, c.Path()) })
			p.node.Process = p.node.Process && !slices.Contains(paths, messages.PathProcess)
			p.node.Critical = without(p.node.Critical, func(path string) bool { return slices.Contains(paths, path) })
			p.incidents = without(p.incidents, func(i incident) bool { return slices.Contains(paths, componentOf(i.target)) })
		})
	}
	drop(s.best.node.SystemPaths()...) // its actors ask each other, and so must go together
	for _, path := range slices.Concat(s.best.node.Addable(), s.best.node.Paths(scenario.CommandGroups), process(s.best)) {
		drop(path)
	}
}

// valid reports whether the options are valid, and the node has every store that the plan names.
func (p *plan) valid() bool {
	named := []string{}
	for _, work := range p.wirings() {
		if work.WaitsOn != nil {
			named = append(named, *work.WaitsOn...)
		}
	}
	for _, i := range p.incidents {
		named = append(named, i.wait.Store)
	}
	known := append(p.storeNames(), "")
	return p.options.Validate() == nil && !slices.ContainsFunc(named, func(name string) bool { return !slices.Contains(known, name) })
}

func (s *shrinker) dropWiring(ctx context.Context) {
	for _, name := range slices.Sorted(maps.Keys(s.best.wirings())) {
		s.try(ctx, func(p *plan) { p.wirings()[name].WaitsOn = nil })
		s.try(ctx, func(p *plan) { p.wirings()[name].Options = nil })
	}
	s.try(ctx, func(p *plan) { p.node.ID = "" })
	for _, name := range []string{dispatcher, drivers} {
		loaded := slices.ContainsFunc(s.best.incidents, func(i incident) bool { return i.target == name && i.aspect == ofLoad })
		if !loaded && (name == drivers || len(dispatchedKinds(s.best)) == 0) {
			s.try(ctx, func(p *plan) {
				queue := p.wirings()[name]
				*queue = component{WaitsOn: queue.WaitsOn, Options: queue.Options}
			})
		}
	}
}

func (s *shrinker) dropHabits(ctx context.Context) {
	for _, name := range slices.Concat(s.best.habits.coupled, s.best.habits.calling) {
		is := func(other string) bool { return other == name }
		s.try(ctx, func(p *plan) {
			p.habits.coupled, p.habits.calling = without(p.habits.coupled, is), without(p.habits.calling, is)
		})
	}
	s.try(ctx, func(p *plan) { p.habits.throughPool = false })
	s.try(ctx, func(p *plan) { p.habits.impatient = false })
	s.try(ctx, func(p *plan) { p.habits.waits = "" })
	s.try(ctx, func(p *plan) { p.habits.reconnect = 0 })
	s.try(ctx, func(p *plan) { p.habits.commands = 1 })
}

func (s *shrinker) resetOptions(ctx context.Context) {
	defaults := reflect.ValueOf(actors.DefaultOptions())
	for i := range defaults.NumField() {
		if defaults.Type().Field(i).Name == "StallTimeout" && s.best.pacedByTimeout() {
			continue
		}
		s.try(ctx, func(p *plan) { reflect.ValueOf(&p.options).Elem().Field(i).Set(defaults.Field(i)) })
	}
}

// pacedByTimeout reports whether some incident was drawn to stay within what this stall timeout allows.
func (p plan) pacedByTimeout() bool {
	return slices.ContainsFunc(p.incidents, func(i incident) bool {
		return i.aspect == ofLoad || i.effect == crashing || i.wait.Reports > 0 || i.wait.Every > 0
	})
}

// script writes down what the host did, and what should then have held. A plain run has no checker that
// subscribes and asks for reports. Its messages therefore come in another order, and it may need another seed to fail.
func (s *shrinker) script(ctx context.Context) (scenario.Scenario, error) {
	script, broken := s.best.scenario(), s.outcome.Violation
	script.Name += ", " + broken.Promise.String() + ": " + broken.What
	script.Steps = append(s.outcome.steps, broken.Step)
	for script.Seed = range orders {
		failures, err := runner.Run(ctx, script, runner.Config{})
		if err != nil || len(failures) > 0 {
			return script, err
		}
	}
	return script, errors.New("no scenario shows this failure")
}
