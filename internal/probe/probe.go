// Package probe calls the host for a result: a store's probe, a subscription's read or a condition's check.
package probe

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/errchain"
	"github.com/nodehealth/nodehealth/internal/hostcall"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/stall"
	"github.com/nodehealth/nodehealth/telemetry"
)

// Owner is a component that learns a result of type R by calling the host.
type Owner[R any] interface {
	// Call runs the host's code. It is the only method that runs without the cell's mutex.
	Call(context.Context) (R, error)
	// Sampled reports whether this sample needs a probe.
	Sampled(now rules.Stamp) bool
	// Failing reports whether the component's latest call or probe failed.
	Failing() bool
	ProbeStarted(now rules.Stamp)
	ProbeEnded(now rules.Stamp, result R, err error)
	ProbeDropped()
}

// Always is embedded in an [Owner] that is probed at every sample, and that needs only the result of a probe.
type Always struct{}

// Sampled implements [Owner].
func (Always) Sampled(rules.Stamp) bool { return true }

// Failing implements [Owner].
func (Always) Failing() bool { return false }

// ProbeStarted implements [Owner].
func (Always) ProbeStarted(rules.Stamp) {}

// ProbeDropped implements [Owner].
func (Always) ProbeDropped() {}

// Prober runs one probe at a time, each on a goroutine of its own, and abandons it at a timeout. It implements
// [component.Sampler]. The cell's mutex guards every field that is not atomic.
type Prober[R any] struct {
	cell     component.Cell
	node     component.Node
	restart  *stall.Restart
	disabled bool
	spans    bool // each probe is recorded as a span
	owner    Owner[R]
	role     string // what errors call the probe, such as "the reader"
	pacer    rules.Pacer

	current *flight
	wanted  bool // a probe must start as soon as one may
	posted  atomic.Pointer[component.Sample]
	// deferred is set by a failure that a pause may have caused. A probe follows once the effects of the pause are
	// over.
	deferred atomic.Bool
	excuses  rules.Excuses
	triedAt  uint64 // the tick of the last excused failure, or of the last probe that followed one
}

// flight is one probe that has been started.
type flight struct {
	start     time.Time
	cancel    context.CancelCauseFunc
	sample    *component.Sample // nil unless a sample started it
	done      chan struct{}     // nil unless somebody waits
	abandoned bool
}

// Init makes the prober its cell's sampler. A probe follows as soon as the runtime is started.
func (p *Prober[R]) Init(cell component.Cell, owner Owner[R], role string, restart *stall.Restart, options rules.Options) {
	p.cell, p.node, p.owner, p.role, p.restart, p.wanted = cell, cell.Node(), owner, role, restart, true
	p.Tune(0, options)
	_, p.spans = owner.(stall.Store)
	cell.SetSampler(p)
}

// Disable stops all probes, for an owner that has nothing to call. The prober then only decides which failures a pause
// excuses.
func (p *Prober[R]) Disable() { p.disabled = true }

// Tune implements [component.Tunable].
func (p *Prober[R]) Tune(_ time.Duration, options rules.Options) {
	p.pacer.Timeout = rules.ProbeTimeout(options.StoreDownAfter)
}

// Moved reports, from atomics alone, that the cell must be woken.
func (p *Prober[R]) Moved() bool { return p.deferred.Load() }

// Deadline returns when the running probe times out, or when a back-off ends.
func (p *Prober[R]) Deadline(now time.Duration) time.Duration { return p.pacer.Deadline(now) }

// Ignored reports whether an abandoned probe has ignored its cancellation for over a tick.
func (p *Prober[R]) Ignored() bool { return p.pacer.Ignored(p.node.Watched(), p.node.Timeline().Tick) }

// Demand asks for a probe that starts after this call, even if one is running.
func (p *Prober[R]) Demand() { p.wanted = true }

// Succeeded notes a successful call of the host's. After a success, a pause may excuse failures again.
func (p *Prober[R]) Succeeded() { p.excuses.Reset() }

// Post implements [component.Sampler].
func (p *Prober[R]) Post(s *component.Sample) {
	p.posted.Swap(s).PartDone()
	if p.cell.Removed() {
		p.posted.Swap(nil).PartDone()
	}
}

// Take implements [component.Sampler].
func (p *Prober[R]) Take(now rules.Stamp, s *component.Sample) {
	p.abandonIfOverdue(now)
	if p.owner.Sampled(now) {
		p.Offer()
	}
	started := p.startIfWanted(now)
	if started {
		p.current.sample = s
	} else {
		s.PartDone()
	}
}

// Offer asks for a probe, unless one is running.
func (p *Prober[R]) Offer() { p.wanted = p.wanted || p.current == nil }

