// Package projection follows the journal, and keeps each account's balance in a bucket.
package projection

import (
	"context"
	"encoding/json"
	"log/slog"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/nodehealth/nodehealth/cmd/ledger/internal/bank"
	"github.com/nodehealth/nodehealth/cmd/ledger/internal/store"
	"github.com/nodehealth/nodehealth/cmd/ledger/internal/work"
)

// Writer stores one account's balance.
type Writer func(ctx context.Context, account string, balance int64) error

// Projection runs a task for each partition that the node owns. Set its fields, and then call Follow.
type Projection struct {
	Store  *store.Store
	Write  Writer
	Logger *slog.Logger
	work.Tasks
}

// Follow starts a task for each of the partitions that has none, and stops the tasks of all other partitions.
func (p *Projection) Follow(ctx context.Context, partitions []int) error {
	for _, partition := range p.Keep(partitions) {
		feed, err := p.Store.EventFeed(ctx, partition)
		if err != nil {
			return err
		}
		p.Start(partition, func(ctx context.Context) {
			var err error
			for err == nil {
				err = feed.Poll(ctx, func(message jetstream.Msg) error { return p.project(ctx, message) })
			}
			p.Logger.Debug("the projection's task ended", "partition", partition, "error", err)
		})
	}
	return nil
}

// project is safe to repeat, because an event carries the balance after its deposit.
func (p *Projection) project(ctx context.Context, message jetstream.Msg) error {
	var event bank.Event
	if err := json.Unmarshal(message.Data(), &event); err != nil {
		return err
	}
	return p.Write(ctx, event.Account, event.Balance)
}
