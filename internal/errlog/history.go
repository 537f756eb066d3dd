package errlog

import (
	"cmp"
	"slices"

	"github.com/nodehealth/nodehealth/messages"
)

// History returns a copy of the log. Its lists are never nil.
func (l *Log) History() messages.ErrorHistory {
	l.mu.Lock()
	defer l.mu.Unlock()
	history := messages.ErrorHistory{
		Path:   l.path,
		Errors: make([]messages.ErrorEntry, 0, len(l.entries.values)),
		Kinds:  make([]messages.ErrorKind, 0, len(l.kinds)),
	}
	for e := range l.entries.all {
		history.Errors = append(history.Errors, e.export())
	}
	for _, k := range l.kinds {
		history.Kinds = append(history.Kinds, k.export())
	}
	return history
}

// Last returns the newest text that has been read, or nothing.
func (l *Log) Last() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	last := ""
	for e := range l.entries.all {
		// In a flood the whole ring may be unread, and an earlier error of the kind speaks for it.
		last = cmp.Or(e.text, e.kind.message, last)
	}
	return last
}

// Revision returns a number that changes whenever the result of [Log.Last] or [Log.Count] may have changed. It takes no
// lock.
func (l *Log) Revision() uint64 { return l.revision.Load() }

// Capacity returns how many errors the log keeps.
func (l *Log) Capacity() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.capacity
}

// Count returns how many errors are stored, and how many were ever added.
func (l *Log) Count() (stored int, total int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.entries.values), l.total
}

func (e *entry) export() messages.ErrorEntry {
	return messages.ErrorEntry{
		At:                e.at,
		Message:           cmp.Or(e.note, e.text),
		Type:              e.kind.Type,
		State:             e.State,
		Operation:         e.Operation,
		InitialConnection: e.InitialConnection,
		NeedsOperator:     e.NeedsOperator,
		Ongoing:           !e.episode.cleared,
		ClearedAt:         e.episode.clearedAt,
		Dropped:           e.Dropped,
	}
}

func (k *kind) export() messages.ErrorKind {
	message := k.message
	if message == "" && k.first != nil {
		message = noteUnread
	}
	return messages.ErrorKind{
		Type:          k.Type,
		Operation:     k.episode.operation,
		Count:         k.count,
		Times:         slices.Collect(k.times.all),
		Message:       message,
		NeedsOperator: k.needsOperator,
		Ongoing:       !k.episode.cleared,
		ClearedAt:     k.episode.clearedAt,
		Dropped:       k.workDropped,
	}
}
