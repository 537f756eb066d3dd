package rules

import (
	"time"

	"github.com/nodehealth/nodehealth/messages"
)

// Vitals are counters of the trouble that the process has had. No counter ever falls.
type Vitals struct {
	Paused       time.Duration // all the time lost to pauses
	LastPause    time.Duration // the length of the latest pause
	LongWaits    uint64        // how often a goroutine has waited a second or more for a core
	StarvedAt    time.Duration // the latest time at which a long queue of goroutines waited for the cores
	LimiterCycle uint64        // the last garbage collection in which the CPU limiter came on
}

// The shares of their limits at which supplies count as low. The share for descriptors is smaller, because one burst of
// connections can use them up. A well-tuned Go process normally uses most of its memory.
const (
	lowDescriptors = 0.8
	lowMemory      = 0.9
)

// Supply is a resource that the process can run out of. The zero value has no known limit.
type Supply struct{ Used, Limit int64 }

// Share returns the part of the supply that is used, or zero if there is no limit.
func (s Supply) Share() float64 {
	if s.Limit <= 0 {
		return 0
	}
	return float64(s.Used) / float64(s.Limit)
}

// Process judges the process as a whole.
type Process struct {
	failureWindow time.Duration

	vitals                       Vitals
	paused, starved, pressured   moment
	fewDescriptors, littleMemory moment
	queueing                     moment
	goroutines                   Growth
	pileUp                       bool // the goroutines keep growing, and the search for their line has ended
	details                      messages.ProcessDetails
}

// NewProcess returns the rule. It ignores the trouble that the counters already show.
func NewProcess(failureWindow time.Duration, vitals Vitals) Process {
	return Process{failureWindow: failureWindow, vitals: vitals}
}

// Tune takes a new failure window.
func (p *Process) Tune(failureWindow time.Duration) { p.failureWindow = failureWindow }

// Overlook ignores the trouble that came while the runtime was closed. Pauses need no such care, because they are not
// counted then.
func (p *Process) Overlook(vitals Vitals) {
	p.vitals.LongWaits, p.vitals.LimiterCycle = vitals.LongWaits, vitals.LimiterCycle
}

// Observe takes the counters. Any trouble that they show since the last reading is dated now.
func (p *Process) Observe(now Stamp, vitals Vitals) {
	if vitals.Paused > p.vitals.Paused {
		p.paused, p.details.LastPause, p.details.LastPauseLength = at(now.At), now.Wall, seconds(vitals.LastPause)
	}
	if vitals.StarvedAt > p.vitals.StarvedAt {
		p.queueing = at(now.At)
	}
	if vitals.LongWaits > p.vitals.LongWaits || vitals.StarvedAt > p.vitals.StarvedAt {
		p.starved, p.details.LastStarved = at(now.At), now.Wall
	}
	if vitals.LimiterCycle > p.vitals.LimiterCycle {
		p.pressured, p.details.LastMemoryPressure = at(now.At), now.Wall
	}
	p.vitals = vitals
}

// Supplied takes a reading of the file descriptors and the memory.
func (p *Process) Supplied(now time.Duration, descriptors, memory Supply) {
	p.details.Descriptors, p.details.DescriptorLimit = descriptors.Used, descriptors.Limit
	p.details.MemoryBytes, p.details.MemoryLimitBytes = memory.Used, memory.Limit
	if descriptors.Share() >= lowDescriptors {
		p.fewDescriptors = at(now)
	}
	if memory.Share() >= lowMemory {
		p.littleMemory = at(now)
	}
}

// CountGoroutines takes the current number of goroutines.
func (p *Process) CountGoroutines(now time.Duration, count int) {
	p.details.Goroutines = count
	p.goroutines.Observe(now, p.failureWindow, count)
	if p.Rise() != Growing {
		p.pileUp, p.details.PileUp = false, ""
	}
}

// Rise returns how certain it is that the number of goroutines keeps growing.
func (p *Process) Rise() Rise { return p.goroutines.Rise() }

// PileUpAt takes the line at which goroutines pile up, or the empty string if the line cannot be found. The verdict
// shows the growth only after this call.
func (p *Process) PileUpAt(line string) {
	if p.Rise() == Growing {
		p.pileUp, p.details.PileUp = true, line
	}
}

// Verdict judges the process.
func (p *Process) Verdict(now time.Duration) messages.Verdict {
	switch {
	case p.fewDescriptors.within(now, p.failureWindow):
		return degraded(messages.ReasonDescriptorsLow, "%.0f%% or more of its file descriptors were open within the last %s.", 100*lowDescriptors, lengthInWords(p.failureWindow))
	case p.littleMemory.within(now, p.failureWindow):
		return degraded(messages.ReasonMemoryLow, "%.0f%% or more of its cgroup's memory was in use within the last %s.", 100*lowMemory, lengthInWords(p.failureWindow))
	case p.paused.within(now, p.failureWindow) && !p.queueing.within(now, p.failureWindow): // a starved ticker looks like a pause
		return degraded(messages.ReasonPaused, "The whole process was paused for %s, from %s.", lengthInWords(p.details.LastPauseLength.Duration()), timeInWords(p.LastPause().Began))
	case p.starved.within(now, p.failureWindow):
		return degraded(messages.ReasonStarved, "Goroutines waited long for a core within the last %s.", lengthInWords(p.failureWindow))
	case p.pressured.within(now, p.failureWindow):
		return degraded(messages.ReasonMemoryPressure, "The garbage collector ran into its CPU limit within the last %s.", lengthInWords(p.failureWindow))
	case p.pileUp && p.details.PileUp != "":
		return degraded(messages.ReasonGoroutinesGrowing, "The number of goroutines keeps growing. They pile up at %s.", p.details.PileUp)
	case p.pileUp:
		return degraded(messages.ReasonGoroutinesGrowing, "The number of goroutines keeps growing.")
	default:
		return up
	}
}

// LastPause dates the latest pause, to within a tick.
func (p *Process) LastPause() Period {
	return Period{Began: p.details.LastPause.Add(-p.details.LastPauseLength.Duration()), Ended: p.details.LastPause}
}

// Deadline returns when some past trouble leaves the failure window.
func (p *Process) Deadline(now time.Duration) time.Duration {
	deadline := Never
	for _, struggle := range []moment{p.fewDescriptors, p.littleMemory, p.paused, p.starved, p.pressured} {
		deadline = min(deadline, struggle.due(now, p.failureWindow))
	}
	return deadline
}

// Details returns a copy of the process's details.
func (p *Process) Details() *messages.ProcessDetails { return new(p.details) }
