// Package teller takes a deposit to the ledger that owns its account, over NATS request and reply.
package teller

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/nodehealth/nodehealth/cmd/ledger/internal/bank"
	"github.com/nodehealth/nodehealth/cmd/ledger/internal/ownership"
	"github.com/nodehealth/nodehealth/cmd/ledger/internal/store"
	"github.com/nodehealth/nodehealth/cmd/ledger/internal/work"
)

// Timeout bounds a deposit. It is long enough to wait out the lease of an owner that has died.
const Timeout = store.LeaseTTL + 2*time.Second

// Deposits that wait for an owner ask less and less often, or they would crowd out the handover itself.
const (
	firstWait   = 50 * time.Millisecond
	longestWait = 800 * time.Millisecond
)

// errNoOwner says that the deposit reached no account. So the deposit is safe to try again, even without a key.
var errNoOwner = errors.New("no ledger owns the account's partition")

// Teller makes each deposit on the ledger that owns the account. It also serves the deposits that other ledgers send here.
type Teller struct {
	conn  *nats.Conn
	store *store.Store
	group *ownership.Group
	bank  *bank.Bank

	serving sync.RWMutex // read-locked by each deposit from another ledger
}

// reply is the answer to another ledger. Exactly one field is set.
type reply struct {
	Receipt  *bank.Receipt `json:"receipt,omitempty"`
	NotOwner bool          `json:"notOwner,omitempty"`
	Refusal  bank.Refusal  `json:"refusal,omitempty"`
	Failure  string        `json:"failure,omitempty"`
}

func subjectOf(member string) string { return "ledger.tellers." + hex.EncodeToString([]byte(member)) }

// New returns a teller that serves the other ledgers for as long as conn is open.
func New(member string, conn *nats.Conn, data *store.Store, group *ownership.Group, accounts *bank.Bank) (*Teller, error) {
	t := &Teller{conn: conn, store: data, group: group, bank: accounts}
	// In a queue group, only one ledger gets a deposit even if two were given the same id.
	if _, err := conn.QueueSubscribe(subjectOf(member), "teller", func(request *nats.Msg) { go t.serve(request) }); err != nil {
		return nil, fmt.Errorf("listen for other ledgers: %w", err)
	}
	return t, nil
}

// Deposit makes a deposit, and waits if its partition is being handed over. After any error but
// a [bank.Refusal], the deposit may still be made.
func (t *Teller) Deposit(ctx context.Context, deposit bank.Deposit) (bank.Receipt, error) {
	if err := deposit.Validate(); err != nil {
		return bank.Receipt{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	partition := bank.PartitionOf(deposit.Account)
	for wait := firstWait; ; wait = min(2*wait, longestWait) {
		if t.group.Owns(partition) {
			return t.bank.Deposit(ctx, deposit)
		}
		receipt, err := t.forward(ctx, partition, deposit)
		if !errors.Is(err, errNoOwner) || !t.group.Joined() || !work.Sleep(ctx, wait) {
			return receipt, err
		}
	}
}

func (t *Teller) forward(ctx context.Context, partition int, deposit bank.Deposit) (bank.Receipt, error) {
	// This call ignores the caller's deadline, because missing that deadline would count as a failure of the store.
	owner, err := t.store.Holder(context.WithoutCancel(ctx), partition)
	if err != nil {
		return bank.Receipt{}, fmt.Errorf("find the account's owner: %w", err)
	}
	if owner == "" {
		return bank.Receipt{}, errNoOwner
	}
	request, err := json.Marshal(deposit)
	if err != nil {
		return bank.Receipt{}, err
	}
	response, err := t.conn.RequestWithContext(ctx, subjectOf(owner), request)
	if errors.Is(err, nats.ErrNoResponders) {
		return bank.Receipt{}, errNoOwner
	}
	var answer reply
	if err == nil {
		err = json.Unmarshal(response.Data, &answer)
	}
	switch {
	case err != nil:
		return bank.Receipt{}, fmt.Errorf("ask %s: %w", owner, err)
	case answer.Receipt != nil:
		return *answer.Receipt, nil
	case answer.NotOwner:
		return bank.Receipt{}, errNoOwner
	case answer.Refusal != "":
		return bank.Receipt{}, answer.Refusal
	}
	return bank.Receipt{}, fmt.Errorf("%s: %s", owner, answer.Failure)
}

func (t *Teller) serve(request *nats.Msg) {
	t.serving.RLock()
	defer t.serving.RUnlock()
	if response, err := json.Marshal(t.answer(request.Data)); err == nil {
		_ = request.Respond(response) // if it is lost, the other ledger times out
	}
}

func (t *Teller) answer(request []byte) reply {
	var deposit bank.Deposit
	if err := json.Unmarshal(request, &deposit); err != nil {
		return reply{Refusal: bank.Refusal(err.Error())}
	}
	if !t.group.Owns(bank.PartitionOf(deposit.Account)) {
		return reply{NotOwner: true}
	}
	ctx, cancel := context.WithTimeout(context.Background(), Timeout)
	defer cancel()
	receipt, err := t.bank.Deposit(ctx, deposit)
	if refusal, ok := errors.AsType[bank.Refusal](err); ok {
		return reply{Refusal: refusal}
	}
	if err != nil {
		return reply{Failure: err.Error()}
	}
	return reply{Receipt: &receipt}
}

// Finish waits until the deposits that other ledgers have sent here are answered.
func (t *Teller) Finish() {
	t.serving.Lock()
	defer t.serving.Unlock()
	_ = t.conn.FlushTimeout(store.CallTimeout)
}
