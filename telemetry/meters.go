package telemetry

import (
	"go.opentelemetry.io/otel/metric"
)

// probeBuckets reach from a ping on the same host to past the default probe timeout, in seconds.
var probeBuckets = []float64{0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 30}

// meters are the instruments of one runtime.
type meters struct {
	meter        metric.Meter
	observed     []metric.Observable
	registration metric.Registration // nil unless they are being observed

	serviceMeters
	actorMeters
	transitions   metric.Int64Counter
	probeDuration metric.Float64Histogram

	ready, live, status, fatalErrors    metric.Int64Observable
	storeCalls, partitions, lag, parked metric.Int64Observable
	inFlight, stallFinding              metric.Int64Observable
	supervisorStatus, supervisorErrors  metric.Int64Observable
	peers, digestsDropped               metric.Int64Observable
	putOff, putOffs                     metric.Int64Observable
	pauseTime, stallAge                 metric.Float64Observable
}

func newMeters(meter metric.Meter) *meters {
	m := &meters{meter: meter}

	// The unit is not "1", which Prometheus would name nodehealth_ready_ratio.
	m.ready = m.gauge("nodehealth.ready", "{node}", "1 while the node can serve traffic, else 0.")
	m.live = m.gauge("nodehealth.live", "{node}", "0 while the process is stuck or has met a fatal error, else 1.")
	m.status = m.level("nodehealth.component.status", "{component}", "1 for the state that a component is in, and 0 for the others.")
	m.fatalErrors = m.counter("nodehealth.fatal.errors", "{error}", "Fatal errors reported.")
	m.stallFinding = m.level("nodehealth.stall.finding", "{stall}", "1 for the finding of the furthest clock of a kind, while it has one.")
	m.putOff = m.level("nodehealth.restart.put_off", "{node}", "1 for what puts the node's restart off, while a stall holds and it is live.")
	m.putOffs = m.counter("nodehealth.restarts.put_off", "{restart}", "Restarts put off, by what. With observeOnly, those that would have been.")
	m.peers = m.level("nodehealth.peers", "{node}", "The node's peers that are in reach, unreachable, restarting for a stall, and stalled.")
	m.digestsDropped = m.counter("nodehealth.peers.digests.dropped", "{digest}", "Digests of peers that could not be used, by reason.")
	m.storeCalls = m.counter("nodehealth.store.calls", "{call}", "The host's calls to a store, by outcome.")
	m.partitions = m.level("nodehealth.ownership.partitions", "{partition}", "Partitions of a lease group that the node owns, and that are its share.")
	m.lag = m.level("nodehealth.subscription.lag", "{entry}", "Entries that a subscription has yet to handle on this node.")
	m.parked = m.level("nodehealth.subscription.parked", "{entry}", "Entries that a subscription has set aside after failing.")
	m.inFlight = m.level("nodehealth.executor.in_flight", "{command}", "Commands that have begun and not ended.")
	m.supervisorStatus = m.level("nodehealth.supervisor.status", "{supervisor}", "1 for the state that a supervisor is in, and 0 for the others.")
	m.supervisorErrors = m.counter("nodehealth.supervisor.errors", "{error}", "Errors of a supervisor's runs and tasks.")
	m.serviceMeters = m.newServiceMeters()
	m.actorMeters = m.newActorMeters()

	m.pauseTime = usable(meter.Float64ObservableCounter("nodehealth.pause.time", metric.WithUnit("s"),
		metric.WithDescription("Time lost to pauses of the whole process.")))
	m.stallAge = usable(meter.Float64ObservableGauge("nodehealth.stall.age", metric.WithUnit("s"),
		metric.WithDescription("For how long work of a kind has not moved while its stores answered.")))
	m.observed = append(m.observed, m.pauseTime, m.stallAge)

	m.transitions = usable(meter.Int64Counter("nodehealth.component.transitions", metric.WithUnit("{transition}"),
		metric.WithDescription("Changes of a component's status or reason, by the new ones.")))
	m.probeDuration = usable(meter.Float64Histogram("nodehealth.store.probe.duration", metric.WithUnit("s"),
		metric.WithDescription("How long the probes of a store took, by outcome."),
		metric.WithExplicitBucketBoundaries(probeBuckets...)))
	return m
}

func (m *meters) gauge(name, unit, description string) metric.Int64Observable {
	return m.keep(m.meter.Int64ObservableGauge(name, metric.WithUnit(unit), metric.WithDescription(description)))
}

func (m *meters) level(name, unit, description string) metric.Int64Observable {
	return m.keep(m.meter.Int64ObservableUpDownCounter(name, metric.WithUnit(unit), metric.WithDescription(description)))
}

func (m *meters) counter(name, unit, description string) metric.Int64Observable {
	return m.keep(m.meter.Int64ObservableCounter(name, metric.WithUnit(unit), metric.WithDescription(description)))
}

func (m *meters) keep(instrument metric.Int64Observable, err error) metric.Int64Observable {
	m.observed = append(m.observed, usable(instrument, err))
	return instrument
}

// usable reports the error and goes on: the SDK returns a working instrument beside one.
func usable[Instrument any](instrument Instrument, err error) Instrument {
	handle(err)
	return instrument
}
