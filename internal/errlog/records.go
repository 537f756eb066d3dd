package errlog

import (
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/nodehealth/nodehealth/internal/text"
	"github.com/nodehealth/nodehealth/messages"
)

const (
	maxRecords = 1000
	maxKey     = 256
	// What a record and an attribute cost besides their text. A million short records are mostly this.
	recordOverhead    = 96
	attributeOverhead = 32
)

// draft is a log record that is being put together, and stays within [text.MaxEntry]. Changing a copy does not change
// the original.
type draft struct {
	budget     *Budget
	attributes []attribute
	size       int
	groups     int // entered so far
}

type attribute struct{ key, value string }

// full reports whether further attributes would be dropped.
func (d draft) full() bool { return d.size+attributeOverhead >= text.MaxEntry }

// with returns d and one more attribute, scrubbed on the caller's goroutine.
func (d draft) with(key, value string) draft {
	return d.fit(attribute{text.Cut(d.budget.Scrub(key), maxKey), d.budget.Scrub(value)})
}

func (d draft) fit(a attribute) draft {
	room := text.MaxEntry - d.size - attributeOverhead - len(a.key)
	if room < 0 {
		return d
	}
	if len(a.value) > room {
		a.value = text.Cut(a.value, room)
	}
	d.attributes = append(slices.Clip(d.attributes), a)
	d.size += attributeOverhead + len(a.key) + len(a.value)
	return d
}

// Records are a supervisor's last 1,000 log records. They are safe for concurrent use.
type Records struct {
	account

	mu       sync.Mutex
	records  []*record // oldest first
	released bool
}

type record struct {
	at         time.Time
	level      slog.Level
	message    string
	attributes []attribute
	size       int64
}

// NewRecords returns an empty set of records.
func (s *Budget) NewRecords() *Records {
	r := &Records{}
	r.account = account{budget: s, trim: r.dropRecords}
	return r
}

// add keeps a record. Where not all of it fits, the message comes first, then the attributes in order.
func (r *Records) add(at time.Time, level slog.Level, message string, d draft) {
	message = r.budget.Scrub(message)
	if d.size+len(message) > text.MaxEntry {
		fitted := draft{size: len(message)}
		for _, a := range d.attributes {
			fitted = fitted.fit(a)
		}
		d = fitted
	} else {
		d.size += len(message)
	}
	r.keep(&record{at: at, level: level, message: message, attributes: d.attributes, size: int64(d.size) + recordOverhead})
	r.budget.makeRoom()
}

func (r *Records) keep(newest *record) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.released {
		return
	}
	if len(r.records) == maxRecords {
		r.dropOldest()
	}
	r.records = append(r.records, newest)
	r.charge(newest.size)
}

func (r *Records) dropOldest() {
	r.charge(-r.records[0].size)
	r.records[0] = nil
	r.records = r.records[1:]
}

// dropRecords drops whole records, because a record without its text says nothing.
func (r *Records) dropRecords(limit int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for r.held() > limit {
		r.dropOldest()
	}
}

// List returns a copy of the records, oldest first. It is never nil.
func (r *Records) List() []messages.LogRecord {
	r.mu.Lock()
	records := slices.Clone(r.records)
	r.mu.Unlock()

	list := make([]messages.LogRecord, len(records))
	for i, kept := range records {
		list[i] = messages.LogRecord{At: kept.at, Level: kept.level, Message: kept.message}
		if len(kept.attributes) > 0 {
			list[i].Attributes = make(map[string]string, len(kept.attributes))
		}
		for _, a := range kept.attributes {
			list[i].Attributes[a.key] = a.value
		}
	}
	return list
}

// Release empties the records for good, when their supervisor is removed.
func (r *Records) Release() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.released, r.records = true, nil
	r.charge(-r.held())
}
