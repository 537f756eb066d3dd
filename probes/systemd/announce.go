package systemd

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/probes/internal/ask"
	"github.com/nodehealth/nodehealth/probes/internal/feed"
)

const (
	// lookEvery is how often a message that could not be sent is tried again. It also paces the status, which needs a report.
	lookEvery = 250 * time.Millisecond
	// maxCauses keeps the status to one line, far below the 4 KiB that systemd reads.
	maxCauses = 3
)

// published is what can be read of the node without asking the aggregator.
type published struct {
	state       messages.State
	ready, live bool
}

// announcer remembers what systemd has been told.
type announcer struct {
	*notifier
	saidReady, saidStopping bool
	saidStatus              string
	described               published // what the node was when the status was last made
	stale                   bool      // the status must be made again
}

func (n *notifier) announce(ctx context.Context) {
	events := feed.New(n.health.Subscribe).Open()
	defer events.Close()
	look := time.Tick(lookEvery)

	a := announcer{notifier: n, stale: true}
	for ctx.Err() == nil {
		a.sayLifecycle()
		select {
		case <-events.Ready():
			changed := events.Changed(func(*messages.Change) bool { return true })
			a.stale = a.stale || changed
		case <-look:
			a.sayStatus(ctx)
		case <-ctx.Done():
		}
	}
	a.sayLifecycle() // the host may have stopped the node just before it cancelled ctx
}

func (a *announcer) sayLifecycle() {
	state := a.health.State()
	if !a.saidReady && a.health.StartedUp() {
		a.saidReady = a.send(daemon.SdNotifyReady)
	}
	if !a.saidStopping && (state == messages.Stopping || state == messages.Stopped) {
		a.saidStopping = a.send(daemon.SdNotifyStopping)
	}
}

func (a *announcer) sayStatus(ctx context.Context) {
	now := published{state: a.health.State(), ready: a.health.Ready(), live: a.health.Live()}
	if !a.stale && now == a.described {
		return
	}
	report, err := ask.Report(ctx, a.health)
	if ctx.Err() != nil {
		return
	}
	status := verdicts(now.state, now.ready, now.live) + "; " + ask.ErrNoAnswer.Error()
	if err == nil {
		status = verdicts(now.state, report.Ready, report.Live) + causes(report)
	}
	if status != a.saidStatus && a.send("STATUS="+status) {
		a.saidStatus = status
	}
	a.described, a.stale = now, err != nil || status != a.saidStatus
}

func verdicts(state messages.State, ready, live bool) string {
	not := map[bool]string{false: "not "}
	return fmt.Sprintf("%s, %sready, %slive", state, not[ready], not[live])
}

// causes gives paths and reason codes only: any local user can read a unit's status.
func causes(report *messages.Report) string {
	var text strings.Builder
	for _, path := range report.Causes[:min(len(report.Causes), maxCauses)] {
		if cause := report.Find(path); cause != nil {
			fmt.Fprintf(&text, "; %s is %s (%s)", path, cause.Status, cause.Reason)
		}
	}
	if more := len(report.Causes) - maxCauses; more > 0 {
		fmt.Fprintf(&text, "; and %d more", more)
	}
	return text.String()
}
