package watched

import (
	"sync"
	"time"

	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/waitgraph"
)

// AppendAwaits implements [stall.Awaiter]. It lists only the requests that were already open at the last tick.
func (s *System) AppendAwaits(awaits []waitgraph.Await) []waitgraph.Await {
	lastTick := time.Duration(s.requests.now.Load())
	for _, r := range s.requests.awaited() {
		await := waitgraph.Await{From: r.from, Order: r.order, Message: messageName(r.message), To: r.remote}
		switch {
		case r.sentAt >= lastTick, r.to != nil && (r.to.kind == nil || r.to.kind.Cell.Removed()):
			continue
		case r.to != nil:
			served := (r.to.user.Load() - 2*r.finished) / 2
			await.To, await.Mail = r.to.inGraph(), r.to.mailbox.UserMessageCount()
			await.Advanced, await.Handled = served > 0, served > r.ahead
		}
		awaits = append(awaits, await)
	}
	return awaits
}

// blockedSenders are the goroutines that are sending to a bounded mailbox of one kind, which is nearly full.
// Proto.Actor has a sender spin until there is room, so its stack does not show what it waits for.
type blockedSenders struct {
	mu  sync.Mutex
	all map[uint64]blockedSend // by goroutine
}

type blockedSend struct {
	to      *watchedActor
	message string
}

func (m *watchedMailbox) postToCrowded(message any) {
	senders, goroutine := &m.kind.senders, evidence.GoroutineID()
	senders.mu.Lock()
	senders.all[goroutine] = blockedSend{&m.watchedActor, messageName(typeOf(message))}
	senders.mu.Unlock()
	defer func() {
		senders.mu.Lock()
		defer senders.mu.Unlock()
		delete(senders.all, goroutine)
	}()
	m.mailbox.PostUserMessage(message)
}

// AppendAwaits implements [stall.Awaiter].
func (c *Actors) AppendAwaits(awaits []waitgraph.Await) []waitgraph.Await {
	c.senders.mu.Lock()
	defer c.senders.mu.Unlock()
	for goroutine, send := range c.senders.all {
		// With a synchronized dispatcher, the sender goes on to run the actor.
		if !send.to.isInside() || send.to.goroutine.Load() != goroutine || send.to.isFull() {
			awaits = append(awaits, waitgraph.Await{
				From: goroutine, Message: send.message, To: send.to.inGraph(), Room: true, Advanced: true, Mail: send.to.mailbox.UserMessageCount(),
			})
		}
	}
	return awaits
}

func (w *watchedActor) isFull() bool { return w.mailbox.UserMessageCount() >= int(w.capacity) }

// inGraph returns the actor as the wait graph knows it. Most actors never wait for long, so it is made on demand.
func (w *watchedActor) inGraph() *waitgraph.Actor {
	if w.graphActor.Load() == nil {
		w.graphActor.CompareAndSwap(nil, &waitgraph.Actor{Name: w.name()})
	}
	return w.graphActor.Load()
}

// name is the actor's id. An id that Proto.Actor made up says nothing, so it follows the name of the kind.
func (w *watchedActor) name() string {
	if endsInNumber(w.id) {
		return actorName(w.kind.kind, w.shownID)
	}
	return w.shownID
}
