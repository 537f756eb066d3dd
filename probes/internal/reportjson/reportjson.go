// Package reportjson writes a report as encoding/json does, at the cost of what has changed since the last one.
package reportjson

import (
	"bytes"
	"encoding/json"
	"sync"

	"github.com/nodehealth/nodehealth/messages"
)

// childrenKey cannot stand inside a JSON string, where its quotes would be escaped.
const childrenKey = `,"components":`

// Encoder remembers the last report that it wrote. The zero value is ready, and is safe for concurrent use.
type Encoder struct {
	mu    sync.Mutex
	body  []byte
	spans spans // in body
	spare spans // empty, and kept for its room
}

// spans finds the text of a leaf by its details, which the runtime hands on from one report to the next
// for as long as they stay the same.
type spans map[messages.Details]span

type span struct {
	leaf       *messages.Component
	start, end int
}

// Encode returns the report's JSON, with a newline. Neither the report nor the result may be changed afterwards.
func (e *Encoder) Encode(report *messages.Report) ([]byte, error) {
	bare := *report
	bare.Components = nil
	frame, err := json.Marshal(&bare)
	if err != nil {
		return nil, err
	}
	head, tail, _ := bytes.Cut(frame, []byte(childrenKey+"{}"))

	e.mu.Lock()
	defer e.mu.Unlock()
	w := writer{last: e, spans: e.spare}
	e.spare = nil
	if w.spans == nil {
		w.spans = make(spans, len(e.spans))
	}
	w.json = json.NewEncoder(&w.out)
	w.out.Grow(len(e.body) + len(e.body)/16)
	w.out.Write(head)
	w.children(report.Components)
	w.out.Write(tail)
	w.out.WriteByte('\n')
	if w.err != nil {
		return nil, w.err
	}
	clear(e.spans)
	e.body, e.spans, e.spare = w.out.Bytes(), w.spans, e.spans
	return e.body, nil
}

// writer is the work on one report.
type writer struct {
	last  *Encoder
	out   bytes.Buffer
	json  *json.Encoder
	spans spans
	err   error // the first
}

func (w *writer) children(siblings messages.Components) {
	w.out.WriteString(childrenKey + "{")
	for i := range siblings {
		if i > 0 {
			w.out.WriteByte(',')
		}
		if c := &siblings[i]; len(c.Components) == 0 {
			w.leaf(c)
		} else {
			w.parent(c)
		}
	}
	w.out.WriteByte('}')
}

func (w *writer) parent(c *messages.Component) {
	bare := *c
	bare.Components = nil
	w.member(&bare)
	w.out.Truncate(w.out.Len() - len("}"))
	w.children(c.Components)
	w.out.WriteByte('}')
}

func (w *writer) leaf(c *messages.Component) {
	start := w.out.Len()
	if before, ok := w.last.spans[c.Details]; ok && sameBesideDetails(before.leaf, c) {
		w.out.Write(w.last.body[before.start:before.end])
	} else {
		w.member(c)
	}
	w.spans[c.Details] = span{c, start, w.out.Len()}
}

func sameBesideDetails(a, b *messages.Component) bool {
	return a.Name == b.Name && a.Kind == b.Kind && a.Verdict == b.Verdict && a.Since == b.Since //nolint:staticcheck // the zone shows in JSON
}

// member writes a key and its value, without the newline that follows each.
func (w *writer) member(c *messages.Component) {
	if w.err == nil {
		w.err = w.json.Encode(&c.Name)
		w.out.Truncate(w.out.Len() - 1)
		w.out.WriteByte(':')
	}
	if w.err == nil {
		w.err = w.json.Encode(c)
		w.out.Truncate(w.out.Len() - 1)
	}
}
