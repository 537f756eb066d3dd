package telemetry

import "go.opentelemetry.io/otel/metric"

// The observed metrics, whose values are read from the report at each collection.
var (
	// The unit is not "1", because Prometheus would then name the metric nodehealth_ready_ratio.
	readyMetric            = declare(gauge, "nodehealth.ready", "{node}", "1 while the node can serve traffic, else 0.")
	liveMetric             = declare(gauge, "nodehealth.live", "{node}", "0 while the process is stuck or has met a fatal error, else 1.")
	statusMetric           = declare(level, "nodehealth.component.status", "{component}", "1 for the state that a component is in, and 0 for the others.")
	fatalErrorsMetric      = declare(counter, "nodehealth.fatal.errors", "{error}", "Fatal errors reported.")
	stallFindingMetric     = declare(level, "nodehealth.stall.finding", "{stall}", "1 for the finding of the furthest clock of a kind, while it has one.")
	putOffMetric           = declare(level, "nodehealth.restart.put_off", "{node}", "1 for what puts the node's restart off, while a stall holds and it is live.")
	putOffsMetric          = declare(counter, "nodehealth.restarts.put_off", "{restart}", "Restarts put off, by what. With observeOnly, those that would have been.")
	peersMetric            = declare(level, "nodehealth.peers", "{node}", "The node's peers that are in reach, unreachable, restarting for a stall, and stalled.")
	digestsDroppedMetric   = declare(counter, "nodehealth.peers.digests.dropped", "{digest}", "Digests of peers that could not be used, by reason.")
	storeCallsMetric       = declare(counter, "nodehealth.store.calls", "{call}", "The host's calls to a store, by outcome.")
	partitionsMetric       = declare(level, "nodehealth.ownership.partitions", "{partition}", "Partitions of a lease group that the node owns, and that are its share.")
	lagMetric              = declare(level, "nodehealth.subscription.lag", "{entry}", "Entries that a subscription has yet to handle on this node.")
	parkedMetric           = declare(level, "nodehealth.subscription.parked", "{entry}", "Entries that a subscription has set aside after failing.")
	inFlightMetric         = declare(level, "nodehealth.executor.in_flight", "{command}", "Commands that have begun and not ended.")
	supervisorStatusMetric = declare(level, "nodehealth.supervisor.status", "{supervisor}", "1 for the state that a supervisor is in, and 0 for the others.")
	supervisorErrorsMetric = declare(counter, "nodehealth.supervisor.errors", "{error}", "Errors of a supervisor's runs and tasks.")
	pauseTimeMetric        = declare(floatCounter, "nodehealth.pause.time", "s", "Time lost to pauses of the whole process.")
	stallAgeMetric         = declare(floatGauge, "nodehealth.stall.age", "s", "For how long work of a kind has not moved while its stores answered.")

	// Routes, jobs, listeners and the process
	requestsMetric         = declare(counter, "nodehealth.route.requests", "{request}", "Requests to a route that have ended, by outcome.")
	requestsInFlightMetric = declare(level, "nodehealth.routes.in_flight", "{request}", "Requests to a server that are under way.")
	routeStatusMetric      = declare(level, "nodehealth.route.trouble", "{route}", "1 for the state and the reason of a route, while it is not UP.")
	runsMetric             = declare(counter, "nodehealth.job.runs", "{run}", "Runs of a job that have ended, by outcome.")
	runningMetric          = declare(level, "nodehealth.job.running", "{run}", "Runs of a job that are under way.")
	lastSuccessMetric      = declare(gauge, "nodehealth.job.last_success", "s", "When a run of a job last succeeded, in Unix time.")
	acceptedMetric         = declare(counter, "nodehealth.listener.accepted", "{connection}", "Connections that a listener has accepted.")
	goroutinesMetric       = declare(level, "nodehealth.process.goroutines", "{goroutine}", "Goroutines of the process.")
	descriptorsMetric      = declareSupply("nodehealth.process.descriptors", "{descriptor}", "File descriptors that the process has open")
	memoryMetric           = declareSupply("nodehealth.process.memory", "By", "Memory that the process's cgroup uses and the kernel cannot reclaim")

	// The host's actors
	mailboxDepthMetric  = declare(gauge, "nodehealth.actor.mailbox.depth", "{message}", "The deepest mailbox among the watched actors of a kind.")
	actorsMetric        = declare(level, "nodehealth.actors", "{actor}", "Watched actors of a kind that are running.")
	actorRequestsMetric = declare(counter, "nodehealth.actor.requests", "{request}", "Requests to the actors of a kind that have ended, by outcome.")
	deadLettersMetric   = declare(counter, "nodehealth.actor.dead_letters", "{message}", "The host's messages for actors that do not exist.")
	unwatchedMetric     = declare(level, "nodehealth.actors.unwatched", "{actor}", "Actors of a watched system that are not watched themselves.")
	mailboxWaitMetric   = declare(floatGauge, "nodehealth.actor.mailbox.wait", "s", "How long a message waits for the actor of a kind that is furthest behind.")
)

