package faults

import (
	"context"

	"github.com/nodehealth/nodehealth/cmd/ledger/internal/bank"
)

type fault struct {
	name, effect, verdict string
	set, clear            change // clear is nil for a fault that lasts
	network               bool   // it needs no Target
	shared                bool   // it is in NATS, where another ledger may have set or cleared it
}

type change func(*Faults, context.Context) error

func always(do func(*Faults)) change {
	return func(f *Faults, _ context.Context) error {
		do(f)
		return nil
	}
}

var catalogue = []fault{{
	name: "store-outage", effect: "Connections to NATS are cut and refused.", verdict: "Unready, and live however long it lasts.",
	set:     always(func(f *Faults) { f.network.Cut() }),
	clear:   always(func(f *Faults) { f.network.Mend() }),
	network: true,
}, {
	name: "store-hang", effect: "Connections to NATS stay open and carry nothing.", verdict: "Unready, and live however long it lasts.",
	set:     always(func(f *Faults) { f.network.Silence() }),
	clear:   always(func(f *Faults) { f.network.EndSilence() }),
	network: true,
}, {
	name: "dispatcher-wedge", effect: "The node's dispatcher runs nothing.", verdict: "Stall dispatcher.",
	set:   always((*Faults).wedgeDispatcher),
	clear: always(func(f *Faults) { f.dispatcher.Open() }),
}, {
	name: "drivers-wedge", effect: "Every worker of the pool is stuck while NATS answers.", verdict: "Stall drivers.",
	set:   always((*Faults).wedgePool),
	clear: always(func(f *Faults) { f.drivers.Open() }),
}, {
	name: "reconcile-hang", effect: "A reconcile never ends.", verdict: "reconcile_overdue, then stall reconcile.",
	set:   always(func(f *Faults) { f.reconcile.Shut() }),
	clear: always(func(f *Faults) { f.reconcile.Open() }),
}, {
	name: "command-hang", effect: "Commands begin and never finish.", verdict: "Not live: no command finishes.",
	set:   always(func(f *Faults) { f.commands.Shut(); go f.deposit(f.OwnAccount()) }),
	clear: always(func(f *Faults) { f.commands.Open() }),
}, {
	name: "actor-deadlock", effect: "One account waits on a lock, while the others go on.", verdict: "Stall actor.",
	set:   always((*Faults).deadlockAccount),
	clear: always(func(f *Faults) { f.lock.Open() }),
}, {
	name: "request-cycle", effect: "Two actors ask each other, so that their requests time out.", verdict: "DEGRADED request_cycle, ready and live.",
	set:   (*Faults).askInACycle,
	clear: always(func(f *Faults) { f.cycle.Open() }),
}, {
	name: "lost-replies", effect: "An actor takes requests and never replies.", verdict: "DEGRADED unanswered, ready and live.",
	set:   (*Faults).loseReplies,
	clear: always(func(f *Faults) { f.replies.Open() }),
}, {
	name: "growing-mailbox", effect: "An actor gets four times the mail that it can handle.", verdict: "DEGRADED overloaded, ready and live.",
	set:   (*Faults).growAMailbox,
	clear: always(func(f *Faults) { f.backlog.Open() }),
}, {
	name: "overload", effect: "The dispatcher gets more work than it can do.", verdict: "DEGRADED overloaded, ready and live.",
	set:   always((*Faults).overload),
	clear: always(func(f *Faults) { f.load.Open() }),
}, {
	name: "dependency-hang", effect: "Accounts call a server that was never declared, and that never answers.", verdict: "Live for a long time, and then not live.",
	set:   (*Faults).hangDependency,
	clear: (*Faults).endDependency,
}, {
	name: "lock-across-call", effect: "An account waits on a lock, whose holder calls a server that never answers.", verdict: "Live for a long time, and then not live.",
	set:   (*Faults).hangReview,
	clear: func(f *Faults, _ context.Context) error { return f.review.close() },
}, {
	name: "long-export", effect: "An export goes on reading balances, and never reports its progress.", verdict: "UP, however long it lasts.",
	set:   always((*Faults).startExport),
	clear: always(func(f *Faults) { f.export.Open() }),
}, {
	name: "subscription-stuck", effect: "The projection stops.", verdict: "DEGRADED, ready and live.",
	set:   always(func(f *Faults) { f.projection.Shut(); go f.deposit(f.OwnAccount()) }),
	clear: always(func(f *Faults) { f.projection.Open() }),
}, {
	name: "loop-panic", effect: "A guarded loop panics.", verdict: "Fatal: neither ready nor live, for good.",
	set: always(func(f *Faults) { f.panicking.Store(true) }),
}, {
	name: "stream-outage", effect: "The connection of ingest is cut and refused.", verdict: "ingest loses contact; ready and live.",
	set:     always(func(f *Faults) { f.streamNetwork.Cut() }),
	clear:   always(func(f *Faults) { f.streamNetwork.Mend() }),
	network: true,
}, {
	name: "stream-deleted", effect: "The stream of payments is deleted, with what waits in it.", verdict: "ingest needs an operator; ready and live.",
	set:    func(f *Faults, ctx context.Context) error { return f.Store.DeletePayments(ctx) },
	clear:  func(f *Faults, ctx context.Context) error { return f.Store.CreatePayments(ctx) },
	shared: true,
}}

func (f *Faults) wedgeDispatcher() {
	f.dispatcher.Shut()
	cleared := f.dispatcher.Opened()
	for range f.Dispatcher.Workers() {
		f.Dispatcher.Schedule(func() { <-cleared })
	}
}

func (f *Faults) wedgePool() {
	f.drivers.Shut()
	cleared := f.drivers.Opened()
	for range f.Pool.Workers() {
		go func() { _ = f.Pool.Submit(context.Background(), func() { <-cleared }) }()
	}
}

// deadlockAccount makes a classic mistake: it holds an account's lock while it asks that account
// for a deposit.
func (f *Faults) deadlockAccount() {
	f.lock.Shut()
	cleared, account := f.lock.Opened(), f.OwnAccount()
	go f.Bank.WhileFrozen(account, func() {
		go f.deposit(account)
		<-cleared
	})
}

// deposit gives a fault some work to hold up, even on a ledger with no traffic.
func (f *Faults) deposit(account string) {
	_, _ = f.Bank.Deposit(context.Background(), bank.Deposit{Account: account, Amount: 1})
}
