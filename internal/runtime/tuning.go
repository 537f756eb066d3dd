package runtime

import (
	"errors"
	"slices"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/rules"
)

// Overrides applies one component's own thresholds to the runtime's options. It runs the host's code. Nil overrides
// nothing.
type Overrides func(base rules.Options) (rules.Options, error)

// follower is a component, or a part of one, that is told of new thresholds.
type follower struct {
	part      component.Tunable
	overrides Overrides
}

func (f follower) options(base rules.Options) (rules.Options, error) {
	if f.overrides == nil {
		return base, nil
	}
	return f.overrides(base)
}

// Options returns the runtime's thresholds. SetOptions replaces the value, and never changes it in place.
func (r *Runtime) Options() *rules.Options { return r.options.Load() }

// Follow has a part of an enrolled cell tuned at each change of thresholds. madeWith is the result of [Runtime.Options]
// that the part was built with. If the options have changed since then, Follow tunes the part at once, and returns any
// error of the overrides.
func (c *Cell) Follow(part component.Tunable, overrides Overrides, madeWith *rules.Options) error {
	c.runtime.tuning.Lock()
	defer c.runtime.tuning.Unlock()
	f := follower{part, overrides}
	if current := c.runtime.Options(); current != madeWith {
		options, err := f.options(*current)
		if err != nil {
			return err
		}
		c.tune(part, options)
	}
	c.followers = append(c.followers, f)
	return nil
}

// Unfollow stops tuning a part that has left its cell.
func (c *Cell) Unfollow(part component.Tunable) {
	c.runtime.tuning.Lock()
	defer c.runtime.tuning.Unlock()
	c.followers = slices.DeleteFunc(c.followers, func(f follower) bool { return f.part == part })
}

func (c *Cell) tune(part component.Tunable, options rules.Options) {
	c.Handle().Update(func(now rules.Stamp) {
		if c.Removed() {
			return
		}
		part.Tune(now.At, options)
		if part == component.Tunable(c.component) {
			c.errors.Resize(options.ErrorsStored)
		}
	})
}

// SetOptions gives every component its new thresholds. If they are invalid for any component, it changes nothing.
func (r *Runtime) SetOptions(next rules.Options) error {
	r.tuning.Lock()
	defer r.tuning.Unlock()
	before := *r.Options()
	if err := next.ValidateChange(before); err != nil || next == before {
		return err
	}
	var changes []func()
	var problems []error
	for _, c := range r.Cells() {
		for _, f := range c.followers {
			options, err := f.options(next)
			changes, problems = append(changes, func() { c.tune(f.part, options) }), append(problems, err)
		}
	}
	if err := errors.Join(problems...); err != nil {
		return err
	}
	r.OptionsChanged(next.ChangesFrom(before))
	r.setPace(next) // first, since the components read the tick from the timeline
	for _, change := range changes {
		change()
	}
	return nil
}

// setPace publishes the options, and adopts their tick and sample interval. A new period begins with a tick or a sample
// at once. Otherwise a quick series of changes could keep ticks and samples from ever coming.
func (r *Runtime) setPace(next rules.Options) {
	r.switching.Lock()
	defer r.switching.Unlock()
	before := r.Options()
	if tick := next.Tick(); tick != before.Tick() {
		if r.Running() {
			r.stopTicks() // the ticker owns the timeline until then
		}
		r.timeline.Store(new(r.Timeline().Paced(r.Monotonic(), tick)))
		if r.Running() {
			r.tick()
			r.startTicks()
		}
	}
	r.options.Store(&next) // after the timeline, so that a component built with these options finds their tick
	if next.SampleInterval != before.SampleInterval && r.Running() {
		r.stopSamples()
		r.takePeriodicSample()
		r.startSamples()
	}
}
