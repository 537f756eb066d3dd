// Package bank is the ledger's business: accounts, each an actor that is rebuilt from its events.
package bank

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"
)

// ErrOverloaded says that the bank has as many deposits under way as it allows.
var ErrOverloaded = errors.New("too many deposits are under way")

// Commands is told when a command waits for its turn to append, begins and ends.
type Commands interface {
	Begin()
	End()
	AppendQueued()
	AppendDone()
}

// Config is what a bank is made of.
type Config struct {
	Journal     Journal
	Commands    Commands
	MaxInFlight func() int
	// Screen, unless nil, is called with each deposit. It runs on the account's actor.
	Screen     func(Deposit)
	System     *actor.ActorSystem
	Dispatcher actor.Dispatcher // runs the bank's actors
}

// Bank makes deposits. Two banks may share a journal. That is safe but slower, because their appends conflict.
type Bank struct {
	Config // read-only

	directory *actor.PID
	admitted  atomic.Int64 // deposits that are not answered yet; the limit on them bounds the mailboxes
	sweeping  atomic.Bool
}

type depositRequest struct {
	Deposit
	ctx      context.Context
	answered chan answer
}

type answer struct {
	receipt Receipt
	err     error
}

type freezeRequest struct {
	id      string
	granted chan *account
}

func (r *depositRequest) accountID() string { return r.Account }
func (r *freezeRequest) accountID() string  { return r.id }

// These values name the types of the bank's two kinds of actor. They are never spawned.
var (
	AccountActor   actor.Actor = &account{}
	DirectoryActor actor.Actor = &directory{}
)

// New starts a bank.
func New(config Config) (*Bank, error) {
	b := &Bank{Config: config}
	accounts := &directory{bank: b, accounts: map[string]*listing{}}
	props := actor.PropsFromProducer(func() actor.Actor { return accounts }, actor.WithDispatcher(b.Dispatcher))
	var err error
	b.directory, err = b.System.Root.SpawnNamed(props, "accounts")
	if err != nil {
		return nil, fmt.Errorf("start the accounts: %w", err)
	}
	return b, nil
}

// Deposit makes a deposit. After any error but a [Refusal], the deposit may still be made.
func (b *Bank) Deposit(ctx context.Context, deposit Deposit) (Receipt, error) {
	if err := deposit.Validate(); err != nil {
		return Receipt{}, err
	}
	if b.admitted.Add(1) > int64(b.MaxInFlight()) {
		b.admitted.Add(-1)
		return Receipt{}, ErrOverloaded
	}
	request := &depositRequest{Deposit: deposit, ctx: ctx, answered: make(chan answer, 1)}
	b.System.Root.Send(b.directory, request)
	select {
	case answer := <-request.answered:
		return answer.receipt, answer.err
	case <-ctx.Done():
		return Receipt{}, fmt.Errorf("account %s did not answer: %w", deposit.Account, ctx.Err())
	}
}

// WhileFrozen runs fn while an account takes no deposits. The account's actor may wait for fn, so fn must
// be quick, and must not wait for that account.
func (b *Bank) WhileFrozen(id string, fn func()) {
	request := &freezeRequest{id: id, granted: make(chan *account, 1)}
	b.System.Root.Send(b.directory, request)
	account := <-request.granted
	defer account.open.Add(-1)
	account.frozen.Lock()
	defer account.frozen.Unlock()
	fn()
}

// Sweep stops the actors of the accounts that have not been used for idleFor.
func (b *Bank) Sweep(idleFor time.Duration) {
	if b.sweeping.CompareAndSwap(false, true) {
		b.System.Root.Send(b.directory, sweep{idleSince: time.Now().Add(-idleFor)})
	}
}
