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
	// Go runs fn on a goroutine where the host's code may block. An error's text is read only there. Go is called
	// under a log's lock, so it must not wait for fn.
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

	trimming sync.Mutex // taken before a holder's lock, never under one
	accounts sync.Map   // the set of each *account that holds any text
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
	s.trimming.Lock()
	defer s.trimming.Unlock()
	if s.Used() <= trimAbove {
		return
	}
	var sizes []int64
	for a := range s.accounts.Range {
		sizes = append(sizes, a.(*account).held())
	}
	share := fairShare(sizes, trimTo)
	for a := range s.accounts.Range {
		a.(*account).trim(share)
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

// account is the part of a budget's total that one holder has. A holder is a [Log] or a [Records]. The account is
// changed under the holder's lock.
type account struct {
	budget *Budget
	bytes  atomic.Int64
	trim   func(limit int64) // drops the holder's oldest text until at most limit bytes are held
}

func (a *account) held() int64 { return a.bytes.Load() }

// charge adds bytes, which may be negative. The budget knows an account only while the account holds something, so a
// holder that has been emptied can be collected.
func (a *account) charge(bytes int64) {
	if bytes == 0 {
		return
	}
	a.bytes.Add(bytes)
	a.budget.used.Add(bytes)
	switch a.held() {
	case bytes:
		a.budget.accounts.Store(a, nil)
	case 0:
		a.budget.accounts.Delete(a)
	}
}

// set replaces a stored text.
func (a *account) set(stored *string, s string) {
	a.charge(int64(len(s) - len(*stored)))
	*stored = s
}
