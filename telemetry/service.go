package telemetry

import (
	"maps"
	"slices"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/nodehealth/nodehealth/messages"
)

// serviceMeters are those of routes, jobs, listeners and the process.
type serviceMeters struct {
	requests, requestsInFlight, routeStatus metric.Int64Observable
	runs, running, lastSuccess, accepted    metric.Int64Observable
	goroutines                              metric.Int64Observable
	descriptors, memory                     supplyMeters
}

// supplyMeters are those of something that the process can run out of. OpenTelemetry wants the sum over an
// instrument's attributes to have a meaning, so the usage and the limit each have their own. The one that has
// both is a gauge, which says that its values do not add up.
type supplyMeters struct{ usage, limit, both metric.Int64Observable }

func (m *meters) newSupplyMeters(name, unit, used string) supplyMeters {
	return supplyMeters{
		usage: m.level(name+".usage", unit, used+"."),
		limit: m.level(name+".limit", unit, "The limit of "+name+".usage."),
		both:  m.gauge(name, unit, used+", and the limit. Prefer "+name+".usage and "+name+".limit."),
	}
}

func (m *meters) newServiceMeters() serviceMeters {
	return serviceMeters{
		requests:         m.counter("nodehealth.route.requests", "{request}", "Requests to a route that have ended, by outcome."),
		requestsInFlight: m.level("nodehealth.routes.in_flight", "{request}", "Requests to a server that are under way."),
		routeStatus:      m.level("nodehealth.route.trouble", "{route}", "1 for the state and the reason of a route, while it is not UP."),
		runs:             m.counter("nodehealth.job.runs", "{run}", "Runs of a job that have ended, by outcome."),
		running:          m.level("nodehealth.job.running", "{run}", "Runs of a job that are under way."),
		lastSuccess:      m.gauge("nodehealth.job.last_success", "s", "When a run of a job last succeeded, in Unix time."),
		accepted:         m.counter("nodehealth.listener.accepted", "{connection}", "Connections that a listener has accepted."),
		descriptors:      m.newSupplyMeters("nodehealth.process.descriptors", "{descriptor}", "File descriptors that the process has open"),
		memory:           m.newSupplyMeters("nodehealth.process.memory", "By", "Memory that the process's cgroup uses and the kernel cannot reclaim"),
		goroutines:       m.level("nodehealth.process.goroutines", "{goroutine}", "Goroutines of the process."),
	}
}

func (c collection) serviceDetails(component attribute.KeyValue, details messages.Details) {
	switch d := details.(type) {
	case *messages.RoutesDetails:
		c.put(c.requestsInFlight, d.InFlight, component)
	case *messages.JobDetails:
		c.outcomes(c.runs, d.Runs, d.Failed, component)
		c.put(c.running, int64(d.Running), component)
		if !d.LastSuccess.IsZero() {
			c.put(c.lastSuccess, d.LastSuccess.Unix(), component)
		}
	case *messages.ListenerDetails:
		c.put(c.accepted, int64(d.Accepted), component)
	case *messages.ProcessDetails:
		c.supply(c.descriptors, d.Descriptors, d.DescriptorLimit)
		c.supply(c.memory, d.MemoryBytes, d.MemoryLimitBytes)
		if d.Goroutines > 0 {
			c.put(c.goroutines, int64(d.Goroutines))
		}
	}
}

func (c collection) outcomes(instrument metric.Int64Observable, ended, failed uint64, attributes ...attribute.KeyValue) {
	c.put(instrument, int64(ended-failed), append(attributes, keyOutcome.String("ended"))...)
	c.put(instrument, int64(failed), append(attributes, keyOutcome.String("failed"))...)
}

func (c collection) supply(meters supplyMeters, used, limit int64) {
	if limit > 0 {
		c.put(meters.usage, used)
		c.put(meters.limit, limit)
		c.put(meters.both, used, keySet.String("used"))
		c.put(meters.both, limit, keySet.String("limit"))
	}
}

// routes caps those of all the servers together.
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
		c.outcomes(c.requests, route.Requests, route.Failed, server, name)
		if route.Status != messages.Up {
			c.put(c.routeStatus, 1, server, name, keyState.String(string(route.Status)), keyReason.String(string(route.Reason)))
		}
	}
}
