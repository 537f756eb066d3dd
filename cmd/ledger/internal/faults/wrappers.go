package faults

import (
	"context"

	"github.com/nats-io/nats.go"

	"github.com/nodehealth/nodehealth/cmd/ledger/internal/bank"
	"github.com/nodehealth/nodehealth/cmd/ledger/internal/gate"
	"github.com/nodehealth/nodehealth/cmd/ledger/internal/ownership"
	"github.com/nodehealth/nodehealth/cmd/ledger/internal/projection"
)

// Each wrapper here stands between two parts of the ledger, and changes nothing until its fault is set.

// Network routes a connection to NATS over the link that store-outage and store-hang break.
func (f *Faults) Network() nats.Option { return nats.SetCustomDialer(f.network) }

// StreamNetwork routes ingest's connection over a link that stream-outage cuts, and then over that of [Faults.Network].
func (f *Faults) StreamNetwork() nats.Option { return nats.SetCustomDialer(f.streamNetwork) }

// Journal makes each append wait during command-hang. The command has begun by then, and holds neither an actor nor
// a worker of the pool.
func (f *Faults) Journal(journal bank.Journal) bank.Journal {
	return hangingJournal{Journal: journal, gate: f.gates[commandHang]}
}

type hangingJournal struct {
	bank.Journal
	gate *gate.Gate
}

func (j hangingJournal) Append(ctx context.Context, event bank.Event, expected uint64) (uint64, error) {
	j.gate.Pass(ctx)
	return j.Journal.Append(ctx, event, expected)
}

// Assignor makes each reconcile wait during reconcile-hang.
func (f *Faults) Assignor(assign ownership.Assignor) ownership.Assignor {
	return func(ctx context.Context, members []string) []int {
		f.gates[reconcileHang].Pass(ctx)
		return assign(ctx, members)
	}
}

// Projection makes each write of a balance wait during subscription-stuck.
func (f *Faults) Projection(write projection.Writer) projection.Writer {
	return func(ctx context.Context, account string, balance int64) error {
		f.gates[subscriptionStuck].Pass(ctx)
		return write(ctx, account, balance)
	}
}

// Loop makes the next step of a loop panic once loop-panic is set.
func (f *Faults) Loop(step func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		if f.gates[loopPanic].IsShut() {
			panic("the fault loop-panic is set")
		}
		return step(ctx)
	}
}
