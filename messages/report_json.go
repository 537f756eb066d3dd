package messages

import (
	"cmp"
	"encoding/json"
	"strconv"
	"time"
)

// usualSize is the length of a store's JSON, with room to spare.
const usualSize = 256

// MarshalJSON writes an object whose keys keep the siblings' order, which a map would lose.
func (cs Components) MarshalJSON() ([]byte, error) {
	var w jsonWriter
	out := w.components(make([]byte, 0, usualSize*cs.count()), cs)
	return out, w.err
}

func (cs Components) count() int {
	count := len(cs)
	for i := range cs {
		count += cs[i].Components.count()
	}
	return count
}

// jsonWriter appends the same bytes as encoding/json would write, and a test compares the two field by field.
//
// A node may have thousands of stores. With reflection, their JSON takes most of a report's time. So components and
// the usual details of a store are written by hand, and everything else is left to encoding/json.
type jsonWriter struct {
	err error // the first error
}

func (w *jsonWriter) components(out []byte, siblings Components) []byte {
	out = append(out, '{')
	for i := range siblings {
		if i > 0 {
			out = append(out, ',')
		}
		out = w.component(out, &siblings[i])
	}
	return append(out, '}')
}

func (w *jsonWriter) component(out []byte, c *Component) []byte {
	out = append(w.text(out, c.Name), ":{"...)
	if c.Kind != "" {
		out = append(w.text(append(out, `"kind":`...), string(c.Kind)), ',')
	}
	out = w.text(append(out, `"status":`...), string(c.Status))
	if c.Reason != "" {
		out = w.text(append(out, `,"reason":`...), string(c.Reason))
	}
	if c.Message != "" {
		out = w.text(append(out, `,"message":`...), c.Message)
	}
	if !c.Since.IsZero() {
		out = w.time(append(out, `,"since":`...), c.Since)
	}
	if c.Details != nil {
		out = w.details(append(out, `,"details":`...), c.Details)
	}
	if len(c.Components) > 0 {
		out = w.components(append(out, `,"components":`...), c.Components)
	}
	return append(out, '}')
}

func (w *jsonWriter) details(out []byte, details Details) []byte {
	d, _ := details.(*StoreDetails)
	isUsualStore := d != nil && d.FailingOperations != nil && d.Calls.Doubtful == 0 && len(d.DoubtfulOperations) == 0 &&
		d.ServerWait == "" && !d.Unconfirmed && d.ProbeLockedAt == "" && d.FailureShare == 0 && len(d.FailingHosts) == 0
	if !isUsualStore {
		return w.reflected(out, details)
	}
	out = append(out, '{')
	if !d.LastSuccess.IsZero() {
		out = append(w.time(append(out, `"lastSuccess":`...), d.LastSuccess), ',')
	}
	if !d.FailingSince.IsZero() {
		out = append(w.time(append(out, `"failingSince":`...), d.FailingSince), ',')
	}
	out = strconv.AppendInt(append(out, `"failures":`...), d.Failures, 10)
	if d.LastError != "" {
		out = w.text(append(out, `,"lastError":`...), d.LastError)
	}
	out = append(out, `,"failingOperations":[`...)
	for i, operation := range d.FailingOperations {
		if i > 0 {
			out = append(out, ',')
		}
		out = w.text(out, operation)
	}
	out = strconv.AppendUint(append(out, `],"calls":{"succeeded":`...), d.Calls.Succeeded, 10)
	out = strconv.AppendUint(append(out, `,"failed":`...), d.Calls.Failed, 10)
	out = strconv.AppendUint(append(out, `,"cancelled":`...), d.Calls.Cancelled, 10)
	out = append(out, '}')
	if d.Dependency {
		out = append(out, `,"dependency":true`...)
	}
	if !d.TroubleSince.IsZero() {
		out = w.time(append(out, `,"troubleSince":`...), d.TroubleSince)
	}
	if !d.TroubleEnded.IsZero() {
		out = w.time(append(out, `,"troubleEnded":`...), d.TroubleEnded)
	}
	return append(out, '}')
}

// text leaves all escaping to encoding/json.
func (w *jsonWriter) text(out []byte, text string) []byte {
	for _, b := range []byte(text) {
		if b < ' ' || b > '~' || b == '"' || b == '\\' || b == '<' || b == '>' || b == '&' {
			return w.reflected(out, text)
		}
	}
	out = append(out, '"')
	out = append(out, text...)
	return append(out, '"')
}

func (w *jsonWriter) time(out []byte, at time.Time) []byte {
	out, err := at.AppendText(append(out, '"'))
	if err != nil {
		w.err = cmp.Or(w.err, err)
	}
	return append(out, '"')
}

func (w *jsonWriter) reflected(out []byte, value any) []byte {
	encoded, err := json.Marshal(value)
	w.err = cmp.Or(w.err, err)
	return append(out, encoded...)
}
