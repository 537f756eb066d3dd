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

// orders is how many orders of the actors' messages are tried for a failure that depends on one.
const orders = 200

// shrinker holds the smallest plan so far that breaks the promise.
type shrinker struct {
	best    plan
	outcome Outcome
	err     error
	shrank  bool
}

// Shrink turns a seed that fails into a short scenario that fails, in the same way, under [runner.Run].
func Shrink(ctx context.Context, seed uint64, duration time.Duration) (scenario.Scenario, error) {
	s := &shrinker{best: draw(seed, duration)}
	s.outcome, s.err = play(ctx, s.best, nil)
	if s.err == nil && s.outcome.Violation == nil {
		return scenario.Scenario{}, errors.New("the seed does not fail")
	}
	for s.shrank = true; s.shrank && s.err == nil; {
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

// try keeps a change if the same promise is still broken. The change must not write to the plan's slices.
func (s *shrinker) try(ctx context.Context, change func(*plan)) bool {
	if s.err != nil {
		return false
	}
	p := s.best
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
	if !slices.ContainsFunc(list, drop) {
		return list
	}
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
			if s.try(ctx, func(p *plan) {
				p.incidents = slices.Clone(p.incidents)
				for i := range p.incidents[first:] {
					p.incidents[first+i].at -= by
				}
			}) {
				break
			}
		}
	}
}

func (s *shrinker) dropComponents(ctx context.Context) {
	if len(s.best.node.System) > 0 {
		s.try(ctx, func(p *plan) {
			p.incidents = without(p.incidents, func(i incident) bool { return slices.Contains(p.node.SystemPaths(), i.target) })
			p.node.System = nil
		})
	}
	for _, path := range slices.Concat(s.best.node.Components(), s.best.contexts()[1:], process(s.best)) {
		s.try(ctx, func(p *plan) {
			n := &p.node
			named := func(parent string) func(string) bool {
				return func(name string) bool { return parent+"/"+name == path }
			}
			n.Stores = without(n.Stores, func(s scenario.Store) bool { return named(messages.PathStores)(s.Name) })
			n.SecondaryStores = without(n.SecondaryStores, func(s scenario.Store) bool { return named(messages.PathSecondaryStores)(s.Name) })
			n.Contexts = without(n.Contexts, func(c scenario.Context) bool { return named(commands)(c.Name) })
			n.Process = n.Process && path != messages.PathProcess
			n.Topics = without(n.Topics, named(messages.PathTopics))
			n.Subscriptions = without(n.Subscriptions, named(messages.PathSubscriptions))
			n.LeaseGroups = without(n.LeaseGroups, func(g scenario.LeaseGroup) bool { return named(messages.PathOwnership)(g.Name) })
			n.Actors = without(n.Actors, func(a scenario.Actor) bool { return named(messages.PathActors)(a.Name) })
			n.Supervisors = without(n.Supervisors, func(g scenario.Gate) bool { return named(messages.PathSupervisors)(g.Name) })
			n.Conditions = without(n.Conditions, func(g scenario.Gate) bool { return named(messages.PathConditions)(g.Name) })
			n.Routes = without(n.Routes, func(s scenario.Server) bool { return named(messages.PathRoutes)(s.Name) })
			n.Jobs = without(n.Jobs, func(j scenario.Job) bool { return named(messages.PathJobs)(j.Name) })
			n.Listeners = without(n.Listeners, func(l scenario.Listener) bool { return named(messages.PathListeners)(l.Name) })
			p.incidents = without(p.incidents, func(i incident) bool { return componentOf(i.target) == path })
		})
	}
}

// valid reports whether the options are, and all the stores that the plan names are there.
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
		for _, drop := range []func(*scenario.Wiring){func(w *scenario.Wiring) { w.WaitsOn = nil }, func(w *scenario.Wiring) { w.Options = nil }} {
			s.try(ctx, func(p *plan) {
				n := &p.node
				n.Contexts, n.LeaseGroups, n.Actors = slices.Clone(n.Contexts), slices.Clone(n.LeaseGroups), slices.Clone(n.Actors)
				n.Supervisors, n.Conditions = slices.Clone(n.Supervisors), slices.Clone(n.Conditions)
				n.Routes, n.Jobs, n.Listeners = slices.Clone(n.Routes), slices.Clone(n.Jobs), slices.Clone(n.Listeners)
				drop(p.wirings()[name])
			})
		}
	}
	s.try(ctx, func(p *plan) { p.node.ID = "" })
	for _, work := range []string{dispatcher, drivers} {
		s.try(ctx, func(p *plan) {
			switch {
			case slices.ContainsFunc(p.incidents, func(i incident) bool { return i.target == work && i.aspect == ofLoad }):
			case work == drivers:
				p.node.Drivers = scenario.Queue{Wiring: p.node.Drivers.Wiring}
			case len(kinds(true)(*p)) == 0:
				p.node.Dispatcher = scenario.Queue{Wiring: p.node.Dispatcher.Wiring}
			}
		})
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

// script writes down what the host did, and what should then have held. A plain run has no checker
// that subscribes and asks, so its messages come in another order, and it may need another seed.
func (s *shrinker) script(ctx context.Context) (scenario.Scenario, error) {
	script, broken := s.best.scenario(), s.outcome.Violation
	script.Name += ", " + broken.Promise.String() + ": " + broken.What
	script.Steps = append(s.outcome.steps, broken.Step)
	for script.Seed = range orders {
		if failures, err := runner.Run(ctx, script, runner.Config{}); err != nil || len(failures) > 0 {
			return script, err
		}
	}
	return script, errors.New("no scenario shows this failure")
}
