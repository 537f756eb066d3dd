package store

import (
	"context"
	"encoding/json"
	"strconv"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/nodehealth/nodehealth/cmd/ledger/internal/bank"
)

const paymentSubjects = "ledger.payments"

func paymentSubject(partition int) string { return paymentSubjects + "." + strconv.Itoa(partition) }

// CreatePayments creates the stream of incoming payments, if it is missing.
func (s *Store) CreatePayments(ctx context.Context) error {
	_, err := openStream(ctx, s.clients.Payments, jetstream.StreamConfig{Name: PaymentStream, Subjects: []string{paymentSubjects + ".*"}})
	return err
}

// DeletePayments deletes the stream of payments, with the payments that have not been ingested.
func (s *Store) DeletePayments(ctx context.Context) error {
	return ignoring(jetstream.ErrStreamNotFound, s.clients.Payments.DeleteStream(ctx, PaymentStream))
}

// Pay adds a payment to the stream.
func (s *Store) Pay(ctx context.Context, payment bank.Deposit) error {
	data, err := json.Marshal(payment)
	if err != nil {
		return err
	}
	_, err = pooled(ctx, s, func(ctx context.Context, _ *handles) (*jetstream.PubAck, error) {
		return s.clients.Payments.Publish(ctx, paymentSubject(bank.PartitionOf(payment.Account)), data, jetstream.WithRetryAttempts(0))
	})
	return err
}

// PaymentFeed returns a partition's payments that have not been ingested.
func PaymentFeed(ctx context.Context, payments jetstream.Stream, partition int) (*Feed, error) {
	return newFeed(ctx, payments, "ingest-"+strconv.Itoa(partition), paymentSubject(partition))
}
