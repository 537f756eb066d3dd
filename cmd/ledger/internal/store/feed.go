package store

import (
	"context"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	pollWait  = time.Second
	pollBatch = 256
)

// Feed delivers one partition of a stream in order, each message at least once. The feed's place is kept on
// the server, so the partition's next owner goes on from there.
type Feed struct{ consumer jetstream.Consumer }

func newFeed(ctx context.Context, stream jetstream.Stream, name, subject string) (*Feed, error) {
	consumer, err := stream.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{
		Durable:       name,
		FilterSubject: subject,
		AckPolicy:     jetstream.AckExplicitPolicy,
		AckWait:       CallTimeout,
		MaxAckPending: 1, // keeps the order when a message is delivered again
	})
	if err != nil {
		return nil, err
	}
	return &Feed{consumer: consumer}, nil
}

// Poll calls handle with each message that comes within a second. Poll stops at the first error, and the message
// that failed is delivered again later.
func (f *Feed) Poll(ctx context.Context, handle func(jetstream.Msg) error) error {
	batch, err := f.consumer.Fetch(pollBatch, jetstream.FetchMaxWait(pollWait))
	if err != nil {
		return err
	}
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case message, more := <-batch.Messages():
			if !more {
				return batch.Error()
			}
			if err := handle(message); err != nil {
				return err
			}
			if err := message.Ack(); err != nil {
				return err
			}
		}
	}
}
