package bank

import (
	"context"
	"errors"
	"fmt"
	"math"
)

// book is what an account's events add up to.
//
// A book may be behind the journal: it starts empty, another node may have owned the account meanwhile, and an append
// that timed out may land later. No code looks for those cases. An append from a book that is behind is a conflict, and
// the book then catches up and checks the deposit's key again.
type book struct {
	sequence uint64
	balance  int64
	taken    map[string]entry // by key
}

type entry struct{ amount, balance int64 }

func (b *book) deposit(ctx context.Context, journal Journal, deposit Deposit) (Receipt, error) {
	for {
		if earlier, ok := b.taken[deposit.Key]; ok {
			if earlier.amount != deposit.Amount {
				return Receipt{}, Refusal(fmt.Sprintf("that key was used for a deposit of %d", earlier.amount))
			}
			return Receipt{Account: deposit.Account, Balance: earlier.balance, Repeated: true}, nil
		}
		if b.balance > math.MaxInt64-deposit.Amount {
			return Receipt{}, Refusal("the balance would overflow")
		}

		event := Event{Deposit: deposit, Balance: b.balance + deposit.Amount}
		var err error
		event.Sequence, err = journal.Append(ctx, event, b.sequence)
		if err == nil {
			b.apply(event)
			return Receipt{Account: deposit.Account, Balance: b.balance}, nil
		}
		if !errors.Is(err, ErrConflict) {
			return Receipt{}, fmt.Errorf("append: %w", err)
		}
		if err := b.catchUp(ctx, journal, deposit.Account); err != nil {
			return Receipt{}, fmt.Errorf("rebuild the account: %w", err)
		}
	}
}

func (b *book) catchUp(ctx context.Context, journal Journal, account string) error {
	before := b.sequence
	for {
		event, found, err := journal.After(ctx, account, b.sequence)
		switch {
		case err != nil:
			return err
		case found:
			b.apply(event)
		case b.sequence == before:
			// The conflict was not from a newer event, so trying again would only spin.
			*b = book{}
			return errors.New("the journal has lost events of this account")
		default:
			return nil
		}
	}
}

func (b *book) apply(event Event) {
	b.sequence = event.Sequence
	b.balance += event.Amount
	if event.Key == "" {
		return
	}
	if b.taken == nil {
		b.taken = map[string]entry{}
	}
	b.taken[event.Key] = entry{amount: event.Amount, balance: b.balance}
}
