package bank

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"regexp"
)

// Partitions is how many parts the accounts are spread over. It is part of the stored format.
const Partitions = 16

// MaxAmount is the largest deposit.
const MaxAmount = 1_000_000_000_000

var (
	accountPattern = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)
	keyPattern     = regexp.MustCompile(`^[!-~]{0,128}$`)
)

// Deposit asks for an amount to be added to an account.
type Deposit struct {
	Account string `json:"account"`
	Amount  int64  `json:"amount"`
	// Key, if given, makes the deposit safe to repeat: an account takes each key once.
	Key string `json:"key,omitempty"`
}

// Receipt acknowledges a deposit, which is then in the journal.
type Receipt struct {
	Account  string `json:"account"`
	Balance  int64  `json:"balance"`            // just after the deposit
	Repeated bool   `json:"repeated,omitempty"` // its key had been taken before, and nothing changed
}

// Event is a deposit as the journal keeps it.
type Event struct {
	Deposit
	Balance  int64  `json:"balance"` // just after the deposit
	Sequence uint64 `json:"-"`       // its place in the journal
}

// Journal keeps the accounts' events.
type Journal interface {
	// Append adds an event and returns its sequence, if the account's last event still has the expected sequence.
	// Otherwise Append returns ErrConflict. After any other error the event may yet be stored.
	Append(ctx context.Context, event Event, expected uint64) (uint64, error)
	// After returns an account's first event past a sequence, if there is one.
	After(ctx context.Context, account string, sequence uint64) (event Event, found bool, err error)
}

// ErrConflict says that the journal has events that the account has not seen.
var ErrConflict = errors.New("the account has changed")

// Refusal is why a deposit was not made, and never will be, however often it is tried.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Validate returns a Refusal unless the deposit is well formed.
func (d Deposit) Validate() error {
	switch {
	case d.Amount < 1 || d.Amount > MaxAmount:
		return Refusal(fmt.Sprintf("amount is %d: want a whole number from 1 to %d", d.Amount, int64(MaxAmount)))
	case !keyPattern.MatchString(d.Key):
		return Refusal("a key is at most 128 ASCII characters, with no spaces")
	}
	return ValidateAccount(d.Account)
}

// ValidateAccount returns a Refusal unless id can name an account.
func ValidateAccount(id string) error {
	if !accountPattern.MatchString(id) {
		return Refusal("an account id is 1 to 64 of A-Z, a-z, 0-9, _ and -")
	}
	return nil
}

// PartitionOf returns the partition that an account is in.
func PartitionOf(account string) int {
	hash := fnv.New32a()
	hash.Write([]byte(account))
	return int(hash.Sum32() % Partitions)
}
