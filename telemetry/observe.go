package telemetry

import (
	"context"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/nodehealth/nodehealth/messages"
)

// reportTimeout leaves a scrape time to deliver the verdicts when the aggregator is wedged.
const reportTimeout = 2 * time.Second

func (m *meters) observe(config Config) {
	if m.registration != nil {
		return
	}
	m.registration = usable(m.meter.RegisterCallback(func(ctx context.Context, observer metric.Observer) error {
		c := collection{meters: m, observer: observer, node: keyNode.String(config.Node)}
		ready, live := config.Verdicts()
		c.put(m.ready, oneIf(ready))
		c.put(m.live, oneIf(live))

		ctx, cancel := context.WithTimeout(ctx, patience(ctx))
		defer cancel()
		// The error is not passed on: a periodic reader would drop the verdicts with it.
		if report, err := config.Report(ctx); err == nil {
			c.report(report)
		}
		return nil
	}, m.observed...))
}

// patience is at most half of the time that the collection has left, since the SDK discards one
// that outlasts its own deadline.
func patience(ctx context.Context) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return min(reportTimeout, time.Until(deadline)/2)
	}
	return reportTimeout
}

func (m *meters) unobserve() {
	if m.registration != nil {
		handle(m.registration.Unregister())
	}
}

// collection is one reading of the observed metrics.
type collection struct {
	*meters
	observer metric.Observer
	node     attribute.KeyValue
}

func (c collection) put(instrument metric.Int64Observable, value int64, attributes ...attribute.KeyValue) {
	c.observer.ObserveInt64(instrument, value, metric.WithAttributes(append(attributes, c.node)...))
}

func (c collection) report(report *messages.Report) {
	c.observer.ObserveFloat64(c.pauseTime, float64(report.Paused), metric.WithAttributes(c.node))
	for _, s := range shownStatuses(report) {
		for _, status := range []messages.Status{messages.Up, messages.Degraded, messages.Down} {
			c.put(c.status, oneIf(s.Status == status), keyComponent.String(s.path), keyState.String(string(status)))
		}
	}
	detailed := shownDetails(report)
	for _, s := range detailed {
		c.details(keyComponent.String(s.path), s.Details)
	}
	c.routes(detailed)
}

func (c collection) details(component attribute.KeyValue, details messages.Details) {
	switch d := details.(type) {
	case *messages.LivenessDetails:
		c.put(c.fatalErrors, d.FatalErrors)
		if d.PutOff != nil {
			c.put(c.putOff, 1, keyBy.String(string(d.PutOff.By)))
		}
		for by, count := range d.RestartsPutOff {
			c.put(c.putOffs, count, keyBy.String(string(by)))
		}
		for _, clock := range d.Clocks {
			c.observer.ObserveFloat64(c.stallAge, float64(clock.Age), metric.WithAttributes(c.node, keyStall.String(string(clock.Kind))))
			if clock.Finding != "" {
				c.put(c.stallFinding, 1, keyStall.String(string(clock.Kind)), keyFinding.String(string(clock.Finding)))
			}
		}
	case *messages.StoreDetails:
		c.put(c.storeCalls, int64(d.Calls.Succeeded), component, keyOutcome.String("succeeded"))
		c.put(c.storeCalls, int64(d.Calls.Failed), component, keyOutcome.String("failed"))
		c.put(c.storeCalls, int64(d.Calls.Cancelled), component, keyOutcome.String("cancelled"))
		if d.Calls.Doubtful > 0 {
			c.put(c.storeCalls, int64(d.Calls.Doubtful), component, keyOutcome.String("doubtful"))
		}
	case *messages.LeaseGroupDetails:
		c.put(c.partitions, int64(len(d.Owned)), component, keySet.String("owned"))
		c.put(c.partitions, int64(len(d.Share)), component, keySet.String("share"))
	case *messages.SubscriptionDetails:
		if !d.SampledAt.IsZero() { // a lag that was never read is not zero
			c.put(c.lag, d.Lag, component)
			c.put(c.parked, d.Parked, component)
		}
	case *messages.ExecutorDetails:
		c.put(c.inFlight, d.CommandsInFlight)
	case *messages.PeersDetails:
		for state, peers := range map[string]messages.PeerList{"in_reach": d.InReach, "unreachable": d.Unreachable, "restarting": d.Restarting, "stalled": d.Stalled} {
			c.put(c.peers, int64(peers.Count), keyState.String(state))
		}
		for reason, count := range d.Dropped {
			c.put(c.digestsDropped, count, keyReason.String(reason))
		}
	case *messages.ActorsDetails:
		c.actorDetails(component, d)
	case *messages.SupervisorDetails:
		c.put(c.supervisorErrors, d.ErrorsTotal, component)
		for _, state := range messages.SupervisorStates() {
			c.put(c.supervisorStatus, oneIf(d.State == state), component, keyState.String(string(state)))
		}
	default:
		c.serviceDetails(component, details)
	}
}

func oneIf(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}
