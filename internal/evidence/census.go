package evidence

import (
	"maps"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/nodehealth/nodehealth/internal/waitgraph"
)

// pile is the goroutines that have one stack.
type pile struct {
	stack *waitgraph.Stack
	count int
	cut   bool // the stack is deeper than the profile records
}

// readProfile groups the goroutine profile by stack. The profile stops the world only briefly, at any size.
func (o Observer) readProfile() (piles []pile) {
	var records []runtime.StackRecord
	n, fits := runtime.NumGoroutine(), false
	for !fits {
		records = make([]runtime.StackRecord, n+n/64+64)
		n, fits = runtime.GoroutineProfile(records)
	}
	positions := map[runtime.StackRecord]int{}
	for i := range records[:n] {
		position, known := positions[records[i]]
		if !known {
			trace := Trace(slices.Clone(records[i].Stack()))
			position, positions[records[i]] = len(piles), len(piles)
			piles = append(piles, pile{stack: o.read(trace.frames(), stateUnknown), cut: len(trace) == len(records[i].Stack0)})
		}
		piles[position].count++
	}
	return piles
}

// latestCensus lets the runtimes of a process share a census, if they ask while another census is under way.
var latestCensus struct {
	mu     sync.Mutex // guards the rest
	began  time.Time
	census waitgraph.Census
}

// Census counts the goroutines at each place. The caller sets the time of the result, and changes nothing else.
func (o Observer) Census() waitgraph.Census {
	asked := time.Now()
	if bubbleOfCaller() != "" { // time stands still under testing/synctest, so no two censuses could be ordered
		return o.takeCensus()
	}
	latestCensus.mu.Lock()
	defer latestCensus.mu.Unlock()
	if !latestCensus.began.After(asked) {
		latestCensus.began = time.Now()
		latestCensus.census = o.takeCensus()
	}
	return latestCensus.census
}

func (o Observer) takeCensus() waitgraph.Census {
	census := waitgraph.Census{Counts: map[waitgraph.Place]int{}}
	for _, p := range o.readProfile() {
		census.Counts[p.stack.Place] += p.count
		if p.stack.Locked && !p.stack.Bystander {
			census.OnMutex = append(census.OnMutex, p.stack.Place)
		}
		census.RequestOnLock = census.RequestOnLock || p.stack.Locked && (p.stack.InRequest || p.cut || RunsTimedHandler(p.stack))
	}
	return census
}

// Piles counts the goroutines by the line at which they are, such as "account.go:88".
type Piles map[string]int

// CountPiles counts the goroutines of the process by their lines.
func CountPiles() Piles {
	piles := Piles{}
	for _, p := range (Observer{}).readProfile() {
		line := p.stack.Line
		if line.File == "" && len(p.stack.Frames) > 0 { // as in the goroutines that net/http keeps for a response that is never closed
			line = p.stack.Frames[len(p.stack.Frames)-1]
		}
		if line.File != "" {
			piles[waitgraph.FileAndLine(line)] += p.count
		}
	}
	return piles
}

// GrownSince returns the line that has gained the most goroutines, or nothing. The largest pile may be a pool that
// was always there.
func (p Piles) GrownSince(earlier Piles) (line string) {
	most := 0
	for _, place := range slices.Sorted(maps.Keys(p)) {
		if gained := p[place] - earlier[place]; gained > most {
			line, most = place, gained
		}
	}
	return line
}
