// Package gate holds goroutines up on demand.
package gate

import (
	"context"
	"sync/atomic"
)

// Gate holds up whoever passes while it is shut. The zero value is open.
type Gate struct {
	reopened atomic.Pointer[chan struct{}] // nil while open
}

var alreadyOpen = func() chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

// Shut closes the gate.
func (g *Gate) Shut() {
	reopened := make(chan struct{})
	g.reopened.CompareAndSwap(nil, &reopened)
}

// Open lets everyone through.
func (g *Gate) Open() {
	if reopened := g.reopened.Swap(nil); reopened != nil {
		close(*reopened)
	}
}

// IsShut reports whether the gate is closed.
func (g *Gate) IsShut() bool { return g.reopened.Load() != nil }

// Opened is closed once the gate is open.
func (g *Gate) Opened() <-chan struct{} {
	if reopened := g.reopened.Load(); reopened != nil {
		return *reopened
	}
	return alreadyOpen
}

// Pass waits until the gate is open or ctx ends.
func (g *Gate) Pass(ctx context.Context) {
	select {
	case <-g.Opened():
	case <-ctx.Done():
	}
}
