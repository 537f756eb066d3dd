package watched

import (
	"strings"
	"sync/atomic"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/protoactor"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/text"
)

// Watching says how the actors of one Props are watched.
type Watching struct {
	Mailbox                  actor.MailboxProducer // nil for the default
	StuckIfStopped, Labelled bool
	Simulation               protoactor.Simulation // nil on real time
}

// Watch gives a Props a mailbox that is watched.
func (c *Actors) Watch(props *actor.Props, settings *Watching) {
	// A spawn makes its mailbox before it initialises the actor. If no watched mailbox was made by then, a later option
	// has replaced the watch.
	var made atomic.Int64
	props.Configure(
		actor.WithMailbox(func() actor.Mailbox {
			made.Add(1)
			m := newMailbox(settings.Mailbox, settings)
			m.kind = c
			return m
		}),
		actor.WithOnInit(func(actor.Context) {
			unclaimed := made.Add(-1)
			if unclaimed < 0 {
				made.Add(1)
				c.Cell.Update(func(rules.Stamp) { c.rule.Unwatched() })
			}
		}),
	)
	if settings.Simulation != nil {
		props.Configure(actor.WithContextDecorator(protoactor.SimulateRequests(settings.Simulation)))
	}
}

// watchedMailbox is the host's mailbox, with a watchedActor put between it and its actor.
type watchedMailbox struct{ watchedActor }

// newMailbox takes nil for the default mailbox. A mailbox that is watched already is not wrapped again.
func newMailbox(producer actor.MailboxProducer, settings *Watching) *watchedMailbox {
	if producer == nil {
		mailbox, mail := protoactor.NewDefaultMailbox()
		return &watchedMailbox{watchedActor{mailbox: mailbox, settings: settings, mail: mail}}
	}
	hosts := producer()
	if m, watched := hosts.(*watchedMailbox); watched {
		return m
	}
	return &watchedMailbox{watchedActor{mailbox: hosts, settings: settings, capacity: int32(min(protoactor.Capacity(hosts), 1<<30))}}
}

func (m *watchedMailbox) Start()                { m.mailbox.Start() }
func (m *watchedMailbox) UserMessageCount() int { return m.mailbox.UserMessageCount() }

func (m *watchedMailbox) RegisterHandlers(invoker actor.MessageInvoker, dispatcher actor.Dispatcher) {
	w := &m.watchedActor
	ctx, isContext := invoker.(actor.Context)
	if isContext {
		w.Context, w.id = ctx, ctx.Self().Id
	}
	if isContext && w.watcher != nil {
		w.watcher.dead.forget(w.id)
		if w.kind == nil {
			w.kind = w.watcher.kinds.of(ctx.Actor())
		}
	}
	if w.kind == nil { // the actor is left out
		m.mailbox.RegisterHandlers(invoker, dispatcher)
		return
	}
	w.invoker, w.shownID, w.queue = invoker, shown(w.kind.Node, w.id), w.kind.Board.QueueOf(dispatcher)
	if w.settings.Labelled {
		w.invoker = &labelled{invoker, evidence.NewLabel(labelKey, actorName(w.kind.kind, w.shownID))}
	}
	m.mailbox.RegisterHandlers(w, dispatcher)
	firstBounded := w.capacity > 0 && !w.kind.hasBounded.Swap(true)
	if firstBounded {
		w.kind.Board.AddAwaiter(w.kind)
	}
	w.kind.count.Add(1)
	w.kind.welcome(w)
}

// PostUserMessage runs on the sender's goroutine, which is how the sender of a request is known.
func (m *watchedMailbox) PostUserMessage(message any) {
	m.rouse()
	if envelope, ok := message.(*actor.MessageEnvelope); ok && m.watcher != nil && protoactor.IsFuture(envelope.Sender) {
		m.watcher.posted(&m.watchedActor, envelope)
	}
	// The count lags behind the senders that have just got through, so half full may be full.
	if m.capacity > 0 && m.kind != nil && m.mailbox.UserMessageCount() >= int(m.capacity/2) {
		m.postToCrowded(message)
		return
	}
	m.mailbox.PostUserMessage(message)
}

// PostSystemMessage sees what the invoker never does: that the mailbox is suspended, or resumed.
func (m *watchedMailbox) PostSystemMessage(message any) {
	switch message.(type) {
	case *actor.SuspendMailbox:
		m.suspended.Store(true)
	case *actor.ResumeMailbox:
		m.suspended.Store(false)
	}
	m.mailbox.PostSystemMessage(message)
}

// ping is a system message that shows whether a mailbox delivers. It never reaches the actor.
type ping struct{}

// shown makes an id fit to show, since hosts build ids from their users' input. It calls the host's redactor, so no
// cell may call it.
func shown(node component.Node, id string) string {
	if isNumbered(id) {
		return id
	}
	return text.Printable(text.Cut(node.Scrub(id), 2*text.MaxName))
}

// isNumbered reports whether Proto.Actor made up an id and those of the actor's parents, so that it has no text of
// the host's.
func isNumbered(id string) bool {
	for part := range strings.SplitSeq(id, "/") {
		if !strings.HasPrefix(part, "$") || len(part) > 12 || strings.ContainsFunc(part[1:], isNoDigit) {
			return false
		}
	}
	return len(id) <= text.MaxName
}

// isNoDigit knows the 64 digits in which Proto.Actor counts.
func isNoDigit(r rune) bool {
	return (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && r != '~' && r != '+'
}

// endsInNumber reports whether Proto.Actor numbered the actor itself. No other actor will then ever have its id.
func endsInNumber(id string) bool {
	return strings.Contains(id[strings.LastIndexByte(id, '/')+1:], "$")
}
