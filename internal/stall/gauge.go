package stall

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

// Reading is what one stall shows.
type Reading struct {
	rules.StallReport
	Epoch  uint64
	Stores []Store // that its work waits on

	oldest time.Duration // since when its stillest piece has not moved
}

// Gauge lets other cells read a stall without taking the mutex of the stall's own cell.
type Gauge struct {
	running atomic.Bool

	mu      sync.Mutex // guards reading, and is held only to copy it
	reading Reading
}

// Running implements part of [component.Clock].
func (g *Gauge) Running() bool { return g.running.Load() }

// Read returns the latest reading, and whether that reading shows anything in the node's current epoch.
func (g *Gauge) Read(life rules.Life) (reading Reading, current bool) {
	reading = g.latest()
	return reading, (reading.Running || reading.Overloaded) && reading.Epoch == life.Epoch()
}

func (g *Gauge) latest() Reading {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.reading
}

// Set replaces the reading. It returns the report before, and whether the stall has entered another phase. A stall
// that has only aged has not.
func (g *Gauge) Set(next Reading) (before rules.StallReport, entered bool) {
	g.running.Store(next.Running)
	g.mu.Lock()
	defer g.mu.Unlock()
	before, g.reading = g.reading.StallReport, next
	return before, next.Checkpoints != before.Checkpoints || next.Suspected != before.Suspected || len(next.HeldBy) != len(before.HeldBy) ||
		next.Finding.Kind != before.Finding.Kind || next.Finding.Fact != before.Finding.Fact || next.Overloaded != before.Overloaded
}

func (b *Board) add(g *Gauge, kind messages.StallKind) {
	b.gauges.add(g)
	b.kinds.Or(Bit(kind))
}

func (b *Board) remove(g *Gauge) {
	b.gauges.remove(g)
	if last := g.latest(); last.Suspected {
		b.config.Witness.Moved(evidence.Stuck{Stall: last.Kind, Source: last.Source})
	}
	b.config.Changed()
}

func (b *Board) publish(g *Gauge, reading Reading, describe Describe) {
	earlier := g.latest()
	before, entered := g.Set(reading)
	if before.Suspected && reading.Suspected && (reading.oldest != earlier.oldest || before.Holds() && !reading.Holds()) {
		b.config.Witness.HandedOver(before, reading.StallReport, describe)
	}
	if entered {
		b.config.Entered(before, reading.StallReport, describe)
		b.config.Changed()
	}
}
