package waitgraph_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodehealth/nodehealth/internal/waitgraph"
	"github.com/nodehealth/nodehealth/messages"
)

func TestKnownWaitsBetweenActors(t *testing.T) {
	const stopped, now = 10 * time.Second, 100 * time.Second
	var (
		orders, pricer, rates = &waitgraph.Actor{Name: "orders"}, &waitgraph.Actor{Name: "pricer"}, &waitgraph.Actor{Name: "rates"}
		remote                = &waitgraph.Actor{Name: "pricer", Address: "node-2:7000"}
		ids                   = map[*waitgraph.Actor]uint64{orders: 1, pricer: 2, rates: 3}
	)
	// inMessage is an actor that has been in one message since a time.
	type inMessage struct {
		actor *waitgraph.Actor
		wait  waitgraph.Wait
		since time.Duration
	}
	asks := func(from, to *waitgraph.Actor) waitgraph.Await {
		return waitgraph.Await{From: ids[from], To: to, Message: "Quote", Order: 7}
	}
	with := func(await waitgraph.Await, change func(*waitgraph.Await)) waitgraph.Await {
		change(&await)
		return await
	}
	queued := with(asks(orders, pricer), func(a *waitgraph.Await) { a.Advanced, a.Mail = true, 300 })
	room := func(from, to *waitgraph.Actor) waitgraph.Await {
		return with(asks(from, to), func(a *waitgraph.Await) { a.Room, a.Advanced, a.Mail = true, true, 4 })
	}
	waiting, spinning := inMessage{orders, waitgraph.OnReply, stopped}, inMessage{orders, waitgraph.Running, stopped}

	for name, test := range map[string]struct {
		actors []inMessage // the first is followed
		awaits []waitgraph.Await
		kind   messages.Finding
		fact   string
	}{
		"a cycle": {
			[]inMessage{waiting, {pricer, waitgraph.OnReply, stopped + time.Second}}, []waitgraph.Await{asks(orders, pricer), asks(pricer, orders)},
			messages.FindingInside, `"orders" awaits "pricer" (Quote) at orders.go:1, which awaits "orders" (Quote) at pricer.go:2, in a cycle`,
		},
		"a request to itself": {
			[]inMessage{waiting}, []waitgraph.Await{asks(orders, orders)},
			messages.FindingInside, `"orders" awaits "orders" (Quote) at orders.go:1, in a cycle`,
		},
		"a cycle further on": {
			[]inMessage{waiting, {pricer, waitgraph.OnReply, stopped}, {rates, waitgraph.OnReply, stopped}},
			[]waitgraph.Await{asks(orders, pricer), asks(pricer, rates), asks(rates, pricer)}, messages.FindingInside,
			`"orders" awaits "pricer" (Quote) at orders.go:1, which awaits "rates" (Quote) at pricer.go:2, which awaits "pricer" (Quote) at rates.go:3, in a cycle`,
		},
		"a deadlock, beside an actor on the network that it does not await": {
			[]inMessage{waiting, {pricer, waitgraph.OnLock, stopped}, {rates, waitgraph.OnNetwork, stopped}}, []waitgraph.Await{asks(orders, pricer)},
			messages.FindingInside, `"orders" awaits "pricer" (Quote) at orders.go:1, which waits on a lock at pricer.go:2`,
		},
		"an actor on the network": {
			[]inMessage{waiting, {pricer, waitgraph.OnNetwork, stopped}}, []waitgraph.Await{asks(orders, pricer)},
			messages.FindingUnclear, `"orders" awaits "pricer" (Quote) at orders.go:1, which waits on the network at pricer.go:2`,
		},
		"an actor that is behind": {
			[]inMessage{waiting, {pricer, waitgraph.Sleeping, now - time.Second}}, []waitgraph.Await{queued},
			messages.FindingMoving, `"orders" awaits "pricer", which is working and 300 messages behind`,
		},
		"an actor that was behind, and has deadlocked since": {
			[]inMessage{waiting, {pricer, waitgraph.OnLock, stopped + time.Second}}, []waitgraph.Await{queued},
			messages.FindingInside, `"orders" awaits "pricer" (Quote) at orders.go:1, which waits on a lock at pricer.go:2`,
		},
		"a busy actor that has lost the reply": {
			[]inMessage{waiting, {pricer, waitgraph.Sleeping, now - time.Second}}, []waitgraph.Await{with(queued, func(a *waitgraph.Await) { a.Handled = true })},
			messages.FindingUnclear, `"orders" awaits "pricer" (Quote) at orders.go:1, which has taken the request, and has not replied`,
		},
		"another node": {
			[]inMessage{waiting}, []waitgraph.Await{asks(orders, remote)},
			messages.FindingUnclear, `"orders" awaits "pricer" (Quote) at orders.go:1, which is across the network, on node-2:7000`,
		},
		"a request that the actor does not wait for": {
			[]inMessage{{orders, waitgraph.OnLock, stopped}}, []waitgraph.Await{asks(orders, remote)},
			messages.FindingInside, "it waits on a lock at orders.go:1",
		},
		"a request that the same worker sent for other work": {
			[]inMessage{waiting}, []waitgraph.Await{with(asks(orders, remote), func(a *waitgraph.Await) { a.Order = 6 })},
			messages.FindingInside, "it waits for another actor's reply at orders.go:1",
		},
		"a full mailbox whose owner is on the network": {
			[]inMessage{spinning, {pricer, waitgraph.OnNetwork, stopped}}, []waitgraph.Await{room(orders, pricer)}, messages.FindingUnclear,
			`"orders" waits for room in the full mailbox of "pricer" (Quote) at orders.go:1, which waits on the network at pricer.go:2`,
		},
		"a full mailbox whose owner works": {
			[]inMessage{spinning, {pricer, waitgraph.Sleeping, now - time.Second}}, []waitgraph.Await{room(orders, pricer)},
			messages.FindingMoving, `"orders" waits for room in the full mailbox of "pricer", which is working and 4 messages behind`,
		},
		"two full mailboxes": {
			[]inMessage{spinning, {pricer, waitgraph.Running, stopped}}, []waitgraph.Await{room(orders, pricer), room(pricer, orders)}, messages.FindingInside,
			`"orders" waits for room in the full mailbox of "pricer" (Quote) at orders.go:1, which waits for room in the full mailbox of "orders" (Quote) at pricer.go:2, in a cycle`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			film, facts := waitgraph.Film{}, waitgraph.Facts{Awaits: test.awaits}
			for _, a := range test.actors {
				id := ids[a.actor]
				stack := &waitgraph.Stack{Wait: a.wait, Place: waitgraph.Place(id), Line: messages.Frame{File: a.actor.Name + ".go", Line: int(id)}}
				stack.Frames = []messages.Frame{stack.Line}
				// A sender to a full mailbox yields its core again and again, and so looks starved.
				film.Goroutines = append(film.Goroutines, waitgraph.Goroutine{ID: id, Stack: stack, Queued: time.Second})
				facts.Work = append(facts.Work, waitgraph.Work{
					Title: "an actor", Goroutine: id, Actor: a.actor, Sender: id, SentAfter: 6, Began: a.since, Since: a.since,
				})
			}
			graph := (*waitgraph.Graph)(nil).Next(now, now, film, facts)
			inquiry := graph.Ask(waitgraph.Question{Now: now, Timeout: 3 * time.Minute, Tick: time.Second})
			found := inquiry.Follow(facts.Work[0])
			assert.Equal(t, test.kind, found.Kind)
			assert.Equal(t, test.fact, found.Fact)
			for _, suspect := range inquiry.Chain(facts.Work[0]) {
				assert.True(t, suspect.Sure)
			}
		})
	}
}
