package model

import (
	"cmp"
	"context"
	"time"

	"github.com/nodehealth/nodehealth/internal/waitgraph"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// piece is one piece of the host's work, such as a message or a reconcile, that is blocked until a step
// releases it. A piece stands for a goroutine, and [stacks] shows the runtime where that goroutine waits.
type piece struct {
	host      *Host
	name      string // by which the runtime looks the goroutine up
	goroutine uint64
	progress  func() // reports progress to the runtime; nil for work that cannot

	held      context.Context // ends when the piece is released
	letGo     func()
	result    scenario.Result // with which the work ends
	wait      scenario.Wait
	interrupt func() // makes the piece read its wait again

	seen    waitgraph.Wait
	calling bool
	did     waitgraph.Goroutine // since the last film
}

// newPiece returns a piece that is released at the end of ctx, if no step has released it by then.
func (h *Host) newPiece(ctx context.Context, name string, progress func()) *piece {
	h.stacks.goroutines++
	p := &piece{host: h, name: name, goroutine: h.stacks.goroutines, progress: progress, interrupt: func() {}}
	p.held, p.letGo = context.WithCancel(ctx)
	return p
}

func (c *component) newPiece(name string, progress func()) *piece {
	return c.host.newPiece(c.life, name, progress)
}

// started starts a goroutine that holds the piece, for work that has no goroutine of its own in the model.
func (p *piece) started() *piece {
	p.host.World.Go(p.hold)
	return p
}

// change has the work wait elsewhere, which does not count as progress. The zero Wait changes nothing.
func (p *piece) change(wait scenario.Wait) {
	if wait != (scenario.Wait{}) && wait != p.wait {
		p.wait = wait
		p.interrupt()
	}
}

// blocked reports whether there is a piece, and it has not been released.
func (p *piece) blocked() bool { return p != nil && p.held.Err() == nil }

// release lets the work go on. It may be called on nil.
func (p *piece) release() {
	if p != nil {
		p.letGo()
	}
}

func (p *piece) end(result scenario.Result) {
	p.result = result
	p.release()
}

// hold blocks until the piece is released.
func (p *piece) hold() {
	blocked := p.host.stacks.blocked
	blocked[p.name] = p
	for p.blocked() {
		p.waitAsTold()
	}
	if blocked[p.name] == p {
		delete(blocked, p.name)
	}
}

// await waits in the simulation until ctx ends.
func (h *Host) await(ctx context.Context) { _ = h.World.Await(ctx, nil) }

// sleep waits for that much simulated time, or until ctx ends.
func (h *Host) sleep(ctx context.Context, length time.Duration) { _ = h.World.Delay(ctx, length) }

func (p *piece) waitAsTold() {
	h, wait := p.host, p.wait
	ctx, interrupt := context.WithCancel(p.held)
	defer interrupt()
	p.did = waitgraph.Goroutine{}
	p.interrupt = interrupt
	if wait.Reports > 0 && p.progress != nil {
		stop := h.World.Every(wait.Reports, p.progress)
		defer stop()
	}
	switch wait.Place {
	case scenario.InCall:
		p.call(wait, func() scenario.Result {
			h.await(ctx)
			return scenario.ResultOK
		})
	case scenario.Retrying:
		p.backOff(ctx, wait, func() {
			p.call(wait, func() scenario.Result { return cmp.Or(wait.Outcome, scenario.ResultFail) })
		})
	case scenario.Redialling:
		p.backOff(ctx, wait, func() {
			p.seen = waitgraph.OnNetwork
			h.sleep(ctx, cmp.Or(wait.Latency, time.Second))
			p.did.Networked, p.did.Connected = true, true
		})
	default:
		p.seen = sights[wait.Place]
		h.await(ctx)
	}
}

func (p *piece) backOff(ctx context.Context, wait scenario.Wait, try func()) {
	for sleep := cmp.Or(wait.Every, time.Second); ctx.Err() == nil; sleep = max(sleep, min(2*sleep, wait.UpTo)) {
		try()
		p.seen = waitgraph.Sleeping
		p.host.sleep(ctx, sleep)
		p.did.Woke = true
	}
}

func (p *piece) call(wait scenario.Wait, await func() scenario.Result) {
	h, call := p.host, Call{Store: wait.Store, ByWork: true}
	operation := h.storeCalled(wait.Store).Operation(cmp.Or(wait.Operation, scenario.DefaultOperation))
	p.seen, p.calling = waitgraph.OnNetwork, true
	h.Witness.CallBegan(call)
	h.stacks.caller = p
	_ = operation.Do(context.Background(), func(context.Context) error { // the error is the one that the step asked for
		h.stacks.caller = nil
		result := await()
		p.did.Succeeded = p.did.Succeeded || result == scenario.ResultOK && wait.Place == scenario.Retrying
		h.Witness.CallEnded(call, result)
		h.stacks.caller = p // nothing else runs until Do has returned
		return callErrors[result]
	})
	h.stacks.caller, p.calling = nil, false
}
