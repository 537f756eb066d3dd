package evidence

import (
	"slices"
	"sync"

	"github.com/nodehealth/nodehealth/internal/waitgraph"
	"github.com/nodehealth/nodehealth/messages"
)

// maxWorkers bounds the workers that a crew remembers. A pool that starts a goroutine for each job has no end of them.
const maxWorkers = 1024

// Crew is the workers of one pool or dispatcher, as far as they have shown themselves by running its ticks.
// A nil crew learns nothing. The zero value knows no worker.
type Crew struct {
	mu      sync.Mutex
	model   []messages.Frame // of a worker as it runs a tick
	workers map[uint64]bool
	parents map[uint64]bool // that started those workers
}

// Enlist notes that the caller is one of the workers. It reads the caller's stack only the first time.
func (c *Crew) Enlist() {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.workers[GoroutineID()] || len(c.workers) >= maxWorkers {
		return
	}
	if c.workers == nil {
		c.workers, c.parents = map[uint64]bool{}, map[uint64]bool{}
	}
	g := thisGoroutine()
	c.model, c.workers[g.ID], c.parents[g.Parent] = g.frames, true, true
}

// Find finds the workers: the goroutines that have run a tick, and those that run the same code. Pools of one
// type look alike, so a goroutine that another parent started is left out.
func (c *Crew) Find(goroutines []waitgraph.Goroutine) (matches []waitgraph.Match) {
	c.mu.Lock()
	defer c.mu.Unlock()
	alike := c.alike(goroutines)
	lasting := slices.ContainsFunc(alike, func(i int) bool { return c.workers[goroutines[i].ID] })
	for _, i := range alike {
		switch g := goroutines[i]; {
		case c.workers[g.ID], lasting && c.parents[g.Parent]:
			matches = append(matches, waitgraph.Match{Index: i, Sure: true})
		case !lasting || g.Parent == 0:
			// The goroutine may belong to another pool. If it is parked, that mistake only delays a restart. If it
			// moves, the mistake could hide a stall.
			matches = append(matches, waitgraph.Match{Index: i, Sure: !g.Woke && g.Stack.Wait != waitgraph.Running})
		}
	}
	return matches
}

// alike lists the goroutines that are doing the same job as the worker that ran a tick.
func (c *Crew) alike(goroutines []waitgraph.Goroutine) (found []int) {
	foreign := foreignOf(c.model)
	if len(foreign) == 0 {
		return nil
	}
	isWorker := func(s *waitgraph.Stack) bool { return outermost(foreignOf(s.Frames)) == outermost(foreign) }
	if MainModule().author(c.model[len(c.model)-1]) == byFramework {
		// The runtime's own goroutine ran the tick, so the pool has no workers: its callers take turns, as with
		// a semaphore. Those that hold a turn are at a line from which the tick was called.
		sites := foreign[:min(len(foreign), 2)]
		isWorker = func(s *waitgraph.Stack) bool {
			return outermost(s.Frames) != outermost(c.model) && slices.ContainsFunc(s.Frames, func(f messages.Frame) bool { return slices.Contains(sites, f) })
		}
	}
	verdicts := map[*waitgraph.Stack]bool{}
	for i, g := range goroutines {
		is, known := verdicts[g.Stack]
		if !known {
			is = isWorker(g.Stack)
			verdicts[g.Stack] = is
		}
		if is {
			found = append(found, i)
		}
	}
	return found
}