// probeBuckets reach from a ping on the same host to past the default probe timeout, in seconds.
var probeBuckets = []float64{0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 30}

// form is the sort of instrument that a metric has.
type form int

const (
	gauge form = iota // its values do not add up over its attributes
	level             // its values add up, and may fall
	counter
	floatGauge
	floatCounter
)

// A reading describes one observed metric.
type reading struct {
	form                    form
	name, unit, description string
}

// readings has every observed metric. Only declare adds to it, as the package is initialised.
var readings []*reading

func declare(form form, name, unit, description string) *reading {
	r := &reading{form, name, unit, description}
	readings = append(readings, r)
	return r
}

// supplyReadings describe something that the process can run out of. OpenTelemetry wants the sum over an instrument's
// attributes to have a meaning, so the usage and the limit each have their own instrument. The instrument that has
// both is a gauge, which says that its values do not add up.
type supplyReadings struct{ usage, limit, both *reading }

func declareSupply(name, unit, used string) supplyReadings {
	return supplyReadings{
		usage: declare(level, name+".usage", unit, used+"."),
		limit: declare(level, name+".limit", unit, "The limit of "+name+".usage."),
		both:  declare(gauge, name, unit, used+", and the limit. Prefer "+name+".usage and "+name+".limit."),
	}
}

func (r *reading) instrument(meter metric.Meter) (metric.Observable, error) {
	unit, description := metric.WithUnit(r.unit), metric.WithDescription(r.description)
	switch r.form {
	case gauge:
		return meter.Int64ObservableGauge(r.name, unit, description)
	case level:
		return meter.Int64ObservableUpDownCounter(r.name, unit, description)
	case counter:
		return meter.Int64ObservableCounter(r.name, unit, description)
	case floatGauge:
		return meter.Float64ObservableGauge(r.name, unit, description)
	default:
		return meter.Float64ObservableCounter(r.name, unit, description)
	}
}

// meters are the instruments of one runtime.
type meters struct {
	meter         metric.Meter
	observed      map[*reading]metric.Observable
	registration  metric.Registration // nil unless the instruments are being observed
	transitions   metric.Int64Counter
	probeDuration metric.Float64Histogram
}

func newMeters(meter metric.Meter) *meters {
	m := &meters{meter: meter, observed: map[*reading]metric.Observable{}}
	for _, r := range readings {
		m.observed[r] = usable(r.instrument(meter))
	}
	m.transitions = usable(meter.Int64Counter("nodehealth.component.transitions", metric.WithUnit("{transition}"),
		metric.WithDescription("Changes of a component's status or reason, by the new ones.")))
	m.probeDuration = usable(meter.Float64Histogram("nodehealth.store.probe.duration", metric.WithUnit("s"),
		metric.WithDescription("How long the probes of a store took, by outcome."),
		metric.WithExplicitBucketBoundaries(probeBuckets...)))
	return m
}

// usable reports an error to OpenTelemetry and goes on, because the SDK returns a working instrument beside its error.
func usable[Instrument any](instrument Instrument, err error) Instrument {
	handle(err)
	return instrument
}
