package store

import (
	"context"
	"strconv"

	"github.com/nats-io/nats.go/jetstream"
)

// projectionConsumer names the consumer of the journal that holds the projection's place in a partition.
func projectionConsumer(partition int) string { return "balances-" + strconv.Itoa(partition) }

// ProjectionConsumers returns the name of the projection's consumer for each of the partitions.
func ProjectionConsumers(partitions []int) map[int]string {
	names := make(map[int]string, len(partitions))
	for _, partition := range partitions {
		names[partition] = projectionConsumer(partition)
	}
	return names
}

// EventFeed returns a partition's events that the projection has not handled.
func (s *Store) EventFeed(ctx context.Context, partition int) (*Feed, error) {
	return pooled(ctx, s, func(ctx context.Context, opened *handles) (*Feed, error) {
		return eventFeed(ctx, opened.events, partition)
	})
}

func eventFeed(ctx context.Context, events jetstream.Stream, partition int) (*Feed, error) {
	return newFeed(ctx, events, projectionConsumer(partition), eventSubject(partition, "*"))
}

// Project stores an account's balance in the projection.
func (s *Store) Project(ctx context.Context, account string, balance int64) error {
	_, err := pooled(ctx, s, func(ctx context.Context, opened *handles) (uint64, error) {
		return opened.balances.Put(ctx, account, strconv.AppendInt(nil, balance, 10))
	})
	return err
}

// ProjectedBalance reads an account's balance from the projection, which lags behind the journal.
func (s *Store) ProjectedBalance(ctx context.Context, account string) (int64, error) {
	return pooled(ctx, s, func(ctx context.Context, opened *handles) (int64, error) {
		digits, err := valueOf(ctx, opened.balances, account)
		if digits == "" {
			return 0, err
		}
		return strconv.ParseInt(digits, 10, 64)
	})
}

// valueOf returns "" for a key that does not exist.
func valueOf(ctx context.Context, bucket jetstream.KeyValue, key string) (string, error) {
	entry, err := bucket.Get(ctx, key)
	if err != nil {
		return "", ignoring(jetstream.ErrKeyNotFound, err)
	}
	return string(entry.Value()), nil
}
