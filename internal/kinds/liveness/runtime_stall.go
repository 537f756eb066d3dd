package liveness

import (
	"fmt"
	"time"

	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/stall"
	"github.com/nodehealth/nodehealth/internal/wakeup"
	"github.com/nodehealth/nodehealth/messages"
)

// runtimeStall is that of the runtime's own actors. The ticker owns it, and publishes it itself, so that a
// wedged actor cannot leave a stale 200 behind.
type runtimeStall struct {
	gauge   stall.Gauge
	timeout rules.Timeout
	held    bool // at the last tick
}

// Unanswered takes, at each tick, the actor that has owed an answer for longest. since is Never if none does.
func (l *Liveness) Unanswered(now, since time.Duration, path string) {
	r, life := &l.runtime, l.node.Life()
	r.timeout.Tune(now, time.Duration(l.timeout.Load()), r.held)
	report := rules.StallReport{Kind: messages.StallRuntime, Source: path, Timeout: r.timeout.Length}
	if life.Armed() && since != rules.Never {
		since = max(since, l.node.ArmedAt(), l.board.StarvedAt()) // an actor that waits for a core is not stuck
		report.StallReading = rules.Unexcused(now-since, r.timeout.For(since))
		report.Stopped = l.node.Wall().Add(since - now).Round(time.Second)
	}
	if before, entered := r.gauge.Set(stall.Reading{StallReport: report, Epoch: life.Epoch()}); entered {
		l.hooks.Entered(before, report, func(age string) (string, *evidence.Suspects) {
			return fmt.Sprintf("the health runtime's own actor %s has not answered for %s", path, age), &evidence.Suspects{Inside: wakeup.Frame}
		})
		l.cell.Wake()
	}
	if report.Holds() || r.held { // at each tick, since no actor may be left to end a wait
		// The aggregator may be the one that is wedged, and a restart must not come unexplained.
		verdict, _ := l.decide(nil)
		l.hooks.Changed(messages.Change{At: l.node.Wall(), Path: messages.PathLiveness, Verdict: verdict})
	}
	r.held = report.Holds()
}
