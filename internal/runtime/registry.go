package runtime

import (
	"errors"
	"fmt"
	"iter"
	"sync"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/rules"
)

// ErrNameTaken is the cause when a sibling has the name.
var ErrNameTaken = errors.New("the name is taken")

// registry lists the cells. Their order depends only on the calls that were made, so that a simulation can be repeated.
// No cell is locked while the registry's mutex is held, so a stuck cell cannot block the ticker through the registry.
type registry struct {
	mu     sync.Mutex // guards the rest, and each cell's position
	byPath map[string]*Cell
	cells  []*Cell
}

// Enrol gives a cell its component, its first verdict and its actor, and makes it part of the node.
func (c *Cell) Enrol(runs component.Component) error {
	c.mu.Lock() // so that the actor's first step finds all this done
	defer c.mu.Unlock()
	now := c.runtime.now()
	verdict, deadline := runs.Judge(now.At)
	c.component = runs
	c.entry.Set(verdict, now, rules.Period{}, nil)
	c.deadline.Store(int64(deadline))

	r := &c.runtime.registry
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byPath[c.path] != nil {
		c.errors.Release()
		return fmt.Errorf("%s %q: %w", c.kind.Noun, c.path, ErrNameTaken)
	}
	c.address.Spawn(&c.runtime.system, c.path, c)
	r.byPath[c.path], c.position, r.cells = c, len(r.cells), append(r.cells, c)
	c.enrolled = true
	for _, clock := range c.allClocks() {
		clock.Start()
	}
	c.entry.Join()
	if c.runtime.Running() {
		c.Wake()
	}
	return nil
}

// Remove takes a cell out of the node. It reports whether this call was the first.
func (c *Cell) Remove() (first bool) {
	first = c.entry.MarkRemoved()
	if !first {
		return false
	}
	c.Handle().Locked(func(rules.Stamp) {
		if c.sampler != nil {
			c.sampler.Drop()
		}
		if retiring, ok := c.component.(component.Retiring); ok {
			retiring.Retire()
		}
		for _, clock := range c.allClocks() {
			c.RemoveClock(clock)
		}
	})
	c.entry.Announce() // before the name is free, so that the aggregator hears of the removal before any successor
	c.runtime.registry.remove(c)
	c.address.Stop()
	c.errors.Release()
	return true
}

func (r *registry) remove(c *Cell) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.byPath, c.path)
	end := len(r.cells) - 1
	moved := r.cells[end]
	r.cells[c.position], moved.position = moved, c.position
	r.cells[end] = nil
	r.cells = r.cells[:end]
}

func (r *registry) appendCells(cells []*Cell) []*Cell {
	r.mu.Lock()
	defer r.mu.Unlock()
	return append(cells, r.cells...)
}

// Cells returns a copy of the list of cells.
func (r *Runtime) Cells() []*Cell { return r.registry.appendCells(nil) }

// Cell returns the cell at a path, or nil.
func (r *Runtime) Cell(path string) *Cell {
	r.registry.mu.Lock()
	defer r.registry.mu.Unlock()
	return r.registry.byPath[path]
}

// Components yields the component of each cell.
func (r *Runtime) Components() iter.Seq[component.Component] {
	return func(yield func(component.Component) bool) {
		for _, c := range r.Cells() {
			if !yield(c.component) {
				return
			}
		}
	}
}

// Component returns the component at a path, or nil.
func (r *Runtime) Component(path string) component.Component {
	if c := r.Cell(path); c != nil {
		return c.component
	}
	return nil
}
