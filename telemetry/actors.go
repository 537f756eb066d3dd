package telemetry

import (
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/nodehealth/nodehealth/messages"
)

// actorMeters are those of the host's actors.
type actorMeters struct {
	mailboxDepth, actors, actorRequests, deadLetters, unwatched metric.Int64Observable
	mailboxWait                                                 metric.Float64Observable
}

func (m *meters) newActorMeters() actorMeters {
	wait := usable(m.meter.Float64ObservableGauge("nodehealth.actor.mailbox.wait", metric.WithUnit("s"),
		metric.WithDescription("How long a message waits for the actor of a kind that is furthest behind.")))
	m.observed = append(m.observed, wait)
	return actorMeters{
		mailboxWait:   wait,
		mailboxDepth:  m.gauge("nodehealth.actor.mailbox.depth", "{message}", "The deepest mailbox among the watched actors of a kind."),
		actors:        m.level("nodehealth.actors", "{actor}", "Watched actors of a kind that are running."),
		actorRequests: m.counter("nodehealth.actor.requests", "{request}", "Requests to the actors of a kind that have ended, by outcome."),
		deadLetters:   m.counter("nodehealth.actor.dead_letters", "{message}", "The host's messages for actors that do not exist."),
		unwatched:     m.level("nodehealth.actors.unwatched", "{actor}", "Actors of a watched system that are not watched themselves."),
	}
}

func (c collection) actorDetails(component attribute.KeyValue, d *messages.ActorsDetails) {
	if d.Requests != nil {
		c.put(c.actorRequests, int64(d.Requests.Answered), component, keyOutcome.String("answered"))
		c.put(c.actorRequests, int64(d.Requests.Unanswered), component, keyOutcome.String("unanswered"))
	}
	if d.DeadLetters != nil { // the system's own component, which has no actors
		c.put(c.deadLetters, int64(d.DeadLetters.Total), component)
		c.put(c.unwatched, int64(orZero(d.Unwatched).Count), component)
		return
	}
	c.put(c.mailboxDepth, int64(d.DeepestMailbox), component)
	c.put(c.actors, int64(d.Count), component)
	c.observer.ObserveFloat64(c.mailboxWait, float64(orZero(d.Backlog).Wait), metric.WithAttributes(component, c.node))
}

func orZero[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}
