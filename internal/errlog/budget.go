// Package errlog keeps each component's recent errors, and a supervisor's log records, within one
// bound on memory for the whole runtime.
//
// It has no timer and no goroutine of its own, so it behaves alike in production and in the simulator.
package errlog

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/internal/errchain"
	"github.com/nodehealth/nodehealth/internal/text"
	"github.com/nodehealth/nodehealth/messages"
)

// The bound on stored text is 64 MiB. Trimming starts below the bound, because writers go on meanwhile. It frees enough
// that it is seldom needed.
const (
	trimAbove = 60 << 20
	trimTo    = 52 << 20
)

// What stands in the place of a text that is not there.
const (
	noteUnread     = "(text not read yet)"
	noteUnreadable = errchain.NotePanicked
	noteWithheld   = "(text withheld: the redactor panicked)"
	noteTrimmed    = "(text dropped to save memory)"
)

// Config is what a Budget needs of its runtime.
type Config struct {
	Clock interface {
		Now() time.Time
		Monotonic() time.Duration
	}
	// Go runs fn on a goroutine where the host's code may block. An error's text is read only there.
	Go func(path string, fn func())
	// Redact is the host's redactor. It may be nil, and may panic.
	Redact func(string) string
	// Stored, unless nil, is told of each entry once its text is read. It must not block.
	Stored func(path string, e messages.ErrorEntry)
}

// Budget holds the stored text of one runtime to 64 MiB.
type Budget struct {
	config Config
	used   atomic.Int64

	readsMu sync.Mutex
	reads   allowance

	mu      sync.Mutex // taken before a holder's lock, never under one
	holders []holder
}

// A holder keeps text on a budget.
type holder interface {
	held() int64
	// trim drops the oldest text until at most limit bytes are held.
	trim(limit int64)
}

// NewBudget returns an empty budget.
func NewBudget(config Config) *Budget { return &Budget{config: config} }

// Scrub masks, redacts and cuts a text. It runs the host's redactor on the caller's goroutine.
func (s *Budget) Scrub(raw string) (clean string) {
	if raw == "" {
		return ""
	}
	defer func() {
		if recover() != nil {
			clean = noteWithheld
		}
	}()
	return text.Scrub(raw, s.config.Redact)
}

// Used returns how many bytes of text are held.
func (s *Budget) Used() int64 { return s.used.Load() }

// makeRoom takes text from the holders that hold the most, so that a noisy component costs a quiet one nothing.
func (s *Budget) makeRoom() {
	if s.Used() <= trimAbove {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Used() <= trimAbove {
		return
	}
	sizes := make([]int64, len(s.holders))
	for i, h := range s.holders {
		sizes[i] = h.held()
	}
	share := fairShare(sizes, trimTo)
	for _, h := range s.holders {
		h.trim(share)
	}
}

// fairShare returns the highest cap under which the sizes sum to at most total. It sorts sizes.
func fairShare(sizes []int64, total int64) int64 {
	slices.Sort(sizes)
	left := total
	for i, size := range sizes {
		if share := left / int64(len(sizes)-i); size > share {
			return share
		}
		left -= size
	}
	return total
}

// account is one holder's part of a budget's total. It is changed under the holder's lock.
type account struct {
	budget *Budget
	bytes  atomic.Int64
	joined sync.Once
}

// join lets the budget trim h, whose account this is. It does nothing after the first call, or after leave.
func (a *account) join(h holder) {
	a.joined.Do(func() {
		a.budget.mu.Lock()
		defer a.budget.mu.Unlock()
		a.budget.holders = append(a.budget.holders, h)
	})
}

func (a *account) leave(h holder) {
	a.joined.Do(func() {}) // a writer that is late must not join again
	a.budget.mu.Lock()
	defer a.budget.mu.Unlock()
	a.budget.holders = slices.DeleteFunc(a.budget.holders, func(other holder) bool { return other == h })
}

func (a *account) held() int64 { return a.bytes.Load() }

func (a *account) charge(bytes int64) {
	if bytes != 0 {
		a.bytes.Add(bytes)
		a.budget.used.Add(bytes)
	}
}

// set replaces a stored text.
func (a *account) set(stored *string, s string) {
	a.charge(int64(len(s) - len(*stored)))
	*stored = s
}
