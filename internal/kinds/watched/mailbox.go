package watched

import (
	"strings"
	"sync/atomic"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/rules"
)

// Watching is how the actors of one Props are watched.
type Watching struct {
	Mailbox                  actor.MailboxProducer
	StuckIfStopped, Labelled bool
}

// Watch sets a Props' mailbox to one that is watched.
func (c *Actors) Watch(props *actor.Props, settings *Watching) {
	// A spawn makes its mailbox first. So one that finds none made has a mailbox that is not ours.
	var made atomic.Int64
	props.Configure(
		actor.WithMailbox(func() actor.Mailbox {
			made.Add(1)
			return &watchedMailbox{Mailbox: settings.Mailbox(), actor: &watchedActor{kind: c, settings: settings}}
		}),
		actor.WithOnInit(func(actor.Context) {
			if made.Add(-1) < 0 {
				made.Add(1)
				c.cell.Update(func(rules.Stamp) { c.rule.Unwatched() })
			}
		}),
	)
}

// watchedMailbox is the host's mailbox, with a watchedActor put between it and its actor.
type watchedMailbox struct {
	actor.Mailbox
	actor *watchedActor
}

func (m *watchedMailbox) RegisterHandlers(invoker actor.MessageInvoker, dispatcher actor.Dispatcher) {
	w := m.actor
	w.invoker, w.mailbox = invoker, m.Mailbox
	if ctx, ok := invoker.(actor.Context); ok {
		w.Context, w.id = ctx, ctx.Self().Id
		if w.shownID = w.id; !isNumbered(w.id) {
			w.shownID = pidText(w.kind.node.Scrub(w.id)) // here, since no cell may call the host's redactor
		}
		w.process, _ = ctx.ActorSystem().ProcessRegistry.GetLocal(w.id)
	}
	w.queue = w.kind.board.QueueOf(dispatcher)
	if w.settings.Labelled {
		w.label = evidence.NewLabel(labelKey, actorName(w.kind.kind, w.shownID))
	}
	m.Mailbox.RegisterHandlers(w, dispatcher)
	w.kind.welcome(w)
}

// PostSystemMessage sees what the invoker never does: that the mailbox is suspended, or resumed.
func (m *watchedMailbox) PostSystemMessage(message any) {
	switch message.(type) {
	case *actor.SuspendMailbox:
		m.actor.suspended.Store(true)
	case *actor.ResumeMailbox:
		m.actor.suspended.Store(false)
	}
	m.Mailbox.PostSystemMessage(message)
}

// ping is a system message that shows whether a mailbox delivers. It never reaches the actor.
type ping struct{}

// isNumbered reports whether Proto.Actor made an id up, so that it has no text of the host's.
func isNumbered(id string) bool {
	return strings.HasPrefix(id, "$") && len(id) <= 12 && !strings.ContainsAny(id, "/ =:")
}
