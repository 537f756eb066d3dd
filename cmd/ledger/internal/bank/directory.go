package bank

import (
	"time"

	"github.com/asynkron/protoactor-go/actor"
)

// directory is the parent of the account actors. It starts an account's actor at the first message for that
// account, and stops the actors that are idle.
type directory struct {
	bank     *Bank
	accounts map[string]*listing
}

type listing struct {
	pid      *actor.PID
	account  *account
	lastUsed time.Time
	stopping bool
	early    []addressed // messages for the account's next actor, which must wait for the stopping actor's name
}

type addressed interface{ accountID() string }

type sweep struct{ idleSince time.Time }

// Receive implements actor.Actor.
func (d *directory) Receive(c actor.Context) {
	switch message := c.Message().(type) {
	case addressed:
		d.deliver(c, message)
	case sweep:
		d.bank.sweeping.Store(false)
		for _, listed := range d.accounts {
			if !listed.stopping && listed.lastUsed.Before(message.idleSince) && listed.account.open.Load() == 0 {
				listed.stopping = true
				c.Stop(listed.pid)
			}
		}
	case *actor.Terminated:
		id := message.Who.Id[len(c.Self().Id)+1:]
		early := d.accounts[id].early
		delete(d.accounts, id)
		for _, message := range early {
			d.deliver(c, message)
		}
	}
}

func (d *directory) deliver(c actor.Context, message addressed) {
	id := message.accountID()
	listed := d.accounts[id]
	if listed == nil {
		listed = &listing{account: &account{bank: d.bank}}
		props := actor.PropsFromProducer(func() actor.Actor { return listed.account }, actor.WithDispatcher(d.bank.Dispatcher))
		var err error
		listed.pid, err = c.SpawnNamed(props, id)
		if err != nil {
			panic(err) // a name is in use only while it is listed
		}
		d.accounts[id] = listed
	}
	if listed.stopping {
		listed.early = append(listed.early, message)
		return
	}
	listed.lastUsed = time.Now()
	listed.account.open.Add(1)
	c.Send(listed.pid, message)
}
