package model

import (
	"cmp"
	"context"
	"time"

	"github.com/nodehealth/nodehealth/internal/waitgraph"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// piece is one piece of the host's work, such as a message or a reconcile, that is blocked until a step
// releases it. It stands for a goroutine, and [stacks] shows the runtime where that waits.
type piece struct {
	host      *Host
	name      string // by which the runtime asks for it
	work      WorkName
	goroutine uint64
	progress  func() // reports some

	wait      scenario.Wait
	released  bool
	interrupt func() // makes it read its wait again

	seen    waitgraph.Wait
	calling bool
	did     waitgraph.Goroutine // since the last film
}

func (h *Host) newPiece(name string, work WorkName, progress func()) *piece {
	h.stacks.goroutines++
	return &piece{host: h, name: name, work: work, goroutine: h.stacks.goroutines, progress: progress, interrupt: func() {}}
}

// started is for work that has no coroutine of its own to hold.
func (p *piece) started() *piece {
	p.host.World.Go(p.hold)
	return p
}

// change has the work wait elsewhere, which is not to move. A wait that says nothing changes nothing.
func (p *piece) change(wait scenario.Wait) {
	if wait != (scenario.Wait{}) && wait != p.wait {
		p.wait = wait
		p.interrupt()
	}
}

// release may be called on nil.
func (p *piece) release() {
	if p != nil {
		p.released = true
		p.interrupt()
	}
}

// hold blocks until the piece is released.
func (p *piece) hold() {
	blocked := p.host.stacks.blocked
	blocked[p.name] = p
	for !p.released {
		p.waitAsTold()
	}
	if blocked[p.name] == p {
		delete(blocked, p.name)
	}
}

func (p *piece) waitAsTold() {
	world, wait := p.host.World, p.wait
	ctx, interrupt := context.WithCancel(context.Background())
	defer interrupt()
	p.did = waitgraph.Goroutine{}
	p.interrupt = interrupt
	if wait.Reports > 0 {
		defer world.Every(wait.Reports, p.progress)()
	}
	switch wait.Place {
	case scenario.InCall:
		p.call(wait, func() scenario.Result {
			_ = world.Await(ctx, nil) // only the context can end it
			return scenario.ResultOK
		})
	case scenario.Retrying:
		p.backOff(ctx, wait, func() {
			p.call(wait, func() scenario.Result { return cmp.Or(wait.Outcome, scenario.ResultFail) })
		})
	case scenario.Redialling:
		p.backOff(ctx, wait, func() {
			p.seen = waitgraph.OnNetwork
			_ = world.Delay(ctx, cmp.Or(wait.Latency, time.Second))
			p.did.Networked, p.did.Connected = true, true
		})
	default:
		p.seen = sights[wait.Place]
		_ = world.Await(ctx, nil)
	}
}

func (p *piece) backOff(ctx context.Context, wait scenario.Wait, try func()) {
	for sleep := cmp.Or(wait.Every, time.Second); ctx.Err() == nil; sleep = max(sleep, min(2*sleep, wait.UpTo)) {
		try()
		p.seen = waitgraph.Sleeping
		_ = p.host.World.Delay(ctx, sleep)
		p.did.Woke = true
	}
}

func (p *piece) call(wait scenario.Wait, await func() scenario.Result) {
	h := p.host
	s := h.storeCalled(wait.Store)
	call := &Call{Store: s.path, Operation: cmp.Or(wait.Operation, scenario.DefaultOperation), By: p.work}
	p.seen, p.calling = waitgraph.OnNetwork, true
	h.Witness.CallBegan(call)
	h.stacks.caller = p
	_ = s.handle.Operation(call.Operation).Do(context.Background(), func(context.Context) error { // the error is the one that was asked for
		h.stacks.caller = nil
		result := await()
		p.did.Succeeded = p.did.Succeeded || result == scenario.ResultOK && wait.Place == scenario.Retrying
		h.Witness.CallEnded(call, result)
		h.stacks.caller = p // nothing else runs until Do has returned
		return callErrors[result]
	})
	h.stacks.caller, p.calling = nil, false
}
