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
		Errors: make([]messages.ErrorEntry, 0, len(l.entries)),
		Kinds:  make([]messages.ErrorKind, 0, len(l.kinds)),
	}
	for _, e := range l.entries {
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
	for _, e := range l.entries {
		// In a flood every entry may be unread, and an earlier error of the kind speaks for it.
		last = cmp.Or(e.text, e.kind.shown.Message, last)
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
	return len(l.entries), l.total
}

func (e *entry) export() messages.ErrorEntry {
	return messages.ErrorEntry{
		At:                e.at,
		Message:           cmp.Or(e.note, e.text),
		Type:              e.kind.of.Type,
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
	shown := k.shown
	shown.Times = slices.Clone(shown.Times)
	shown.Ongoing, shown.ClearedAt = !k.episode.cleared, k.episode.clearedAt
	if shown.Message == "" && k.first != nil {
		shown.Message = noteUnread
	}
	return shown
}
