package errlog

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/internal/errchain"
)

// Circumstances are what a component was doing when it met an error.
type Circumstances struct {
	State, Operation                 string
	InitialConnection, NeedsOperator bool
	Dropped                          bool // the work that failed is not retried
	// Retried says that the operation is one thing, tried again and again. Its error then takes the place of the one
	// before. That is not so for the calls to a store or the requests to a route, which each fail for themselves.
	Retried bool
}

// Log is the error history of one component. It is safe for concurrent use.
type Log struct {
	account
	path     string
	ongoing  atomic.Pointer[[]*episode] // replaced under mu, never changed in place
	unread   atomic.Int32               // entries whose text a reader has still to take
	revision atomic.Uint64

	mu       sync.Mutex
	capacity int
	entries  []*entry // oldest first
	kinds    []*kind  // the most recently seen last
	total    int64
	reads    allowance
	readers  int
	released bool
}

type entry struct {
	Circumstances
	at      time.Time
	kind    *kind
	episode *episode
	err     error  // until a reader takes it
	text    string // once read, until trimmed
	note    string // shown in place of the text
	listed  bool   // it is among the log's entries
}

// An episode lasts from an operation's failure to its next success, or until a retry fails in another way. Its errors
// share it, so that clearing them all is one write.
type episode struct {
	operation     string
	latest        errchain.Kind
	needsOperator bool // some error of it does
	cleared       bool
	clearedAt     time.Time
}

// isEndedBy reports whether a new error shows that the earlier ones are over. A passing error, such as a lost
// connection, may only be hiding one that needs an operator.
func (p *episode) isEndedBy(e *entry, of errchain.Kind) bool {
	return e.Retried && of != p.latest && (e.NeedsOperator || !p.needsOperator)
}

var noEpisodes []*episode

// NewLog returns a log that keeps the last capacity errors of the component at path.
func (s *Budget) NewLog(path string, capacity int) *Log {
	l := &Log{path: path, capacity: capacity}
	l.account = account{budget: s, trim: l.dropTexts}
	l.ongoing.Store(&noEpisodes)
	return l
}

// Add stores an error at once, and has its text read later, through [Config.Go]. It calls only the error's Unwrap
// methods, with the one exception that [errchain.Settled] describes. A nil error is ignored.
func (l *Log) Add(err error, c Circumstances) {
	if err == nil {
		return
	}
	e, of := &entry{Circumstances: c, err: errchain.Settled(err), note: noteUnread}, errchain.KindOf(err)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.released {
		return
	}
	l.total++
	l.revision.Add(1)
	l.unread.Add(1)
	if earlier := l.findEpisode(e.Operation); earlier != nil && earlier.isEndedBy(e, of) {
		l.end(earlier)
	}
	e.at, e.episode, e.listed = l.budget.config.Clock.Now(), l.findEpisode(e.Operation), true
	if e.episode == nil {
		e.episode = &episode{operation: e.Operation}
		l.ongoing.Store(new(append(slices.Clip(l.episodes()), e.episode)))
	}
	e.episode.latest, e.episode.needsOperator = of, e.episode.needsOperator || e.NeedsOperator
	l.classify(e, of)
	l.entries = append(l.entries, e)
	l.dropExcess()
	l.hire(e)
}

func (l *Log) dropExcess() {
	for len(l.entries) > l.capacity {
		old := l.entries[0]
		l.entries[0], l.entries = nil, l.entries[1:]
		old.listed = false
		l.set(&old.text, "")
		l.abandon(old)
	}
}

// Resize changes how many errors the log keeps. The newest stay.
func (l *Log) Resize(capacity int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.capacity = capacity
	l.dropExcess()
}

func (l *Log) episodes() []*episode { return *l.ongoing.Load() }

func (l *Log) findEpisode(operation string) *episode {
	for _, e := range l.episodes() {
		if e.operation == operation {
			return e
		}
	}
	return nil
}

// abandon gives up on reading an entry that nothing shows any more.
func (l *Log) abandon(e *entry) {
	if e.err != nil && !e.listed && e.kind.first != e {
		e.err = nil
		l.unread.Add(-1)
	}
}

// Clear marks an operation's errors as cleared, since it has succeeded. Unless that operation has
// ongoing errors, it takes no lock.
func (l *Log) Clear(operation string) {
	if l.findEpisode(operation) == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if over := l.findEpisode(operation); over != nil {
		l.end(over)
	}
}

// ClearAll marks the errors of every operation as cleared.
func (l *Log) ClearAll() {
	for _, e := range l.episodes() {
		l.Clear(e.operation)
	}
}

func (l *Log) end(over *episode) {
	over.cleared, over.clearedAt = true, l.budget.config.Clock.Now()
	l.ongoing.Store(new(slices.DeleteFunc(slices.Clone(l.episodes()), func(e *episode) bool { return e == over })))
}

// Release empties the log for good, when its component is removed.
func (l *Log) Release() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.released, l.entries, l.kinds = true, nil, nil
	l.unread.Store(0)
	l.charge(-l.held())
}

// dropTexts drops the texts of entries first, and the kinds' short messages only if that is not enough.
func (l *Log) dropTexts(limit int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.revision.Add(1)
	for _, e := range l.entries {
		if l.held() > limit && e.text != "" {
			l.set(&e.text, "")
			e.note = noteTrimmed
		}
	}
	for _, k := range l.kinds {
		if l.held() > limit {
			l.set(&k.shown.Message, "")
		}
	}
}
