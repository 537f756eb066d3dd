package faults

import (
	"context"

	"github.com/nodehealth/nodehealth/cmd/ledger/internal/bank"
)

// fault is one way to break the ledger. Each fault has a gate, which is shut while the fault is set.
type fault struct {
	name, effect, verdict string
	// set runs after the gate has been shut, and clear after the gate has been opened. Either may be nil.
	set, clear change
	// network takes their place for a fault of the network. It needs no Target, so it can run before the ledger connects.
	network func(f *Faults, active bool)

	shared  bool // the fault is in NATS, where another ledger may have set or cleared it
	lasting bool // the fault cannot be cleared
}

// change is one step of a fault. The context is the request's. The channel is closed when the fault is cleared.
type change func(f *Faults, ctx context.Context, cleared <-chan struct{}) error

// untilCleared adapts a step that cannot fail, and that starts work which ends with the fault.
func untilCleared(start func(f *Faults, cleared <-chan struct{})) change {
	return func(f *Faults, _ context.Context, cleared <-chan struct{}) error {
		start(f, cleared)
		return nil
	}
}

// The faults whose gates stand in the ledger's own code.
const (
	reconcileHang     = "reconcile-hang"
	commandHang       = "command-hang"
	subscriptionStuck = "subscription-stuck"
	dependencyHang    = "dependency-hang"
	loopPanic         = "loop-panic"
)

var catalogue = []fault{{
	name: "store-outage", effect: "Connections to NATS are cut and refused.", verdict: "Unready, and live however long it lasts.",
	network: func(f *Faults, active bool) { f.network.SetCut(active) },
}, {
	name: "store-hang", effect: "Connections to NATS stay open and carry nothing.", verdict: "Unready, and live however long it lasts.",
	network: func(f *Faults, active bool) { f.network.SetSilent(active) },
}, {
	name: "dispatcher-wedge", effect: "The node's dispatcher runs nothing.", verdict: "Stall dispatcher.",
	set: untilCleared((*Faults).wedgeDispatcher),
}, {
	name: "drivers-wedge", effect: "Every worker of the pool is stuck while NATS answers.", verdict: "Stall drivers.",
	set: untilCleared((*Faults).wedgePool),
}, {
	name: reconcileHang, effect: "A reconcile never ends.", verdict: "reconcile_overdue, then stall reconcile.",
}, {
	name: commandHang, effect: "Commands begin and never finish.", verdict: "Not live: no command finishes.",
	set: untilCleared((*Faults).giveWork),
}, {
	name: "actor-deadlock", effect: "One account waits on a lock, while the others go on.", verdict: "Stall actor.",
	set: untilCleared((*Faults).deadlockAccount),
}, {
	name: "request-cycle", effect: "Two actors ask each other, so that their requests time out.", verdict: "DEGRADED request_cycle, ready and live.",
	set: (*Faults).askInACycle,
}, {
	name: "lost-replies", effect: "An actor takes requests and never replies.", verdict: "DEGRADED unanswered, ready and live.",
	set: (*Faults).loseReplies,
}, {
	name: "growing-mailbox", effect: "An actor gets four times the mail that it can handle.", verdict: "DEGRADED overloaded, ready and live.",
	set: (*Faults).growAMailbox,
}, {
	name: "overload", effect: "The dispatcher gets more work than it can do.", verdict: "DEGRADED overloaded, ready and live.",
	set: untilCleared((*Faults).overload),
}, {
	name: dependencyHang, effect: "Accounts call a server that was never declared, and that never answers.", verdict: "Live for a long time, and then not live.",
	set: (*Faults).hangDependency,
}, {
	name: "lock-across-call", effect: "An account waits on a lock, whose holder calls a server that never answers.", verdict: "Live for a long time, and then not live.",
	set: (*Faults).hangReview,
}, {
	name: "long-export", effect: "An export goes on reading balances, and never reports its progress.", verdict: "UP, however long it lasts.",
	set: untilCleared((*Faults).startExport),
}, {
	name: subscriptionStuck, effect: "The projection stops.", verdict: "DEGRADED, ready and live.",
	set: untilCleared((*Faults).giveWork),
}, {
	name: loopPanic, effect: "A guarded loop panics.", verdict: "Fatal: neither ready nor live, for good.",
	lasting: true,
}, {
	name: "stream-outage", effect: "The connection of ingest is cut and refused.", verdict: "ingest loses contact; ready and live.",
	network: func(f *Faults, active bool) { f.streamNetwork.SetCut(active) },
}, {
	name: "stream-deleted", effect: "The stream of payments is deleted, with what waits in it.", verdict: "ingest needs an operator; ready and live.",
	set:    func(f *Faults, ctx context.Context, _ <-chan struct{}) error { return f.Store.DeletePayments(ctx) },
	clear:  func(f *Faults, ctx context.Context, _ <-chan struct{}) error { return f.Store.CreatePayments(ctx) },
	shared: true,
}}

func (f *Faults) wedgeDispatcher(cleared <-chan struct{}) {
	for range f.Dispatcher.Workers {
		f.Dispatcher.Schedule(func() { <-cleared })
	}
}

func (f *Faults) wedgePool(cleared <-chan struct{}) {
	for range f.Pool.Workers {
		go func() { _ = f.Pool.Submit(context.Background(), func() { <-cleared }) }()
	}
}

// deadlockAccount makes a classic mistake: it holds an account's lock while it asks that account for a deposit.
func (f *Faults) deadlockAccount(cleared <-chan struct{}) {
	account := f.OwnAccount()
	go f.Bank.WhileFrozen(account, func() {
		go f.deposit(account)
		<-cleared
	})
}

// giveWork gives a fault some work to hold up, even on a ledger with no traffic.
func (f *Faults) giveWork(<-chan struct{}) { go f.deposit(f.OwnAccount()) }

func (f *Faults) deposit(account string) {
	_, _ = f.Bank.Deposit(context.Background(), bank.Deposit{Account: account, Amount: 1})
}
