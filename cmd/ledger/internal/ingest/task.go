package ingest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/nodehealth/nodehealth/cmd/ledger/internal/bank"
	"github.com/nodehealth/nodehealth/cmd/ledger/internal/store"
	"github.com/nodehealth/nodehealth/cmd/ledger/internal/work"
)

const (
	// patience is how long a task retries one deposit, so that a brief error does not fail the task.
	patience  = 5 * time.Second
	retryWait = 250 * time.Millisecond
)

// task ingests one partition until it is stopped or fails. The next run starts a failed task again.
func (i *Ingest) task(ctx context.Context, conn *nats.Conn, partition int, feed *store.Feed) {
	var err error
	for err == nil {
		idle := true
		err = feed.Poll(ctx, func(message jetstream.Msg) error {
			idle = false
			return i.settle(ctx, message)
		})
		if err == nil && idle {
			i.Supervisor.Progress()
		}
	}
	// Losing the stream ends every task at once. That counts as one failure of the next run, and not of each task.
	lostStream := conn.IsClosed() || errors.Is(err, jetstream.ErrConsumerDeleted) ||
		errors.Is(err, jetstream.ErrServerShutdown) || errors.Is(err, nats.ErrNoResponders)
	if ctx.Err() == nil && !lostStream {
		i.Logger.Warn("a task failed", "partition", partition, "error", err)
		i.Supervisor.TaskEnded(fmt.Errorf("partition %d: %w", partition, err))
	}
}

// settle makes a payment's deposit. A payment may be delivered twice, and its key makes that harmless.
func (i *Ingest) settle(ctx context.Context, message jetstream.Msg) error {
	payment, err := decode(message.Data())
	if err == nil {
		err = i.deposit(ctx, payment)
	}
	if _, refused := errors.AsType[bank.Refusal](err); refused {
		// A retry would hold up the partition for good. The payment stays in the stream, for an operator to find.
		i.Logger.Error("skipped a payment", "subject", message.Subject(), "key", payment.Key, "error", err)
		return nil
	}
	if err == nil {
		i.Supervisor.Progress()
	}
	return err
}

func decode(data []byte) (payment bank.Deposit, err error) {
	if err := json.Unmarshal(data, &payment); err != nil {
		return payment, bank.Refusal(err.Error())
	}
	if payment.Key == "" {
		return payment, bank.Refusal("a payment needs a key")
	}
	return payment, nil
}

func (i *Ingest) deposit(ctx context.Context, payment bank.Deposit) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		_, err := i.Deposit(ctx, payment)
		if _, refused := errors.AsType[bank.Refusal](err); err == nil || refused || !work.Sleep(ctx, retryWait) {
			return err
		}
	}
}
