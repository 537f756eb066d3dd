package evidence

import (
	"maps"
	"runtime"
	"slices"
	"sync"
	"weak"

	"github.com/nodehealth/nodehealth/messages"
)

const (
	// maxWorkers bounds those that a crew remembers. One that starts a goroutine for each job has no end of them.
	maxWorkers = 1024
	// quietTicks in a row that bring no new worker end the learning, so that no stack is read while a pool works.
	quietTicks = 64
)

// Crew is the workers of one pool or dispatcher, as far as they have shown themselves by running its ticks.
// A nil crew learns nothing.
type Crew struct {
	runtime string // tells the crews of one runtime from those of another

	mu       sync.Mutex
	model    []messages.Frame  // of a worker as it runs a tick
	parents  map[uint64]uint64 // by worker
	quiet    int
	lastSeen []uint64 // at the previous look of this standstill
	retired  bool
}

// crews are those of every runtime in the process. Pools of one type have stacks that are all alike.
var crews struct {
	sync.Mutex
	all map[weak.Pointer[Crew]]struct{}
}

// NewCrew returns one with no worker known.
func NewCrew(runtimeID string) *Crew {
	c := &Crew{runtime: runtimeID, parents: map[uint64]uint64{}}
	crews.Lock()
	defer crews.Unlock()
	if crews.all == nil {
		crews.all = map[weak.Pointer[Crew]]struct{}{}
	}
	crews.all[weak.Make(c)] = struct{}{}
	runtime.AddCleanup(c, func(gone weak.Pointer[Crew]) {
		crews.Lock()
		defer crews.Unlock()
		delete(crews.all, gone)
	}, weak.Make(c))
	return c
}

// Enlist notes that the caller is one of the workers.
func (c *Crew) Enlist() {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lastSeen, c.retired = nil, false; c.quiet >= quietTicks || len(c.parents) >= maxWorkers {
		return
	}
	g := thisGoroutine()
	if _, known := c.parents[g.id]; known {
		c.quiet++
		return
	}
	c.model, c.parents[g.id], c.quiet = g.frames, g.parent, 0
}

// Retire notes that the pool is not watched for now, and so is nobody's rival for goroutines of its type.
func (c *Crew) Retire() {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.retired = true
}

// roll is a copy of what a crew knows.
type roll struct {
	model   []messages.Frame
	parents map[uint64]uint64
	rival   bool // it is watched, by another runtime
}

func (c *Crew) roll(by *Crew) roll {
	c.mu.Lock()
	defer c.mu.Unlock()
	return roll{c.model, maps.Clone(c.parents), !c.retired && c.runtime != by.runtime}
}

// alike lists the other crews whose workers run the same code.
func (c *Crew) alike(model []messages.Frame) (rolls []roll) {
	crews.Lock()
	all := slices.Collect(maps.Keys(crews.all))
	crews.Unlock()
	for _, pointer := range all {
		if other := pointer.Value(); other != nil && other != c {
			if r := other.roll(c); len(like(model, []group{{frames: r.model}})) > 0 {
				rolls = append(rolls, r)
			}
		}
	}
	return rolls
}

// among finds the crew's workers: the goroutines that look like one, less those that may be another crew's.
func (c *Crew) among(s *snapshot) []group {
	own := c.roll(c)
	candidates, others := own.candidates(s), c.alike(own.model)
	alive := func(r roll) (parents []uint64) {
		for _, g := range candidates {
			if _, known := r.parents[g.id]; known {
				parents = append(parents, g.parent)
			}
		}
		return parents
	}
	var theirs []uint64
	contested := false
	for _, other := range others {
		theirs, contested = append(theirs, alive(other)...), contested || other.rival
	}
	ours := alive(own)
	return slices.DeleteFunc(candidates, func(g group) bool {
		if _, known := own.parents[g.id]; known {
			return false
		}
		// A worker that has run no tick yet is known by who started it.
		return slices.Contains(theirs, g.parent) || contested && !slices.Contains(ours, g.parent)
	})
}

func (r roll) candidates(s *snapshot) []group {
	if len(r.model) == 0 || MainModule().author(r.model[len(r.model)-1]) != byFramework {
		return like(r.model, s.groups)
	}
	// The runtime's own goroutine ran the tick, so the pool has no workers: its callers take turns, as with
	// a semaphore. Those that hold a turn are at a line from which the tick was called.
	sites := slices.DeleteFunc(slices.Clone(r.model), func(f messages.Frame) bool { return !isForeign(f) })
	return slices.DeleteFunc(slices.Clone(s.groups), func(g group) bool {
		return len(sites) == 0 || !slices.ContainsFunc(g.frames, func(f messages.Frame) bool { return f == sites[0] || len(sites) > 1 && f == sites[1] }) ||
			g.frames[len(g.frames)-1].Function == r.model[len(r.model)-1].Function
	})
}

// replaced reports whether none of the workers at the previous look is among these.
func (c *Crew) replaced(workers []group) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	before := c.lastSeen
	c.lastSeen = nil
	for _, g := range workers {
		c.lastSeen = append(c.lastSeen, g.id)
	}
	return len(before) > 0 && !slices.ContainsFunc(before, func(id uint64) bool { return slices.Contains(c.lastSeen, id) })
}
