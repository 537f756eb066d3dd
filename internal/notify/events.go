// Package notify tells the world what the runtime has published: the history, the subscribers, the log and
// telemetry. Whatever runs the host's code has an outlet of its own, so a blocked stdout can neither restart
// the node nor stop its metrics.
package notify

import (
	"cmp"
	"slices"
	"sync"

	"github.com/nodehealth/nodehealth/internal/hostcall"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

const subscriberBacklog = 1024

// Events keeps the history of changes, and tells the subscribers.
type Events struct {
	calls     *hostcall.Calls
	listeners []func(messages.Change)

	mu          sync.Mutex // guards the rest, and keeps all who are told in one order
	history     history
	liveness    messages.Verdict // as last told, by the aggregator or by the ticker
	subscribers []*hostcall.Outlet[messages.Event]
}

// NewEvents takes the parts of the runtime that are told of each change. They must not block.
func NewEvents(calls *hostcall.Calls, listeners ...func(messages.Change)) *Events {
	return &Events{calls: calls, listeners: listeners}
}

// Subscribe has the host's function told of every event.
func (e *Events) Subscribe(tell func(messages.Event)) (unsubscribe func()) {
	subscriber := hostcall.NewOutlet(e.calls, hostcall.Name{Role: "a subscriber"}, subscriberBacklog, 0, func(event messages.Event, lost int) {
		event.Lost = lost
		tell(event)
	})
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

// History returns a copy, oldest first.
func (e *Events) History() []messages.Change {
	e.mu.Lock()
	defer e.mu.Unlock()
	all := append([]messages.Change{}, e.history.earlier...) // never nil, which JSON would show as null
	return append(all, e.history.recent...)
}

// Changed tells everyone of a change that has been published.
func (e *Events) Changed(change messages.Change) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if change.Path == messages.PathLiveness {
		told := cmp.Or(e.liveness, rules.Up)
		if !rules.IsNews(change.Path, told, change.Verdict) {
			return
		}
		change.From, e.liveness = told.Status, change.Verdict
	}
	e.history.add(change)
	for _, subscriber := range e.subscribers {
		subscriber.PushUrgent(messages.Event{Change: new(change)})
	}
	for _, tell := range e.listeners {
		tell(change)
	}
}

// Sampled tells the subscribers of a sample that has ended.
func (e *Events) Sampled(sample messages.Sample) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, subscriber := range e.subscribers {
		subscriber.PushUrgent(messages.Event{Sample: new(sample)})
	}
}
