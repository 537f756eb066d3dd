package faults

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/nodehealth/nodehealth/cmd/ledger/internal/gate"
)

// The bank's own actors never block on each other. So the faults of requests between actors add two that do, to
// the bank's actor system: a desk that quotes fees, and a desk that knows exchange rates.

const (
	// customerGap is the time between two requests to a desk, and deskPatience is the timeout of each.
	customerGap  = 100 * time.Millisecond
	deskPatience = 50 * time.Millisecond
)

// desks are those of one fault. They run while its gate is shut.
type desks struct {
	gate.Gate
	running sync.WaitGroup
}

type (
	feeRequest      struct{}
	rateRequest     struct{}
	discountRequest struct{}
)

// feeDesk asks for the rate before it quotes a fee.
type feeDesk struct{ rates *actor.PID }

func (d *feeDesk) Receive(c actor.Context) {
	switch c.Message().(type) {
	case feeRequest:
		c.Respond(c.RequestFuture(d.rates, rateRequest{}, deskPatience).Wait())
	case discountRequest:
		c.Respond(0)
	}
}

// rateDesk has whatever bug a fault gives it.
type rateDesk struct{ lookUp func(actor.Context) }

func (d *rateDesk) Receive(c actor.Context) {
	if _, asked := c.Message().(rateRequest); asked {
		d.lookUp(c)
	}
}

// askInACycle has the rate desk ask back the fee desk, which is waiting for it.
func (f *Faults) askInACycle(context.Context) error {
	system := f.Bank.System()
	return f.openDesks(&f.cycle, "cycle", func(c actor.Context) {
		c.Respond(c.RequestFuture(system.NewLocalPID("cycle-fees"), discountRequest{}, 2*deskPatience).Wait())
	}, func(fees, _ *actor.PID) { system.Root.RequestFuture(fees, feeRequest{}, 4*deskPatience) })
}

// loseReplies has the rate desk forget to respond.
func (f *Faults) loseReplies(context.Context) error {
	return f.openDesks(&f.replies, "mute", func(actor.Context) {}, func(_, rates *actor.PID) {
		f.Bank.System().Root.RequestFuture(rates, rateRequest{}, deskPatience)
	})
}

// growAMailbox sends the rate desk four times as much as it can do.
func (f *Faults) growAMailbox(context.Context) error {
	return f.openDesks(&f.backlog, "slow", func(actor.Context) { time.Sleep(4 * customerGap) }, func(_, rates *actor.PID) {
		f.Bank.System().Root.Send(rates, rateRequest{})
	})
}

// openDesks runs the two desks and a stream of customers, until the gate is opened.
func (f *Faults) openDesks(until *desks, name string, lookUp func(actor.Context), visit func(fees, rates *actor.PID)) error {
	until.running.Wait() // the desks of an earlier time must give up their names
	root := f.Bank.System().Root
	rates, ratesErr := root.SpawnNamed(actor.PropsFromProducer(func() actor.Actor { return &rateDesk{lookUp} }), name+"-rates")
	fees, feesErr := root.SpawnNamed(actor.PropsFromProducer(func() actor.Actor { return &feeDesk{rates} }), name+"-fees")
	if err := errors.Join(ratesErr, feesErr); err != nil {
		return err
	}
	until.Shut()
	cleared := until.Opened()
	until.running.Go(func() {
		customers := time.NewTicker(customerGap)
		defer customers.Stop()
		for {
			select {
			case <-customers.C:
				visit(fees, rates)
			case <-cleared:
				_ = errors.Join(root.StopFuture(fees).Wait(), root.StopFuture(rates).Wait()) // a name that is left taken fails the next set
				return
			}
		}
	})
	return nil
}
