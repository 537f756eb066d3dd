package actors

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

// roster lists the cells. Its order depends only on the calls that were made, as a simulation needs.
// No cell is locked while its mutex is held, so a wedged cell cannot stop the ticker through it.
type roster struct {
	mu       sync.Mutex
	byPath   map[string]*cell
	cells    []*cell
	stalls   []*stall  // replaced, never changed in place
	censuses []*census // likewise
}

var errNameTaken = errors.New("the name is taken")

// enrol gives a cell its first verdict and its actor, and makes it part of the node.
func (h *NodeHealth) enrol(c *cell, stalls ...*stall) error {
	c.mu.Lock() // so that the actor's first step finds all this done
	defer c.mu.Unlock()
	now := h.now()
	verdict, deadline := c.component.judge(now.At)
	c.standing.Store(&standing{verdict, now})
	c.deadline.Store(int64(deadline))

	r := &h.roster
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byPath[c.path] != nil {
		c.errors.Release()
		return fmt.Errorf("%s %q: %w", c.species.noun, c.path, errNameTaken)
	}
	if index, gated := c.gate(); gated && verdict.Status == messages.Down {
		c.unpublished = &h.gates[index]
		c.unpublished.unpublished.Add(1)
	}
	if len(stalls) > 0 {
		c.stalls.Store(&stalls)
		r.stalls = slices.Concat(r.stalls, stalls)
		h.noteStallKind(stalls[0].kind)
	}
	if census, ok := c.component.(*census); ok {
		r.censuses = append(slices.Clip(r.censuses), census)
	}
	c.spawn(h.scheduler, c.path, c)
	if r.byPath == nil {
		r.byPath = map[string]*cell{}
	}
	r.byPath[c.path], c.position, r.cells = c, len(r.cells), append(r.cells, c)

	c.tellAggregator()
	if h.Running() {
		c.wake()
	}
	return nil
}

// remove takes a cell out of the node. last, unless nil, runs under its mutex. A second call does nothing.
func (c *cell) remove(last func()) {
	if c.removed.Swap(true) {
		return
	}
	h := c.health
	c.locked(func(rules.Stamp) {
		if c.sampler != nil {
			c.sampler.drop()
		}
		if last != nil {
			last()
		}
		for _, s := range c.allStalls() {
			c.removeStall(s)
		}
	})
	c.tellAggregator()
	h.roster.strike(c)
	c.root.Stop(c.pid)
	c.errors.Release()

	for _, release := range c.onRemove {
		release()
	}
}

func (r *roster) strike(c *cell) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.byPath, c.path)
	end := len(r.cells) - 1
	moved := r.cells[end]
	r.cells[c.position], moved.position = moved, c.position
	r.cells[end] = nil
	r.cells = r.cells[:end]
	if gone, ok := c.component.(*census); ok {
		r.censuses = slices.DeleteFunc(slices.Clone(r.censuses), func(other *census) bool { return other == gone })
	}
}

func (r *roster) addStalls(s *stall) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stalls = append(slices.Clip(r.stalls), s)
	s.cell.health.noteStallKind(s.kind)
}

func (r *roster) removeStall(s *stall) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stalls = slices.DeleteFunc(slices.Clone(r.stalls), func(other *stall) bool { return other == s })
}

func (r *roster) allCensuses() []*census {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.censuses
}

func (r *roster) appendCells(cells []*cell) []*cell {
	r.mu.Lock()
	defer r.mu.Unlock()
	return append(cells, r.cells...)
}

func (r *roster) all() []*cell { return r.appendCells(nil) }

func (r *roster) find(path string) *cell {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.byPath[path]
}

func (r *roster) allStalls() []*stall {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.stalls
}
