package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/nodehealth/nodehealth/cmd/ledger/internal/bank"
)

const eventSubjects = "ledger.events"

func eventSubject(partition int, account string) string {
	return eventSubjects + "." + strconv.Itoa(partition) + "." + account
}

func accountSubject(account string) string { return eventSubject(bank.PartitionOf(account), account) }

// Append implements bank.Journal.
func (s *Store) Append(ctx context.Context, event bank.Event, expected uint64) (sequence uint64, err error) {
	data, err := json.Marshal(event)
	if err != nil {
		return 0, err
	}
	ack, err := pooled(ctx, s, func(ctx context.Context, _ *handles) (*jetstream.PubAck, error) {
		return s.clients.Events.Publish(ctx, accountSubject(event.Account), data, jetstream.WithExpectLastSequencePerSubject(expected))
	})
	if err != nil {
		return 0, conflictAs(bank.ErrConflict, err)
	}
	return ack.Sequence, nil
}

// After implements bank.Journal.
func (s *Store) After(ctx context.Context, account string, sequence uint64) (bank.Event, bool, error) {
	return decodeEvent(pooled(ctx, s, func(ctx context.Context, opened *handles) (*jetstream.RawStreamMsg, error) {
		return opened.events.GetMsg(ctx, sequence+1, jetstream.WithGetMsgSubject(accountSubject(account)))
	}))
}

// Balance reads an account's balance from its last event, so the balance includes every acknowledged deposit.
func (s *Store) Balance(ctx context.Context, account string) (int64, error) {
	last, _, err := decodeEvent(pooled(ctx, s, func(ctx context.Context, opened *handles) (*jetstream.RawStreamMsg, error) {
		return opened.events.GetLastMsgForSubject(ctx, accountSubject(account))
	}))
	return last.Balance, err
}

func decodeEvent(message *jetstream.RawStreamMsg, readErr error) (event bank.Event, found bool, _ error) {
	if readErr != nil {
		return event, false, ignoring(jetstream.ErrMsgNotFound, readErr)
	}
	if err := json.Unmarshal(message.Data, &event); err != nil {
		return event, false, fmt.Errorf("event %d is damaged: %w", message.Sequence, err)
	}
	event.Sequence = message.Sequence
	return event, true, nil
}

// conflictAs returns conflict if err says that a write's expected sequence was not the last. Otherwise it returns err.
func conflictAs(conflict, err error) error {
	refused, ok := errors.AsType[*jetstream.APIError](err)
	if ok && (refused.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequence || refused.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequenceConstant) {
		return conflict
	}
	return err
}
