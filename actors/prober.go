package actors

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/internal/errchain"
	"github.com/nodehealth/nodehealth/internal/hostcall"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/telemetry"
)

// probed is a component that learns a result of type R by calling the host.
type probed[R any] interface {
	// call runs the host's code. Only it runs without the cell's mutex.
	call(context.Context) (R, error)
	// sampled reports whether this sample needs a probe.
	sampled(now rules.Stamp) bool
	// failing reports whether the component's latest news is bad.
	failing() bool
	probeStarted(now rules.Stamp)
	probeEnded(now rules.Stamp, result R, err error)
	probeDropped()
}

// prober runs a store's probes, a subscription's reads or a condition's checks: one at a time, each on
// a goroutine of its own, and abandoned at a timeout. The cell's mutex guards all but its atomics.
type prober[R any] struct {
	cell  *cell
	owner probed[R]
	role  string // "the probe", say
	pacer rules.Pacer

	current *probe
	wanted  bool // a probe must start as soon as one may
	posted  atomic.Pointer[sample]
	// deferred is set by a failure that a pause may have caused. A probe follows once that is over.
	deferred atomic.Bool
	excuses  rules.Excuses
	triedAt  uint64 // the tick of the last such failure, or of the last probe for one
}

type probe struct {
	start     time.Time
	cancel    context.CancelCauseFunc
	sample    *sample       // nil unless a sample started it
	done      chan struct{} // nil unless somebody waits
	abandoned bool
}

func (p *prober[R]) init(c *cell, owner probed[R], role string, options Options) {
	p.cell, p.owner, p.role, p.wanted = c, owner, role, true
	p.pacer.Timeout = rules.ProbeTimeout(options.StoreDownAfter)
	c.sampler = p
}

func (p *prober[R]) post(s *sample) {
	p.posted.Swap(s).partDone()
	if p.cell.removed.Load() {
		p.posted.Swap(nil).partDone()
	}
}

func (p *prober[R]) take(now rules.Stamp, s *sample) {
	p.abandonIfOverdue(now)
	if p.owner.sampled(now) {
		p.offer()
	}
	if p.startIfWanted(now) {
		p.current.sample = s
	} else {
		s.partDone()
	}
}

// offer asks for a probe, unless one is running.
func (p *prober[R]) offer() { p.wanted = p.wanted || p.current == nil }

// excuse reports whether a failure must not be recorded, because a pause may have caused it.
func (p *prober[R]) excuse() bool {
	h := p.cell.health
	if !p.excuses.Grant(h.timeline.Load(), h.scheduler.Monotonic()) {
		return false
	}
	p.deferred.Store(true)
	p.triedAt = h.ticks()
	return true
}

func (p *prober[R]) advance(now rules.Stamp) {
	h := p.cell.health
	if s := p.posted.Swap(nil); s != nil {
		p.take(now, s)
	}
	p.abandonIfOverdue(now)
	if p.deferred.Load() && p.triedAt != h.ticks() {
		// What is already failing ages meanwhile, and so gets its chance to answer at each tick.
		if settled := !h.unsettled(); settled || p.owner.failing() {
			p.triedAt = h.ticks()
			if settled {
				p.deferred.Store(false)
				p.excuses.Reset()
			}
			p.offer()
		}
	}
	p.startIfWanted(now)
}

func (p *prober[R]) startIfWanted(now rules.Stamp) (didStart bool) {
	h := p.cell.health
	if !p.wanted || !p.pacer.CanStart(now.At) || !h.Running() || p.cell.removed.Load() {
		return false
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	run := &probe{start: now.Wall, cancel: cancel}
	p.current, p.wanted = run, false
	p.pacer.Start(now.At)
	p.owner.probeStarted(now)
	h.callbacks.Run(hostcall.Name{Role: p.role, Path: p.cell.path}, func() {
		var result R
		hostcall.Contain(
			func() (err error) { result, err = p.owner.call(ctx); return err },
			func(err error) { p.returned(run, result, err) },
		)
	})
	return true
}

func (p *prober[R]) returned(run *probe, result R, err error) {
	run.cancel(nil)
	outcome, marked := telemetry.ProbeSucceeded, needsRestart(err)
	if err != nil {
		outcome, err = telemetry.ProbeFailed, errchain.Typed(err)
	}
	p.cell.update(func(now rules.Stamp) {
		if run.abandoned {
			p.pacer.AbandonedReturned()
			return
		}
		p.pacer.End()
		if marked {
			p.cell.needsRestart(now.At, probeOperation)
		} else if err == nil {
			p.cell.restart.SucceededAt(probeOperation)
		}
		p.conclude(now, result, err, outcome)
	})
}

func (p *prober[R]) abandonIfOverdue(now rules.Stamp) {
	if !p.pacer.Overdue(now.At) {
		return
	}
	err := fmt.Errorf("%s did not return within %s: %w", p.role, p.pacer.Timeout, context.DeadlineExceeded)
	p.abandon(now.At, err)
	var none R
	p.conclude(now, none, err, telemetry.ProbeAbandoned)
}

func (p *prober[R]) abandon(now time.Duration, cause error) {
	p.current.abandoned = true
	p.current.cancel(cause)
	p.pacer.Abandon(now)
}

func (p *prober[R]) conclude(now rules.Stamp, result R, err error, outcome telemetry.ProbeOutcome) {
	h, run := p.cell.health, p.current
	if err == nil {
		p.excuses.Reset()
	}
	if err != nil && p.excuse() {
		p.owner.probeDropped()
	} else {
		p.owner.probeEnded(now, result, err)
	}
	if _, isStore := p.cell.component.(*Store); isStore && h.recording.recorder.Active() {
		span := telemetry.Probe{Store: p.cell.path, Start: run.start, End: now.Wall, Outcome: outcome, ErrorType: errchain.Type(err)}
		if run.sample != nil {
			run.sample.record(span)
		} else {
			h.recording.span(1, func(r *telemetry.Recorder) { r.Probe(span) })
		}
	}
	p.release()
}

func (p *prober[R]) release() {
	run := p.current
	p.current = nil
	run.sample.partDone()
	run.sample = nil // an abandoned probe must not keep it alive
	if run.done != nil {
		p.cell.wake() // first, so that whoever waits asks after the cell has judged
		close(run.done)
	}
}

func (p *prober[R]) inFlight() <-chan struct{} {
	if p.current == nil {
		return nil
	}
	if p.current.done == nil {
		p.current.done = make(chan struct{})
	}
	return p.current.done
}

func (p *prober[R]) drop() {
	p.posted.Swap(nil).partDone()
	if p.current != nil {
		p.abandon(p.cell.health.watched(), context.Canceled)
		p.owner.probeDropped()
		p.release()
	}
}
