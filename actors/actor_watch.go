package actors

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/nodehealth/nodehealth/internal/kinds/watched"
)

// Actors is one kind of the host's actors, such as its accounts.
type Actors struct{ handle[*watched.Actors] }

// AddActors adds a kind of actor. Put actors under the kind by giving [Actors.Watch] to their Props. A stuck actor
// makes the kind DEGRADED, and fails liveness only if the kind is [Critical]. To watch every actor of a system, call
// [NodeHealth.WatchSystem] instead.
//
// The options are [Critical], [WaitsOn], [Override] and [OnRemove].
func (h *NodeHealth) AddActors(kind string, options ...ComponentOption) (*Actors, error) {
	return add[Actors](h.wire(watched.Kind, kind, options), watched.New)
}

// Watch returns the option that watches every actor spawned from a Props. The option sets the Props' mailbox. To use a
// mailbox of your own, pass it through [WrapMailbox]. An actor.WithMailbox that comes after Watch replaces the watch,
// and makes the kind DEGRADED.
func (a *Actors) Watch(options ...WatchOption) actor.PropsOption {
	chosen := &watched.Watching{Simulation: a.health.simulation}
	for _, option := range options {
		if option.apply != nil {
			option.apply(chosen)
		}
	}
	return func(props *actor.Props) { a.inner.Watch(props, chosen) }
}

// Progress reports that an actor is making progress within a long message. The time for which the actor counts as stuck
// starts again from zero.
func (a *Actors) Progress(pid *actor.PID) { a.inner.Progress(pid.GetId()) }

// Dismiss stops reporting an actor that its supervisor has stopped for good, or that has stopped under
// [StuckIfStopped].
func (a *Actors) Dismiss(pid *actor.PID) { a.inner.Dismiss(pid.GetId()) }

// Remove takes the kind out of the node. Its actors go on, unwatched.
func (a *Actors) Remove() { a.remove() }

// WatchOption is an argument of [Actors.Watch]. The zero value does nothing.
type WatchOption struct {
	apply func(*watched.Watching)
}

// WrapMailbox watches a mailbox of the host's choice, in place of Proto.Actor's unbounded mailbox. The runtime calls
// the mailbox's UserMessageCount at each tick, so that method must neither block nor panic.
func WrapMailbox(producer actor.MailboxProducer) WatchOption {
	return WatchOption{func(w *watched.Watching) { w.Mailbox = producer }}
}

// StuckIfStopped is for an actor that the node cannot do without. Once the actor has stopped, for any reason, it counts
// as stuck until an actor with the same PID is spawned under the same kind. Do not use the option for actors that come
// and go, such as one actor for each partition. Up to 65,536 stopped actors are remembered.
func StuckIfStopped() WatchOption {
	return WatchOption{func(w *watched.Watching) { w.StuckIfStopped = true }}
}

// Labelled gives an actor's goroutine the pprof label "nodehealth.actor" while it is inside a message, so that a
// profile can be split by actor. The goroutine keeps its other labels. No verdict depends on the label.
func Labelled() WatchOption { return WatchOption{func(w *watched.Watching) { w.Labelled = true }} }
