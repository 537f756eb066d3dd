package scenario

import (
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/yamlfile"
)

// The limits of one scenario. The limits of a file are in package yamlfile.
const (
	MaxSteps      = 50_000
	MaxTime       = 31 * 24 * time.Hour
	MaxTicks      = 5_000_000 // or samples, if there are more samples than ticks
	MaxRepeats    = 2_000_000 // the sum of every count of commands, jobs or messages, and of every times
	MaxComponents = 10_000
	MaxPartitions = 65_536 // of a lease group
	MaxWorkers    = 10_000
	MaxMembers    = 1_000
	MaxRate       = 1_000_000_000
	maxVia        = 16 // actors through which one request goes
)

// Pace returns the time between ticks or between samples, whichever is shorter. MaxTicks counts these periods.
// The runtime takes at most one sample a millisecond.
func Pace(options actors.Options) time.Duration {
	return min(options.Tick(), max(options.SampleInterval, time.Millisecond))
}

// checkCourse refuses what no single step shows to be wrong.
func checkCourse(file *yamlfile.File, s Scenario) {
	if len(s.Steps) > MaxSteps {
		file.Fail(s.Steps[MaxSteps].Line, "%d steps pass the limit of %d", len(s.Steps), MaxSteps)
	}
	var previous, end time.Duration
	for _, step := range s.Steps {
		if step.At < previous {
			file.Fail(step.Line, "at must never decrease, and %s comes after %s", Format(step.At), Format(previous))
		}
		previous, end = step.At, max(end, step.At, step.Until)
	}
	if !slices.ContainsFunc(s.Steps, func(step Step) bool { return step.Expect != nil }) {
		file.Fail(s.Line, "the scenario expects nothing, so it could not fail: add a step with expect")
	}
	checkLength(file, s)
	checkPeriods(file, s, end)
	checkWedges(file, s)
}

func checkLength(file *yamlfile.File, s Scenario) {
	var now, paused time.Duration
	repeats, tick, options := 0, Pace(s.Options), s.Options
	for _, step := range s.Steps {
		if step.Do == OptionsSet {
			step.Options.Apply(&options)
			tick = min(tick, Pace(options))
		}
		now = max(now, step.At) + step.For
		paused += step.For
		repeats += step.Times
		if (step.Do == ActorSend || step.Do == ActorRequests) && step.Index == nil {
			repeats += max(step.Count, 1) * s.Node.Find(step.Target, onActor...).Size()
		} else if step.Do != SubscriptionParked {
			repeats += step.Count
		}
		switch end := max(now, step.Until); {
		case end > MaxTime:
			file.Fail(step.Line, "the pauses take the scenario past the limit of %s", Format(MaxTime))
		case (end-paused)/tick > MaxTicks:
			file.Fail(step.Line, "%s with a tick or a sample every %s passes the limit of %d of them", Format(end), tick, MaxTicks)
		case repeats > MaxRepeats:
			file.Fail(step.Line, "the counts and times so far pass the limit of %d", MaxRepeats)
		}
	}
}

// checkPeriods bounds the repeats that a step sets going, as if they went on to the scenario's end.
func checkPeriods(file *yamlfile.File, s Scenario, end time.Duration) {
	for _, step := range s.Steps {
		perSecond := step.Rate
		for _, period := range []time.Duration{step.Every, step.BackOff, step.Wait.Every, step.Wait.Reports} {
			if period > 0 {
				perSecond = max(perSecond, 1/period.Seconds())
			}
		}
		if perSecond*(end-step.At).Seconds() > MaxTicks {
			file.Fail(step.Line, "%.6g a second for %s pass the limit of %d", perSecond, Format(end-step.At), MaxTicks)
		}
	}
}

// checkWedges refuses to ask for a report that a wedged aggregator could not give.
func checkWedges(file *yamlfile.File, s Scenario) {
	const message = "only ready and live can be expected while the runtime is wedged, as it is from line %d"
	var wedge, longest *Step
	for _, step := range s.Steps {
		switch {
		case step.Target != "": // a report can still be made while one component's actor is wedged
		case step.Do == RuntimeWedge:
			wedge = &step
			if longest != nil && longest.Until > step.At {
				file.Fail(longest.Line, message, wedge.Line)
			}
		case step.Do == RuntimeHeal:
			wedge = nil
		}
		if step.Expect == nil || !step.Expect.NeedsReport() {
			continue
		}
		if wedge != nil {
			file.Fail(step.Line, message, wedge.Line)
		}
		if longest == nil || step.Until > longest.Until {
			longest = &step
		}
	}
}
