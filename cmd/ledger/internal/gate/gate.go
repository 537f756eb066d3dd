// Package gate holds goroutines up on demand.
package gate

import (
	"context"
	"sync/atomic"
)

// Gate holds up the goroutines that pass while the gate is shut. The zero value is open.
type Gate struct {
	reopened atomic.Pointer[chan struct{}] // nil while open
}

var alreadyOpen = func() chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

// Set shuts the gate, or opens it and lets everyone through.
func (g *Gate) Set(shut bool) {
	if shut {
		g.reopened.CompareAndSwap(nil, new(make(chan struct{})))
		return
	}
	reopened := g.reopened.Swap(nil)
	if reopened != nil {
		close(*reopened)
	}
}

// IsShut reports whether the gate is shut.
func (g *Gate) IsShut() bool { return g.reopened.Load() != nil }

// Opened returns a channel that is closed once the gate is open.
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
