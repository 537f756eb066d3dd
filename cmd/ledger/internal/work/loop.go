// Package work runs the ledger's loops, and its tasks, one for each partition.
package work

import (
	"context"
	"time"
)

// Every calls step at once and then once a period, until ctx ends.
func Every(ctx context.Context, period time.Duration, step func(context.Context)) {
	ticks := time.Tick(period)
	for ctx.Err() == nil {
		step(ctx)
		select {
		case <-ticks:
		case <-ctx.Done():
		}
	}
}

// Sleep waits for d, and reports false if ctx ended first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
