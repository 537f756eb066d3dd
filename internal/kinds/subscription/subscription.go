// Package subscription is the component that judges a reader of a log by its samples.
package subscription

import (
	"context"
	"strconv"
	"time"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/probe"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/stall"
	"github.com/nodehealth/nodehealth/internal/text"
	"github.com/nodehealth/nodehealth/internal/waitgraph"
	"github.com/nodehealth/nodehealth/messages"
)

const (
	readOperation  = "read"
	maxPauseReason = 256
)

// Kind describes this kind of component to the runtime.
var Kind = &component.Kind{
	Noun: "subscription", Section: rules.SectionSubscriptions, Reports: messages.KindSubscription, Lasting: true,
	Accepts: component.WaitsOn | component.Critical, Thresholds: rules.SubscriptionThresholds | rules.FailureThresholds | rules.ProbeThresholds,
}

// Subscription reads the position of one subscription at each sample.
type Subscription struct {
	stall.Base
	probe.Always
	read func(context.Context) (messages.SubscriptionReading, error)

	// Under the cell's mutex.
	rule    rules.Subscription
	prober  probe.Prober[messages.SubscriptionReading]
	restart stall.Restart
	absence *stall.Absence // nil unless the subscription is critical
}

// New returns a subscription that has not been read yet.
func New(base stall.Base, settings component.Settings, read func(context.Context) (messages.SubscriptionReading, error)) *Subscription {
	cell, board, o := base.Cell, base.Board, settings.Options
	s := &Subscription{Base: base, read: read, restart: board.NewRestart(cell, o)}
	s.prober.Init(cell, s, "the reader", &s.restart, o)
	if settings.Critical {
		work := waitgraph.Work{Title: "a partition of the subscription " + strconv.Quote(settings.Name), Doubt: "has entries waiting, and is not being read"}
		s.absence = board.NewAbsence(cell, settings, messages.StallSubscription, work, "has been stuck")
	}
	s.Tune(0, o)
	return s
}

// Pause notes that the host has paused a partition.
func (s *Subscription) Pause(partition int, reason string) {
	reason = text.Cut(s.Node.Scrub(reason), maxPauseReason)
	s.Cell.Update(func(now rules.Stamp) { s.rule.Pause(now.Wall, partition, reason) })
}

// Resume notes that a partition runs again.
func (s *Subscription) Resume(partition int) {
	s.Cell.Update(func(rules.Stamp) { s.rule.Resume(partition) })
}

// Tune implements [component.Component].
func (s *Subscription) Tune(now time.Duration, o rules.Options) {
	s.rule.LagDegradedAt, s.rule.ParkedDegradedAt = o.LagDegradedAt, o.ParkedDegradedAt
	s.rule.StuckAfter, s.rule.FailureWindow = o.SubscriptionStuckAfter, o.FailureWindow
	s.prober.Tune(now, o)
	s.restart.Tune(now, o)
	s.absence.Tune(now, o)
}

// Moved implements [component.Component].
func (s *Subscription) Moved() bool { return s.prober.Moved() }

// Advance implements [component.Component].
func (s *Subscription) Advance(now rules.Stamp) {
	s.prober.Advance(now)
	if s.absence != nil {
		life := s.Node.Life()
		s.absence.Track(now.At, s.rule.UnreadSince(now.At, life.Armed() && !life.Has(rules.Standby)))
	}
}

// Judge implements [component.Component].
func (s *Subscription) Judge(now time.Duration) (messages.Verdict, time.Duration) {
	verdict := s.rule.Verdict(now)
	if s.absence.Holds() {
		verdict = s.rule.Stalled()
	}
	return verdict, min(s.rule.Deadline(now), s.prober.Deadline(now))
}

// Details implements [component.Component].
func (s *Subscription) Details(time.Duration) messages.Details {
	details := s.rule.Details()
	details.LastError = s.Cell.Errors().Last()
	return details
}

// IsSymptom implements [component.Component].
func (s *Subscription) IsSymptom(now time.Duration, verdict messages.Verdict) bool {
	return verdict.Reason != messages.ReasonPaused && s.Board.NamedAway(now, s.Waits)
}

// Call implements [probe.Owner].
func (s *Subscription) Call(ctx context.Context) (messages.SubscriptionReading, error) {
	return s.read(ctx)
}

// ProbeEnded implements [probe.Owner].
func (s *Subscription) ProbeEnded(now rules.Stamp, reading messages.SubscriptionReading, err error) {
	if err != nil {
		s.Cell.StoreRetriedError(err, readOperation, !s.rule.EverRead())
		s.rule.ReadFailed()
		return
	}
	// An outage costs the node its leases, and a reader of no partitions finds no lag. The backlog is there all the same.
	if len(reading.Partitions) == 0 && s.rule.HadPartitions() && s.storeIsAway(now.At) {
		s.rule.ReadFailed()
		return
	}
	s.rule.Read(now, reading)
	s.Cell.Errors().Clear(readOperation)
}

func (s *Subscription) storeIsAway(now time.Duration) bool {
	return s.Board.NamedAway(now, s.Waits) || stall.AnyAway(s.Board.StoresFor(now, component.WritePath), now)
}
