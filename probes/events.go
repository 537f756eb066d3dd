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
	// pingEvery keeps proxies from closing a quiet stream, and lets a client tell quiet from gone.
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
	// A deadline stands only while writing, which also lifts the server's WriteTimeout from the stream.
	allowWrites := func() { _ = stream.SetWriteDeadline(time.Now().Add(eventsTimeout)) }
	defer allowWrites() // net/http writes the end of the response
	ping := time.NewTicker(pingEvery)
	defer ping.Stop()

	for pingDue, drained := true, false; ; {
		allowWrites()
		if writeEvents(w, events, pingDue) != nil || stream.Flush() != nil || drained {
			return
		}
		_ = stream.SetWriteDeadline(time.Time{})
		pingDue = false
		select {
		case <-events.Ready():
		case <-ping.C:
			pingDue = true
		case <-d.health.Drained():
			drained = true
		case <-r.Context().Done():
			return
		}
	}
}

// writeEvents stops after one ring's worth, so that a flood cannot keep a stream from seeing a drain.
func writeEvents(w io.Writer, events *feed.Reader, pingDue bool) error {
	out := eventWriter{to: w}
	if pingDue {
		writeEvent(&out, wire.EventPing, struct{}{})
	}
	for range feed.Capacity {
		event, ok := events.Next()
		if !ok || out.err != nil {
			break
		}
		if event.Lost > 0 {
			writeEvent(&out, wire.EventLost, wire.Lost{Lost: event.Lost})
		}
		if event.Change != nil {
			writeEvent(&out, wire.EventChange, event.Change)
		}
		if event.Sample != nil {
			writeEvent(&out, wire.EventSample, event.Sample)
		}
	}
	return out.err
}

// eventWriter keeps the first error.
type eventWriter struct {
	to  io.Writer
	err error
}

// writeEvent relies on JSON having no line break, so that no text can end an event or forge one.
func writeEvent[Data any](out *eventWriter, name string, data Data) {
	if out.err != nil {
		return
	}
	var encoded []byte
	encoded, out.err = json.Marshal(data)
	if out.err == nil {
		_, out.err = fmt.Fprintf(out.to, "event: %s\ndata: %s\n\n", name, encoded)
	}
}
