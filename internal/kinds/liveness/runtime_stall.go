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

// runtimeStall is the stall of the runtime's own actors. The ticker measures and publishes it, so that a stuck actor
// cannot leave the node looking live.
type runtimeStall struct {
	gauge   stall.Gauge
	timeout rules.Timeout
	held    bool // the stall held at the last tick
}

// Unanswered takes, at each tick, the actor that has left a wake-up unanswered for longest. The time since is Never if
// every actor has answered.
func (l *Liveness) Unanswered(now, since time.Duration, path string) {
	r, life := &l.runtime, l.Node.Life()
	earlier, _ := r.gauge.Read(life)
	r.timeout.Tune(now, time.Duration(l.timeout.Load()), r.held)
	report := rules.StallReport{Kind: messages.StallRuntime, Source: path, Timeout: r.timeout.Length}
	if life.Armed() && since != rules.Never {
		since = max(since, l.Node.ArmedAt(), l.Board.StarvedAt()) // an actor that waits for a core is not stuck
		report.StallReading = rules.Unexcused(now-since, r.timeout.For(since))
		report.StillSince = since
		report.Date(now, l.Node.Wall, earlier.StallReport)
	}
	before, entered := r.gauge.Set(stall.Reading{StallReport: report, Epoch: life.Epoch()})
	if entered {
		l.hooks.Entered(before, report, func(age string) (string, *evidence.Suspects) {
			return fmt.Sprintf("the health runtime's own actor %q has not answered for %s", path, age), &evidence.Suspects{Inside: wakeup.Frame}
		})
		l.Cell.Wake()
	}
	if report.Holds() || r.held { // at each tick, since no actor may be left to end a wait
		// The change is announced from here, because the aggregator may be the stuck actor. A restart must not come
		// unexplained.
		verdict, _ := l.decide(nil)
		l.hooks.Changed(messages.Change{At: l.Node.Wall(), Path: messages.PathLiveness, Verdict: verdict})
	}
	r.held = report.Holds()
}
