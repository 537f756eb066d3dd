package stall

import "github.com/nodehealth/nodehealth/internal/waitgraph"

// Awaiter knows exactly what some goroutines wait for.
type Awaiter interface {
	// AppendAwaits is called for each wait graph. It runs on no cell, and must not block.
	AppendAwaits(awaits []waitgraph.Await) []waitgraph.Await
}

// AddAwaiter puts exact waits into the wait graph.
func (b *Board) AddAwaiter(a Awaiter) { b.awaiters.add(a) }

// RemoveAwaiter undoes [Board.AddAwaiter].
func (b *Board) RemoveAwaiter(a Awaiter) { b.awaiters.remove(a) }

func (b *Board) awaits() (awaits []waitgraph.Await) {
	for _, a := range b.awaiters.all() {
		awaits = a.AppendAwaits(awaits)
	}
	return awaits
}
