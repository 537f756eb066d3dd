package stall

import "github.com/nodehealth/nodehealth/internal/waitgraph"

// Awaiter knows exactly what some goroutines wait for.
type Awaiter interface {
	// AppendAwaits is called for each wait graph. It runs on no cell, and must not block.
	AppendAwaits(awaits []waitgraph.Await) []waitgraph.Await
}

// AddAwaiter puts exact waits into the wait graph.
func (b *Board) AddAwaiter(a Awaiter) { enlist(b, &b.awaiters, a) }

// RemoveAwaiter undoes [Board.AddAwaiter].
func (b *Board) RemoveAwaiter(a Awaiter) { delist(b, &b.awaiters, a) }

func (b *Board) awaits() (awaits []waitgraph.Await) {
	for _, a := range listed(b, &b.awaiters) {
		awaits = a.AppendAwaits(awaits)
	}
	return awaits
}
