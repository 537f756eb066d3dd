package actors

import (
	"cmp"
	"slices"
	"sync"

	"github.com/nodehealth/nodehealth/internal/hostcall"
	"github.com/nodehealth/nodehealth/messages"
)

const (
	changesKept       = 1000
	subscriberBacklog = 1024
)

// events keeps the history of changes, and tells the subscribers.
type events struct {
	mu          sync.Mutex
	history     []messages.Change // a ring once it is full
	oldest      int
	liveness    messages.Verdict // as last told, by the aggregator or by the ticker
	subscribers []*hostcall.Outlet[messages.Event]
}

// Subscribe has tell called with every sample and every status change, in order and one at a time, until
// unsubscribe is called. A subscriber that falls 1,024 events behind loses the oldest, and the next event
// says how many. One that blocks or panics harms nobody else.
func (h *NodeHealth) Subscribe(tell func(messages.Event)) (unsubscribe func()) {
	subscriber := hostcall.NewOutlet(h.callbacks, hostcall.Name{Role: "a subscriber"}, subscriberBacklog, 0, func(event messages.Event, lost int) {
		event.Lost = lost
		tell(event)
	})
	e := &h.events
	e.mu.Lock()
	defer e.mu.Unlock()
	e.subscribers = append(e.subscribers, subscriber)
	return func() {
		subscriber.Close()
		e.mu.Lock()
		defer e.mu.Unlock()
		e.subscribers = slices.DeleteFunc(e.subscribers, func(other *hostcall.Outlet[messages.Event]) bool { return other == subscriber })
	}
}

// History returns the last 1,000 status changes, oldest first.
func (h *NodeHealth) History() []messages.Change {
	e := &h.events
	e.mu.Lock()
	defer e.mu.Unlock()
	history := make([]messages.Change, 0, len(e.history))
	return append(append(history, e.history[e.oldest:]...), e.history[:e.oldest]...)
}

// emit tells everyone of a change that has been published.
func (h *NodeHealth) emit(change messages.Change) {
	e := &h.events
	e.mu.Lock()
	defer e.mu.Unlock()
	if change.Path == messages.PathLiveness {
		told := cmp.Or(e.liveness, up)
		if sameFinding(told, change.Verdict) {
			return
		}
		change.From, e.liveness = told.Status, change.Verdict
	}
	if len(e.history) < changesKept {
		e.history = append(e.history, change)
	} else {
		e.history[e.oldest], e.oldest = change, (e.oldest+1)%changesKept
	}
	for _, subscriber := range e.subscribers {
		subscriber.PushUrgent(messages.Event{Change: new(change)})
	}
	h.recording.change(change)
	h.inquest.changed(change)
}

func (e *events) sampled(sample messages.Sample) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, subscriber := range e.subscribers {
		subscriber.PushUrgent(messages.Event{Sample: new(sample)})
	}
}

// sameFinding reports whether two verdicts differ in their wording at most.
func sameFinding(a, b messages.Verdict) bool { return a.Status == b.Status && a.Reason == b.Reason }
