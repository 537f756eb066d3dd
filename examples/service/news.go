package main

import (
	"fmt"
	"net/http"
	"sync"
)

// backlog is how many events a slow listener may be behind before it misses some.
const backlog = 64

// news streams the orders that this node takes, as server-sent events.
type news struct {
	closed chan struct{}

	mu        sync.Mutex // guards listeners
	listeners map[chan string]bool
}

func newNews() *news { return &news{closed: make(chan struct{}), listeners: map[chan string]bool{}} }

// close ends the streams, which the server's shutdown would otherwise wait for.
func (n *news) close() { close(n.closed) }

func (n *news) publish(event string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for listener := range n.listeners {
		select {
		case listener <- event:
		default:
		}
	}
}

func (n *news) listen() (events chan string, leave func()) {
	events = make(chan string, backlog)
	n.mu.Lock()
	defer n.mu.Unlock()
	n.listeners[events] = true
	return events, func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		delete(n.listeners, events)
	}
}

func (n *news) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	events, leave := n.listen()
	defer leave()
	w.Header().Set("Content-Type", "text/event-stream")
	for {
		if err := http.NewResponseController(w).Flush(); err != nil {
			return
		}
		select {
		case event := <-events:
			fmt.Fprintf(w, "data: %s\n\n", event)
		case <-r.Context().Done():
			return
		case <-n.closed:
			return
		}
	}
}
