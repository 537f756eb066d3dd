package rules

import (
	"time"

	"github.com/nodehealth/nodehealth/messages"
)

// Vitals are counters of the process's struggles. None ever falls.
type Vitals struct {
	Paused       time.Duration // all the time lost to pauses
	LongWaits    uint64        // of a goroutine for a core, of a second or more
	LimiterCycle uint64        // the last garbage collection in which the CPU limiter came on
}

// Process judges the process as a whole. It is never DOWN.
type Process struct {
	failureWindow time.Duration

	vitals                     Vitals
	paused, starved, pressured moment
	details                    messages.ProcessDetails
}

// NewProcess returns a rule to which what the counters already show is no news.
func NewProcess(failureWindow time.Duration, vitals Vitals) Process {
	return Process{failureWindow: failureWindow, vitals: vitals}
}

// Tune takes a new failure window.
func (p *Process) Tune(failureWindow time.Duration) { p.failureWindow = failureWindow }

// Overlook passes over what happened while the runtime was closed. Pauses are not counted then.
func (p *Process) Overlook(vitals Vitals) {
	p.vitals.LongWaits, p.vitals.LimiterCycle = vitals.LongWaits, vitals.LimiterCycle
}

// Observe dates now whatever the counters show to have happened since they were last taken.
func (p *Process) Observe(now Stamp, vitals Vitals) {
	if lost := vitals.Paused - p.vitals.Paused; lost > 0 {
		p.paused, p.details.LastPause, p.details.LastPauseLength = at(now.At), now.Wall, seconds(lost)
	}
	if vitals.LongWaits > p.vitals.LongWaits {
		p.starved, p.details.LastStarved = at(now.At), now.Wall
	}
	if vitals.LimiterCycle > p.vitals.LimiterCycle {
		p.pressured, p.details.LastMemoryPressure = at(now.At), now.Wall
	}
	p.vitals = vitals
}

// Verdict judges the process.
func (p *Process) Verdict(now time.Duration) messages.Verdict {
	switch {
	case p.paused.within(now, p.failureWindow):
		return degraded(messages.ReasonPaused, "The whole process was paused within the last %s.", p.failureWindow)
	case p.starved.within(now, p.failureWindow):
		return degraded(messages.ReasonStarved, "A goroutine waited a second or more for a core within the last %s.", p.failureWindow)
	case p.pressured.within(now, p.failureWindow):
		return degraded(messages.ReasonMemoryPressure, "The garbage collector ran into its CPU limit within the last %s.", p.failureWindow)
	default:
		return up
	}
}

// Deadline is when a struggle is forgotten.
func (p *Process) Deadline(now time.Duration) time.Duration {
	return min(p.paused.due(now, p.failureWindow), p.starved.due(now, p.failureWindow), p.pressured.due(now, p.failureWindow))
}

// Details returns a copy.
func (p *Process) Details() *messages.ProcessDetails { return new(p.details) }
