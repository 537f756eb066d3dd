package telemetry

import (
	"cmp"
	"context"
	"maps"
	"slices"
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
		c.put(readyMetric, oneIf(ready))
		c.put(liveMetric, oneIf(live))

		ctx, cancel := context.WithTimeout(ctx, patience(ctx))
		defer cancel()
		// The error is not passed on: a periodic reader would drop the verdicts with it.
		if report, err := config.Report(ctx); err == nil {
			c.report(report)
		}
		return nil
	}, slices.Collect(maps.Values(m.observed))...))
}

// patience returns how long to wait for the report. That is at most half of the time that the collection has left,
// because the SDK discards a collection that outlasts its deadline.
func patience(ctx context.Context) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return min(reportTimeout, time.Until(deadline)/2)
	}
	return reportTimeout
}

// collection is one reading of the observed metrics.
type collection struct {
	*meters
	observer metric.Observer
	node     attribute.KeyValue
}

func (c collection) put(instrument *reading, value int64, attributes ...attribute.KeyValue) {
	c.observer.ObserveInt64(c.observed[instrument].(metric.Int64Observable), value, metric.WithAttributes(append(attributes, c.node)...))
}

func (c collection) putSeconds(instrument *reading, value messages.Seconds, attributes ...attribute.KeyValue) {
	c.observer.ObserveFloat64(c.observed[instrument].(metric.Float64Observable), float64(value), metric.WithAttributes(append(attributes, c.node)...))
}

func (c collection) report(report *messages.Report) {
	c.putSeconds(pauseTimeMetric, report.Paused)
	for _, s := range shownStatuses(report) {
		for _, status := range []messages.Status{messages.Up, messages.Degraded, messages.Down} {
			c.put(statusMetric, oneIf(s.Status == status), keyComponent.String(s.path), keyState.String(string(status)))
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
		c.put(fatalErrorsMetric, d.FatalErrors)
		if d.PutOff != nil {
			c.put(putOffMetric, 1, keyBy.String(string(d.PutOff.By)))
		}
		for by, count := range d.RestartsPutOff {
			c.put(putOffsMetric, count, keyBy.String(string(by)))
		}
		for _, clock := range d.Clocks {
			c.putSeconds(stallAgeMetric, clock.Age, keyStall.String(string(clock.Kind)))
			if clock.Finding != "" {
				c.put(stallFindingMetric, 1, keyStall.String(string(clock.Kind)), keyFinding.String(string(clock.Finding)))
			}
		}
	case *messages.StoreDetails:
		c.put(storeCallsMetric, int64(d.Calls.Succeeded), component, keyOutcome.String("succeeded"))
		c.put(storeCallsMetric, int64(d.Calls.Failed), component, keyOutcome.String("failed"))
		c.put(storeCallsMetric, int64(d.Calls.Cancelled), component, keyOutcome.String("cancelled"))
		if d.Calls.Doubtful > 0 {
			c.put(storeCallsMetric, int64(d.Calls.Doubtful), component, keyOutcome.String("doubtful"))
		}
	case *messages.LeaseGroupDetails:
		c.put(partitionsMetric, int64(len(d.Owned)), component, keySet.String("owned"))
		c.put(partitionsMetric, int64(len(d.Share)), component, keySet.String("share"))
	case *messages.SubscriptionDetails:
		if !d.SampledAt.IsZero() { // a lag that was never read is not zero
			c.put(lagMetric, d.Lag, component)
			c.put(parkedMetric, d.Parked, component)
		}
	case *messages.ExecutorDetails:
		c.put(inFlightMetric, d.CommandsInFlight)
	case *messages.PeersDetails:
		for state, peers := range map[string]messages.PeerList{"in_reach": d.InReach, "unreachable": d.Unreachable, "restarting": d.Restarting, "stalled": d.Stalled} {
			c.put(peersMetric, int64(peers.Count), keyState.String(state))
		}
		for reason, count := range d.Dropped {
			c.put(digestsDroppedMetric, count, keyReason.String(reason))
		}
	case *messages.ActorsDetails:
		c.actorDetails(component, d)
	case *messages.SupervisorDetails:
		c.put(supervisorErrorsMetric, d.ErrorsTotal, component)
		for _, state := range messages.SupervisorStates() {
			c.put(supervisorStatusMetric, oneIf(d.State == state), component, keyState.String(string(state)))
		}
	case *messages.RoutesDetails:
		c.put(requestsInFlightMetric, d.InFlight, component)
	case *messages.JobDetails:
		c.outcomes(runsMetric, d.Runs, d.Failed, component)
		c.put(runningMetric, int64(d.Running), component)
		if !d.LastSuccess.IsZero() {
			c.put(lastSuccessMetric, d.LastSuccess.Unix(), component)
		}
	case *messages.ListenerDetails:
		c.put(acceptedMetric, int64(d.Accepted), component)
	case *messages.ProcessDetails:
		c.supply(descriptorsMetric, d.Descriptors, d.DescriptorLimit)
		c.supply(memoryMetric, d.MemoryBytes, d.MemoryLimitBytes)
		if d.Goroutines > 0 {
			c.put(goroutinesMetric, int64(d.Goroutines))
		}
	}
}

func oneIf(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}

func (c collection) actorDetails(component attribute.KeyValue, d *messages.ActorsDetails) {
	if d.Requests != nil {
		c.put(actorRequestsMetric, int64(d.Requests.Answered), component, keyOutcome.String("answered"))
		c.put(actorRequestsMetric, int64(d.Requests.Unanswered), component, keyOutcome.String("unanswered"))
	}
	if d.DeadLetters != nil { // the system's own component, which has no actors
		c.put(deadLettersMetric, int64(d.DeadLetters.Total), component)
		c.put(unwatchedMetric, int64(cmp.Or(d.Unwatched, &messages.UnwatchedActors{}).Count), component)
		return
	}
	c.put(mailboxDepthMetric, int64(d.DeepestMailbox), component)
	c.put(actorsMetric, int64(d.Count), component)
	c.putSeconds(mailboxWaitMetric, cmp.Or(d.Backlog, &messages.Backlog{}).Wait, component)
}

func (c collection) outcomes(instrument *reading, ended, failed uint64, attributes ...attribute.KeyValue) {
	c.put(instrument, int64(ended-failed), append(attributes, keyOutcome.String("ended"))...)
	c.put(instrument, int64(failed), append(attributes, keyOutcome.String("failed"))...)
}

func (c collection) supply(meters supplyReadings, used, limit int64) {
	if limit > 0 {
		c.put(meters.usage, used)
		c.put(meters.limit, limit)
		c.put(meters.both, used, keySet.String("used"))
		c.put(meters.both, limit, keySet.String("limit"))
	}
}

// routes observes the routes of all the servers, which share one cap.
func (c collection) routes(components []shown) {
	var all []shown
	for _, s := range components {
		if server, isServer := s.Details.(*messages.RoutesDetails); isServer {
			for _, name := range slices.Sorted(maps.Keys(server.Routes)) {
				all = append(all, shown{s.path, &messages.Component{Name: name, Verdict: server.Routes[name].Verdict, Details: server}})
			}
		}
	}
	for _, s := range leastHealthy(all, maxRoutes) {
		server, name, route := keyComponent.String(s.path), keyRoute.String(s.Name), s.Details.(*messages.RoutesDetails).Routes[s.Name]
		c.outcomes(requestsMetric, route.Requests, route.Failed, server, name)
		if route.Status != messages.Up {
			c.put(routeStatusMetric, 1, server, name, keyState.String(string(route.Status)), keyReason.String(string(route.Reason)))
		}
	}
}
