// Package process is the component that says when the process as a whole has struggled, is about to run out, or has
// goroutines that are stuck on a mutex.
package process

import (
	"os"
	"runtime"
	"runtime/metrics"
	"time"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/stall"
	"github.com/nodehealth/nodehealth/messages"
)

// Kind describes this kind of component to the runtime.
var Kind = &component.Kind{
	Noun: "component", Section: rules.SectionProcess, Reports: messages.KindProcess,
	Accepts: component.Critical | component.WaitsOn, Thresholds: rules.FailureThresholds | rules.StallThresholds,
}

// Process watches the process as a whole.
type Process struct {
	stall.Base
	cgroup cgroup // only the reading that is under way uses it

	// Under the cell's mutex.
	rule           rules.Process
	watching       bool // the runtime was started at the last look
	samples        [2]metrics.Sample
	sampleInterval time.Duration
	supplies       supplyReader
	search         search
	mutexes        *mutexes
}

// New returns the component "process". It ignores any trouble that the process had before.
func New(base stall.Base, settings component.Settings) *Process {
	p := &Process{
		Base: base, watching: base.Node.Life().Has(rules.Started),
		cgroup: cgroup{root: os.DirFS("/")}, sampleInterval: settings.Options.SampleInterval, mutexes: newMutexes(base, settings),
		samples: [...]metrics.Sample{{Name: "/sched/latencies:seconds"}, {Name: "/gc/limiter/last-enabled:gc-cycle"}},
	}
	p.rule = rules.NewProcess(settings.Options.FailureWindow, p.vitals())
	return p
}

func (p *Process) vitals() rules.Vitals {
	timeline := p.Node.Timeline()
	vitals := rules.Vitals{Paused: timeline.Paused, LastPause: timeline.LastPause, StarvedAt: p.Board.StarvedAt()}
	if p.Node.Simulated() {
		return vitals
	}
	metrics.Read(p.samples[:])
	latencies := p.samples[0].Value.Float64Histogram()
	for i, count := range latencies.Counts {
		if latencies.Buckets[i] >= time.Second.Seconds() {
			vitals.LongWaits += count
		}
	}
	vitals.LimiterCycle = p.samples[1].Value.Uint64()
	return vitals
}

// Tune implements [component.Component].
func (p *Process) Tune(now time.Duration, o rules.Options) {
	p.mutexes.tune(now, o)
	p.sampleInterval = o.SampleInterval
	p.rule.Tune(o.FailureWindow)
}

// Moved implements [component.Component].
func (*Process) Moved() bool { return true }

// Advance implements [component.Component].
func (p *Process) Advance(now rules.Stamp) {
	p.mutexes.advance(now.At)
	vitals := p.vitals()
	if !p.watching {
		p.rule.Overlook(vitals)
	}
	p.rule.Observe(now, vitals)
	p.watching = p.Node.Life().Has(rules.Started)
	if p.watching && !p.Node.Simulated() {
		p.rule.CountGoroutines(now.At, runtime.NumGoroutine())
		p.searchIfDue()
		p.readSuppliesIfDue(now.At)
	}
}

// Judge implements [component.Component].
func (p *Process) Judge(now time.Duration) (messages.Verdict, time.Duration) {
	if wait := p.mutexes.wait(now); wait != nil {
		return rules.StuckOnMutex(*wait, p.mutexes.meter.Holds()), rules.Never
	}
	return p.rule.Verdict(now), p.rule.Deadline(now)
}

// Failure implements [component.Dating].
func (p *Process) Failure(_ time.Duration, verdict messages.Verdict) rules.Period {
	if verdict.Reason != messages.ReasonPaused {
		return rules.Period{}
	}
	return p.rule.LastPause()
}

// Details implements [component.Component].
func (p *Process) Details(now time.Duration) messages.Details {
	details := p.rule.Details()
	details.MutexWait = p.mutexes.wait(now)
	return details
}

// IsSymptom implements [component.Component].
func (*Process) IsSymptom(time.Duration, messages.Verdict) bool { return false }
