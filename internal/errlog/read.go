package errlog

import (
	"time"

	"github.com/nodehealth/nodehealth/internal/errchain"
	"github.com/nodehealth/nodehealth/internal/text"
)

const (
	// Each Error method that blocks takes up a reader. The bound for a kind keeps one kind from taking up all the
	// readers.
	maxReaders     = 4
	maxKindReaders = 2

	// These bound the reads in a second, so that a flood of errors cannot burn the host's CPU. The first error of a
	// kind is read even when other logs have used up the budget's reads.
	logReads    = 512
	budgetReads = 4096
)

// allowance counts what was spent in the current second.
type allowance struct {
	second time.Duration
	spent  int
}

// take reports whether anything is left, and if so spends cost.
func (a *allowance) take(now time.Duration, cost, limit int) bool {
	if second := now.Truncate(time.Second); second > a.second {
		*a = allowance{second: second}
	}
	if a.spent >= limit {
		return false
	}
	a.spent += cost
	return true
}

// afford reports whether the log and the budget both allow a read of e, and if so spends cost. A cost of zero only
// asks.
func (l *Log) afford(e *entry, cost int) bool {
	now := l.budget.config.Clock.Monotonic()
	if e.kind.first == e {
		return l.reads.take(now, cost, logReads+maxKinds)
	}
	logHasReads := l.reads.take(now, 0, logReads)
	if !logHasReads {
		return false
	}
	l.budget.readsMu.Lock()
	defer l.budget.readsMu.Unlock()
	return l.budget.reads.take(now, cost, budgetReads) && l.reads.take(now, cost, logReads)
}

// Tick goes on reading the texts that a flood left unread. If there are none, it costs one atomic load.
func (l *Log) Tick() {
	if l.unread.Load() == 0 {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.hire(l.nextUnread())
}

// hire starts one more reader if a reader could read e now.
func (l *Log) hire(e *entry) {
	needed := e != nil && l.readers < maxReaders && e.readable() && l.afford(e, 0)
	if needed {
		l.readers++
		l.budget.config.Go(l.path, l.read)
	}
}

func (e *entry) readable() bool { return e.err != nil && e.kind.readers < maxKindReaders }

// nextUnread prefers the first error of a kind, and then the oldest.
func (l *Log) nextUnread() *entry {
	for _, k := range l.kinds {
		if k.first != nil && k.first.readable() {
			return k.first
		}
	}
	for _, e := range l.entries {
		if e.readable() {
			return e
		}
	}
	return nil
}

// read is the loop of one reader. It runs until there is nothing that it may read.
func (l *Log) read() {
	for e, err := l.take(); e != nil; e, err = l.take() {
		l.readText(e, err)
	}
}

// take returns a reader's next entry. If there is none, it returns nil, and the reader must end.
func (l *Log) take() (*entry, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	e := l.nextUnread()
	paid := e != nil && l.afford(e, 1)
	if !paid {
		l.readers--
		return nil, nil
	}
	err := e.err
	e.err = nil
	e.kind.readers++
	l.unread.Add(-1)
	return e, err
}

func (l *Log) readText(e *entry, err error) {
	message, returned := noteUnreadable, false
	defer func() {
		panicked := recover() != nil
		if !panicked && !returned { // runtime.Goexit: this reader will not be back
			l.mu.Lock()
			l.readers--
			l.mu.Unlock()
		}
		l.keep(e, message)
	}()
	message, returned = l.budget.Scrub(errchain.Text(err)), true
}

func (l *Log) keep(e *entry, message string) {
	l.mu.Lock()
	if l.released {
		l.mu.Unlock()
		return
	}
	l.revision.Add(1)
	k := e.kind
	k.readers--
	if k.first == e {
		k.first = nil
	}
	if !k.dropped {
		l.set(&k.shown.Message, text.Cut(message, MaxKindMessage))
	}
	if e.listed {
		l.set(&e.text, message)
		e.note = ""
	}
	stored := e.export()
	l.mu.Unlock()

	l.budget.makeRoom()
	if l.budget.config.Stored != nil {
		stored.Message = message
		l.budget.config.Stored(l.path, stored)
	}
}
