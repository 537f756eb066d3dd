package actors

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/kinds/watched"
)

// Actors is one kind of the host's actors, such as its accounts.
type Actors struct {
	handle
	actors *watched.Actors
}

// AddActors adds a kind of actor. [Actors.Watch] then puts actors under it, one Props at a time. To watch all the
// actors of a system, call [NodeHealth.WatchSystem]. The options are [Critical], [WaitsOn], [Override] and [OnRemove].
func (h *NodeHealth) AddActors(kind string, options ...ComponentOption) (*Actors, error) {
	w, err := h.wire(watched.Kind, kind, options)
	if err != nil {
		return nil, err
	}
	added, a, err := enrol(h, watched.Kind, w, func(cell component.Cell) *watched.Actors { return watched.New(cell, &h.board, w.Settings) })
	return orNil(&Actors{added, a}, err)
}

// Watch returns the option that watches every actor spawned from a Props. It sets the mailbox, so a host
// with a mailbox of its own passes it through [WrapMailbox] and not through actor.WithMailbox. One that
// does so after Watch makes the kind DEGRADED.
func (a *Actors) Watch(options ...WatchOption) actor.PropsOption {
	chosen := &watched.Watching{Simulation: a.health.simulation}
	for _, option := range options {
		if option.apply != nil {
			option.apply(chosen)
		}
	}
	return func(props *actor.Props) { a.actors.Watch(props, chosen) }
}

// Progress reports that an actor is getting on with a long message, which starts its time over.
func (a *Actors) Progress(pid *actor.PID) { a.actors.Progress(pid.GetId()) }

// Dismiss stops showing an actor that its supervisor gave up, or that counts as stuck since it has stopped.
func (a *Actors) Dismiss(pid *actor.PID) { a.actors.Dismiss(pid.GetId()) }

// Remove takes the kind out of the node. Its actors go on, unwatched.
func (a *Actors) Remove() { a.remove() }

// WatchOption is an argument of [Actors.Watch]. The zero value does nothing.
type WatchOption struct {
	apply func(*watched.Watching)
}

// WrapMailbox watches a mailbox of the host's choice in place of Proto.Actor's unbounded one. Its
// UserMessageCount is called at each tick, and must neither block nor panic.
func WrapMailbox(producer actor.MailboxProducer) WatchOption {
	return WatchOption{func(w *watched.Watching) { w.Mailbox = producer }}
}

// StuckIfStopped is for an actor that the node cannot do without. Once it has stopped, for whatever
// reason, it counts as stuck until one with the same PID is spawned under the same kind. So it is not
// for actors that come and go, as with partitions. Up to 65,536 stopped actors are remembered.
func StuckIfStopped() WatchOption {
	return WatchOption{func(w *watched.Watching) { w.StuckIfStopped = true }}
}

// Labelled gives an actor's goroutine the pprof label "nodehealth.actor" while it is inside a message, so that a
// profile can be split by actor. The goroutine keeps its other labels. No verdict depends on the label.
func Labelled() WatchOption { return WatchOption{func(w *watched.Watching) { w.Labelled = true }} }
