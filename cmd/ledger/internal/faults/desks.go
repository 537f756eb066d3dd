package faults

import (
	"context"
	"errors"
	"time"

	"github.com/asynkron/protoactor-go/actor"
)

// The bank's own actors never wait for each other. So each fault of requests between actors adds two actors to
// the bank's actor system: a desk that quotes fees, and a desk that knows exchange rates.

const (
	// customerGap is the time between two requests to a desk, and deskPatience is the timeout of each.
	customerGap  = 100 * time.Millisecond
	deskPatience = 50 * time.Millisecond
)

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

// askInACycle has the rate desk ask the fee desk, which is itself waiting for the rate desk.
func (f *Faults) askInACycle(_ context.Context, cleared <-chan struct{}) error {
	system := f.Bank.System
	return f.openDesks("cycle", cleared, func(c actor.Context) {
		c.Respond(c.RequestFuture(system.NewLocalPID("cycle-fees"), discountRequest{}, 2*deskPatience).Wait())
	}, func(fees, _ *actor.PID) { system.Root.RequestFuture(fees, feeRequest{}, 4*deskPatience) })
}

// loseReplies has the rate desk forget to respond.
func (f *Faults) loseReplies(_ context.Context, cleared <-chan struct{}) error {
	return f.openDesks("mute", cleared, func(actor.Context) {}, func(_, rates *actor.PID) {
		f.Bank.System.Root.RequestFuture(rates, rateRequest{}, deskPatience)
	})
}

// growAMailbox sends the rate desk four times as much as it can do.
func (f *Faults) growAMailbox(_ context.Context, cleared <-chan struct{}) error {
	return f.openDesks("slow", cleared, func(actor.Context) { time.Sleep(4 * customerGap) }, func(_, rates *actor.PID) {
		f.Bank.System.Root.Send(rates, rateRequest{})
	})
}

// openDesks runs the two desks until the fault is cleared, and calls visit for each customer.
func (f *Faults) openDesks(name string, cleared <-chan struct{}, lookUp func(actor.Context), visit func(fees, rates *actor.PID)) error {
	if earlier := f.desks[name]; earlier != nil {
		<-earlier // the earlier desks must give up their names
	}
	root := f.Bank.System.Root
	rates, ratesErr := root.SpawnNamed(actor.PropsFromProducer(func() actor.Actor { return &rateDesk{lookUp} }), name+"-rates")
	fees, feesErr := root.SpawnNamed(actor.PropsFromProducer(func() actor.Actor { return &feeDesk{rates} }), name+"-fees")
	if err := errors.Join(ratesErr, feesErr); err != nil {
		return err
	}
	stopped := make(chan struct{})
	f.desks[name] = stopped
	go func() {
		defer close(stopped)
		repeat(customerGap, cleared, func() { visit(fees, rates) })
		_ = errors.Join(root.StopFuture(fees).Wait(), root.StopFuture(rates).Wait()) // if a desk keeps its name, the next spawn says so
	}()
	return nil
}