// Excuse reports whether a failure must not be recorded, because a pause may have caused it.
func (p *Prober[R]) Excuse() bool {
	excused := p.excuses.Grant(p.node.Timeline(), p.node.Monotonic())
	if excused {
		p.deferred.Store(true)
		p.triedAt = p.node.Timeline().Ticks
	}
	return excused
}

// Advance starts the probe that is due, and gives up on one that is overdue.
func (p *Prober[R]) Advance(now rules.Stamp) {
	s := p.posted.Swap(nil)
	if s != nil {
		p.Take(now, s)
	}
	p.abandonIfOverdue(now)
	if timeline := p.node.Timeline(); p.deferred.Load() && p.triedAt != timeline.Ticks {
		settled := !timeline.Started || !timeline.Unsettled(p.node.Monotonic())
		if settled {
			p.deferred.Store(false)
			p.excuses.Reset()
		}
		// A component that is already failing comes closer to DOWN meanwhile, so it is probed at each tick.
		if settled || p.owner.Failing() {
			p.triedAt = timeline.Ticks
			p.Offer()
		}
	}
	p.startIfWanted(now)
}

func (p *Prober[R]) startIfWanted(now rules.Stamp) (didStart bool) {
	if p.disabled || !p.wanted || !p.pacer.CanStart(now.At) || !p.node.Life().Has(rules.Started) || p.cell.Removed() {
		return false
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	started := &flight{start: now.Wall, cancel: cancel}
	p.current, p.wanted = started, false
	p.pacer.Start(now.At)
	p.owner.ProbeStarted(now)
	p.cell.Go(p.role, func() {
		var result R
		hostcall.Contain(
			func() (err error) { result, err = p.owner.Call(ctx); return err },
			func(err error) { p.returned(started, result, err) },
		)
	})
	return true
}

func (p *Prober[R]) returned(flight *flight, result R, err error) {
	flight.cancel(nil)
	outcome, marked := telemetry.ProbeSucceeded, component.NeedsRestart(err)
	if err != nil {
		outcome, err = telemetry.ProbeFailed, errchain.Typed(err)
	}
	p.cell.Update(func(now rules.Stamp) {
		if flight.abandoned {
			p.pacer.AbandonedReturned()
			return
		}
		p.pacer.End()
		if marked {
			p.restart.Failed(now.At, rules.ProbeOperation)
		} else if err == nil {
			p.restart.SucceededAt(rules.ProbeOperation)
		}
		p.conclude(now, result, err, outcome)
	})
}

func (p *Prober[R]) abandonIfOverdue(now rules.Stamp) {
	if !p.pacer.Overdue(now.At) {
		return
	}
	err := fmt.Errorf("%s did not return within %s: %w", p.role, p.pacer.Timeout, context.DeadlineExceeded)
	p.abandon(now.At, err)
	var none R
	p.conclude(now, none, err, telemetry.ProbeAbandoned)
}

func (p *Prober[R]) abandon(now time.Duration, cause error) {
	p.current.abandoned = true
	p.current.cancel(cause)
	p.pacer.Abandon(now)
}

func (p *Prober[R]) conclude(now rules.Stamp, result R, err error, outcome telemetry.ProbeOutcome) {
	flight := p.current
	if err == nil {
		p.excuses.Reset()
	}
	excused := err != nil && p.Excuse()
	if excused {
		p.owner.ProbeDropped()
	} else {
		p.owner.ProbeEnded(now, result, err)
	}
	if p.spans && p.node.Tracing() {
		span := telemetry.Probe{Store: p.cell.Path(), Start: flight.start, End: now.Wall, Outcome: outcome, ErrorType: errchain.Type(err)}
		if flight.sample != nil {
			flight.sample.Record(span)
		} else {
			p.node.Span(1, func(r *telemetry.Recorder) { r.Probe(span) })
		}
	}
	p.release()
}

func (p *Prober[R]) release() {
	flight := p.current
	p.current = nil
	flight.sample.PartDone()
	flight.sample = nil // an abandoned probe must not keep the sample alive
	if flight.done != nil {
		p.cell.Wake() // first, so that whoever waits asks after the cell has judged
		close(flight.done)
	}
}

// InFlight implements [component.Sampler].
func (p *Prober[R]) InFlight() <-chan struct{} {
	if p.current == nil {
		return nil
	}
	if p.current.done == nil {
		p.current.done = make(chan struct{})
	}
	return p.current.done
}

// Drop implements [component.Sampler].
func (p *Prober[R]) Drop() {
	p.posted.Swap(nil).PartDone()
	if p.current != nil {
		p.abandon(p.node.Watched(), context.Canceled)
		p.owner.ProbeDropped()
		p.release()
	}
}
