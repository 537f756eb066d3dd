package probes

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/nodehealth/nodehealth/internal/wire"
	"github.com/nodehealth/nodehealth/probes/internal/feed"
)

const (
	// pingEvery keeps proxies from closing a quiet stream, and lets a client tell a quiet node from one that is gone.
	pingEvery = 5 * time.Second
	// eventsTimeout drops a client that has stopped reading, which would otherwise outlast a drain.
	eventsTimeout = 5 * time.Second
)

var eventStream = []string{"text/event-stream"}

func (d *diagnostics) serveEvents(w http.ResponseWriter, r *http.Request) {
	setHeaders(w, eventStream)
	w.Header().Set("X-Accel-Buffering", "no") // or nginx holds the events back
	if r.Method == http.MethodHead {
		return
	}
	events := d.events.Open()
	defer events.Close()
	stream := http.NewResponseController(w)
	if errors.Is(stream.Flush(), http.ErrNotSupported) {
		refuse(w, http.StatusInternalServerError, "events cannot be streamed: the host's middleware hides Flush, and needs an Unwrap method")
		return
	}
	// The stream has a deadline only while it writes. Setting a deadline also lifts the server's WriteTimeout.
	allowWrites := func() { _ = stream.SetWriteDeadline(time.Now().Add(eventsTimeout)) }
	defer allowWrites() // net/http writes the end of the response
	ping := time.Tick(pingEvery)

	for pingDue, drained := true, false; ; {
		allowWrites()
		if writeEvents(w, events, pingDue) != nil || stream.Flush() != nil || drained {
			return
		}
		_ = stream.SetWriteDeadline(time.Time{})
		pingDue = false
		select {
		case <-events.Ready():
		case <-ping:
			pingDue = true
		case <-d.health.Drained():
			drained = true
		case <-r.Context().Done():
			return
		}
	}
}

// writeEvents writes feed.Capacity events at most, so that a flood of events cannot keep a stream open through a drain.
func writeEvents(w io.Writer, events *feed.Reader, pingDue bool) (err error) {
	if pingDue {
		err = writeEvent(w, wire.EventPing, &struct{}{})
	}
	for range feed.Capacity {
		event, ok := events.Next()
		if !ok || err != nil {
			break
		}
		if event.Lost > 0 {
			err = writeEvent(w, wire.EventLost, &wire.Lost{Lost: event.Lost})
		}
		err = errors.Join(err, writeEvent(w, wire.EventChange, event.Change), writeEvent(w, wire.EventSample, event.Sample))
	}
	return err
}

// writeEvent writes nothing if data is nil. JSON has no line break, so no text in the data can end an event or forge one.
func writeEvent[Data any](w io.Writer, name string, data *Data) error {
	if data == nil {
		return nil
	}
	encoded, err := json.Marshal(data)
	if err == nil {
		_, err = fmt.Fprintf(w, "event: %s\ndata: %s\n\n", name, encoded)
	}
	return err
}
