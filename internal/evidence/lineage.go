package evidence

import (
	"io"
	"runtime"
	"runtime/pprof"
	"sync"
	"time"

	"github.com/nodehealth/nodehealth/internal/waitgraph"
	"github.com/nodehealth/nodehealth/messages"
)

// A traceback stops the world for as long as it takes. The process earns credit for such stops as time passes.
const (
	firstCredit, mostCredit = 50 * time.Millisecond, 200 * time.Millisecond
	timePerCredit           = 250 // so the world stands for at most 0.4% of the time
	stopPerGoroutine        = 8 * time.Microsecond
	// maxLeakSearch is the most goroutines among which leaks are looked for. The search stops the world too.
	maxLeakSearch = 2000
)

// birth is what only a traceback says about a goroutine that is older than a film.
type birth struct {
	parent  uint64
	creator messages.Frame
	leaked  bool
}

// lineage remembers who started each living goroutine, as far as that is known.
var lineage struct {
	mu       sync.Mutex // guards the rest
	births   map[uint64]birth
	wanted   bool
	spent    time.Duration
	earnedAt time.Time
}

// WantLineage asks for a traceback, which tells who started each goroutine. The traceback is taken with the next
// film at which the process can afford to stop.
func WantLineage() {
	lineage.mu.Lock()
	defer lineage.mu.Unlock()
	lineage.wanted = true
}

// addLineage completes a film with the births that are known, and forgets those of goroutines that have exited.
func (o Observer) addLineage(film waitgraph.Film) {
	lineage.mu.Lock()
	defer lineage.mu.Unlock()
	known := lineage.births
	if lineage.wanted {
		if still, taken := o.rationedTraceback(); taken {
			lineage.wanted, known = false, map[uint64]birth{}
			for _, g := range still.Goroutines {
				known[g.ID] = birth{g.Parent, g.Creator, g.Leaked}
			}
		}
	}
	lineage.births = map[uint64]birth{}
	for i := range film.Goroutines {
		g := &film.Goroutines[i]
		if b, ok := known[g.ID]; ok {
			g.Parent, g.Creator, g.Leaked = b.parent, b.creator, b.leaked
		}
		if g.Parent != 0 {
			lineage.births[g.ID] = birth{g.Parent, g.Creator, g.Leaked}
		}
	}
}

// fallbackFilm is a traceback, for evidence when no trace can be had. No verdict rests on it.
func (o Observer) fallbackFilm() (film waitgraph.Film, taken bool) {
	lineage.mu.Lock()
	defer lineage.mu.Unlock()
	return o.rationedTraceback()
}

// rationedTraceback takes a traceback if there is credit for it. The caller holds the lineage's mutex.
func (o Observer) rationedTraceback() (film waitgraph.Film, taken bool) {
	now, goroutines := time.Now(), runtime.NumGoroutine()
	if !lineage.earnedAt.IsZero() {
		lineage.spent = max(lineage.spent-now.Sub(lineage.earnedAt)/timePerCredit, firstCredit-mostCredit)
	}
	lineage.earnedAt = now
	if lineage.spent+time.Duration(goroutines)*stopPerGoroutine > firstCredit {
		return film, false
	}
	if leaks := pprof.Lookup("goroutineleak"); leaks != nil && goroutines <= maxLeakSearch { // only some builds have it
		_ = leaks.WriteTo(io.Discard, 0) // only the writer can fail
	}
	began := time.Now()
	text := stackText(true, 4096*(goroutines+32))
	lineage.spent += time.Since(began)
	return o.parseFilm(text, ""), true
}
