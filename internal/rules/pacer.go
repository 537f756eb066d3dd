package rules

import "time"

const (
	// An abandoned probe is a goroutine that may never return, so probing slows down as such probes pile up. Probing
	// never stops, or a store that came back would go unnoticed.
	backOffAtAbandoned = 3
	crawlAtAbandoned   = 256
	maxBackOff         = 5 * time.Minute
	crawlingBackOff    = time.Hour
)

// ProbeTimeout is how long a probe, a subscription's read or a condition's check may take.
func ProbeTimeout(storeDownAfter time.Duration) time.Duration {
	return max(storeDownAfter, time.Second)
}

// Pacer allows one probe at a time, and slows probing down while earlier probes ignore their cancellation.
type Pacer struct {
	Timeout time.Duration

	running   moment
	abandoned int    // the abandoned probes that have not returned
	outSince  moment // since when there has always been such a probe
	backOff   time.Duration
	lastLost  moment // when the latest probe was abandoned, if that began a back-off
}

// Running reports whether a probe is under way.
func (p *Pacer) Running() bool { return p.running.set }

// CanStart reports whether a probe may start now.
func (p *Pacer) CanStart(now time.Duration) bool {
	return !p.running.set && !p.lastLost.within(now, p.backOff)
}

// Start notes a probe's start.
func (p *Pacer) Start(now time.Duration) { p.running = at(now) }

// End notes that the running probe returned in time. The next probe need not wait: a store that answers again must be
// probed at the usual pace, whatever its old probes are doing.
func (p *Pacer) End() { p.running, p.lastLost = moment{}, moment{} }

// Overdue reports whether the running probe must be abandoned.
func (p *Pacer) Overdue(now time.Duration) bool { return p.running.aged(now, p.Timeout) }

// Abandon gives up on the running probe.
func (p *Pacer) Abandon(now time.Duration) {
	p.running = moment{}
	p.abandoned++
	p.outSince.keepWhile(true, now)
	if p.abandoned >= backOffAtAbandoned {
		p.backOff = min(max(2*p.backOff, p.Timeout), maxBackOff)
		p.lastLost = at(now)
	}
	if p.abandoned >= crawlAtAbandoned {
		p.backOff = crawlingBackOff
	}
}

// Ignored reports whether, for at least length, there has always been an abandoned probe that has not returned.
func (p *Pacer) Ignored(now, length time.Duration) bool { return p.outSince.aged(now, length) }

// AbandonedReturned notes that an abandoned probe has come back at last.
func (p *Pacer) AbandonedReturned() {
	p.abandoned--
	if p.abandoned == 0 {
		p.outSince = moment{}
	}
	// A probe that returns makes room for another, so it ends the back-off. Whatever held the probe up has ended, and only a
	// new probe can end the stall that the old one caused.
	p.lastLost = moment{}
	if p.abandoned < backOffAtAbandoned || p.backOff == crawlingBackOff {
		p.backOff = 0
	}
}

// Deadline returns when the running probe times out, or when a back-off ends.
func (p *Pacer) Deadline(now time.Duration) time.Duration {
	return min(p.running.due(now, p.Timeout), p.lastLost.due(now, p.backOff))
}
