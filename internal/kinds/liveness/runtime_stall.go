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

// RuntimeHooks are how the runtime stall is told of without an actor. They must not block.
type RuntimeHooks struct {
	Entered func(before, now rules.StallReport, describe stall.Describe)
	// Changed fills in the node's verdicts, and tells of the change.
	Changed func(messages.Change)
}

// runtimeStall is that of the runtime's own actors. The ticker owns it, and publishes it itself, so that a
// wedged actor cannot leave a stale 200 behind.
type runtimeStall struct {
	hooks   RuntimeHooks
	gauge   stall.Gauge
	holding holding
	timeout rules.Timeout
	told    bool // that it holds
}

// Unanswered takes, at each tick, the actor that has owed an answer for longest. since is Never if none does.
func (l *Liveness) Unanswered(now, since time.Duration, path string) {
	r, life := &l.runtime, l.node.Life()
	r.timeout.Tune(now, time.Duration(l.timeout.Load()), r.told)
	report := rules.StallReport{Kind: messages.StallRuntime, Source: path, Timeout: r.timeout.Length}
	if life.Armed() && since != rules.Never {
		since = max(since, l.node.ArmedAt())
		report.StallReading = rules.Unexcused(now-since, r.timeout.For(since))
	}
	before, entered := r.gauge.Set(stall.Reading{StallReport: report, Epoch: life.Epoch()})
	if !entered {
		return
	}
	r.hooks.Entered(before, report, func(age string) (string, []evidence.Suspects) {
		return fmt.Sprintf("the health runtime's own actor %s has not answered for %s", path, age), []evidence.Suspects{evidence.Inside(wakeup.Frame)}
	})
	var bits uint64
	if report.Holds() {
		bits = stall.Bit(messages.StallRuntime)
	}
	r.holding.set(life, bits)
	l.cell.Wake()
	if report.Holds() != r.told {
		// The aggregator may be the one that is wedged, and a restart must not come unexplained.
		r.told = report.Holds()
		verdict, _ := l.assess(life)
		r.hooks.Changed(messages.Change{At: l.node.Wall(), Path: messages.PathLiveness, Verdict: verdict})
	}
}
