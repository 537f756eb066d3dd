package bank

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/asynkron/protoactor-go/actor"
)

// account is the actor of one account. It runs one command at a time and never waits for the
// journal itself, so a slow store does not take up the dispatcher's workers.
type account struct {
	bank *Bank
	open atomic.Int64 // deposits and freezes that were sent to the account, and have not ended

	frozen  sync.Mutex // held by whoever needs the account to take no deposits
	waiting []*depositRequest
	busy    bool
	book    book // belongs to the running command while busy
}

type commandEnded struct{}

// Receive implements actor.Actor.
func (a *account) Receive(c actor.Context) {
	switch message := c.Message().(type) {
	case *depositRequest:
		a.deposit(message)
	case *freezeRequest:
		message.granted <- a
	case commandEnded:
		a.busy = false
	}
	a.startNext(c)
}

func (a *account) deposit(request *depositRequest) {
	if a.bank.Screen != nil {
		a.bank.Screen(request.Deposit)
	}
	a.frozen.Lock()
	defer a.frozen.Unlock()
	a.bank.Commands.AppendQueued()
	a.waiting = append(a.waiting, request)
}

func (a *account) startNext(c actor.Context) {
	for !a.busy && len(a.waiting) > 0 {
		request := a.waiting[0]
		a.waiting[0], a.waiting = nil, a.waiting[1:]
		if err := request.ctx.Err(); err != nil {
			a.answer(request, Receipt{}, err)
			continue
		}
		a.busy = true
		root, self := c.ActorSystem().Root, c.Self()
		go func() {
			receipt, err := a.execute(request)
			root.Send(self, commandEnded{})
			a.answer(request, receipt, err)
		}()
	}
}

// execute runs a command to its end, even if the command's caller gives up.
func (a *account) execute(request *depositRequest) (Receipt, error) {
	a.bank.Commands.Begin()
	defer a.bank.Commands.End()
	return a.book.deposit(context.WithoutCancel(request.ctx), a.bank.Journal, request.Deposit)
}

func (a *account) answer(request *depositRequest, receipt Receipt, err error) {
	a.bank.Commands.AppendDone()
	a.open.Add(-1)
	a.bank.admitted.Add(-1)
	request.answered <- answer{receipt, err}
}
