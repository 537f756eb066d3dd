package actors

import (
	"context"
	"runtime/pprof"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

var actorsSpecies = &species{
	noun: "kind of actor", parent: messages.PathActors, kind: messages.KindActors,
	accepts: []string{"Critical", "WaitsOn"}, overrides: append([]string{"failureWindow"}, stallOverrides...),
}

// Actors is one kind of the host's actors, such as its accounts.
type Actors struct {
	census
}

// AddActors adds a kind of actor. [Actors.Watch] then puts actors under it. The options are [Critical],
// [WaitsOn], [Override] and [OnRemove].
func (h *NodeHealth) AddActors(kind string, options ...ComponentOption) (*Actors, error) {
	w, err := h.wire(actorsSpecies, kind, options)
	if err != nil {
		return nil, err
	}
	w.waits = w.waits.or(writePath)
	a := &Actors{census{kind: kind, source: h.token + "/" + kind, missing: map[string]time.Duration{}, givenUp: givenUp{}}}
	a.labels = pprof.WithLabels(context.Background(), pprof.Labels(evidence.SourceKey, a.source))
	a.rule = rules.Actors{StallTimeout: w.options.StallTimeout, FailureWindow: w.options.FailureWindow}
	a.cell.init(h, actorsSpecies, kind, w, &a.census)
	var stalls []*stall
	if w.critical {
		a.stall = newStall(&a.cell, messages.StallActor, kind, w.options, rules.OwnWork)
		a.stall.goroutines, stalls = a.goroutines, append(stalls, a.stall)
	}
	if err := h.enrol(&a.cell, stalls...); err != nil {
		return nil, err
	}
	return a, nil
}

// Watch returns the option that watches every actor spawned from a Props. It sets the mailbox, so a host
// with a mailbox of its own passes it through [WrapMailbox] and not through actor.WithMailbox. One that
// does so after Watch makes the kind DEGRADED.
func (a *Actors) Watch(options ...WatchOption) actor.PropsOption {
	chosen := &watchSettings{mailbox: actor.Unbounded()}
	for _, option := range options {
		if option.apply != nil {
			option.apply(chosen)
		}
	}
	return func(props *actor.Props) {
		// A spawn makes its mailbox first. So one that finds none made has a mailbox that is not ours.
		var made atomic.Int64
		props.Configure(
			actor.WithMailbox(func() actor.Mailbox {
				made.Add(1)
				return &watchedMailbox{Mailbox: chosen.mailbox(), actor: &watchedActor{census: &a.census, settings: chosen}}
			}),
			actor.WithOnInit(func(actor.Context) {
				if made.Add(-1) < 0 {
					made.Add(1)
					a.cell.update(func(rules.Stamp) { a.rule.Unwatched() })
				}
			}),
		)
	}
}

// Progress reports that an actor is getting on with a long message, which starts its time over.
func (a *Actors) Progress(pid *actor.PID) {
	n := &a.news
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.progressed == nil {
		n.progressed = map[string]bool{}
	}
	if len(n.progressed) < maxMissing {
		n.progressed[pid.GetId()] = true
	}
}

// Dismiss stops showing an actor that its supervisor gave up, or that counts as stuck since it has stopped.
func (a *Actors) Dismiss(pid *actor.PID) {
	a.cell.update(func(now rules.Stamp) {
		a.advance(now) // it may have stopped since the last tick
		delete(a.givenUp, pid.GetId())
		delete(a.missing, pid.GetId())
	})
}

// Remove takes the kind out of the node. Its actors go on, unwatched.
func (a *Actors) Remove() { a.cell.remove(a.forget) }

// WatchOption is an argument of [Actors.Watch]. The zero value does nothing.
type WatchOption struct {
	apply func(*watchSettings)
}

type watchSettings struct {
	mailbox        actor.MailboxProducer
	stuckIfStopped bool
	labelled       bool
}

// WrapMailbox watches a mailbox of the host's choice in place of Proto.Actor's unbounded one. Its
// UserMessageCount is called at each tick, and must neither block nor panic.
func WrapMailbox(producer actor.MailboxProducer) WatchOption {
	return WatchOption{func(s *watchSettings) {
		if producer != nil {
			s.mailbox = producer
		}
	}}
}

// StuckIfStopped is for an actor that the node cannot do without. Once it has stopped, for whatever
// reason, it counts as stuck until one with the same PID is spawned under the same kind. So it is not
// for actors that come and go, as with partitions. Up to 65,536 stopped actors are remembered.
func StuckIfStopped() WatchOption {
	return WatchOption{func(s *watchSettings) { s.stuckIfStopped = true }}
}

// Labelled gives an actor's goroutine the pprof label "nodehealth.actor" while it is inside a message. In a
// process of more than 2,000 goroutines only that tells it from the others of its kind. The label replaces
// those that the goroutine had.
func Labelled() WatchOption {
	return WatchOption{func(s *watchSettings) { s.labelled = true }}
}
