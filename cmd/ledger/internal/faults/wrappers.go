package faults

import (
	"context"

	"github.com/nats-io/nats.go"

	"github.com/nodehealth/nodehealth/cmd/ledger/internal/bank"
	"github.com/nodehealth/nodehealth/cmd/ledger/internal/gate"
	"github.com/nodehealth/nodehealth/cmd/ledger/internal/ownership"
	"github.com/nodehealth/nodehealth/cmd/ledger/internal/projection"
)

// Each of these stands between two parts of the ledger, and changes nothing until its fault is set.

// Network is how every connection reaches NATS.
func (f *Faults) Network() nats.Option { return nats.SetCustomDialer(f.network) }

// StreamNetwork is how ingest's connection does: over a stretch of its own, and then the same network.
func (f *Faults) StreamNetwork() nats.Option { return nats.SetCustomDialer(f.streamNetwork) }

// Journal is where commands hang: begun, and holding neither an actor nor a worker of the pool.
func (f *Faults) Journal(journal bank.Journal) bank.Journal {
	return hangingJournal{Journal: journal, gate: &f.commands}
}

type hangingJournal struct {
	bank.Journal
	gate *gate.Gate
}

func (j hangingJournal) Append(ctx context.Context, event bank.Event, expected uint64) (uint64, error) {
	j.gate.Pass(ctx)
	return j.Journal.Append(ctx, event, expected)
}

// Assignor is where a reconcile hangs.
func (f *Faults) Assignor(assign ownership.Assignor) ownership.Assignor {
	return func(ctx context.Context, members []string) []int {
		f.reconcile.Pass(ctx)
		return assign(ctx, members)
	}
}

// Projection is where the projection stops.
func (f *Faults) Projection(write projection.Writer) projection.Writer {
	return func(ctx context.Context, account string, balance int64) error {
		f.projection.Pass(ctx)
		return write(ctx, account, balance)
	}
}

// Loop is where a guarded loop panics.
func (f *Faults) Loop(step func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		if f.panicking.Load() {
			panic("the fault loop-panic is set")
		}
		return step(ctx)
	}
}
