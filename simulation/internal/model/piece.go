package model

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// piece is one piece of the host's work, such as a message or a reconcile, that is blocked until a step
// releases it. It stands for a goroutine, and [stacks] shows the runtime where that waits.
type piece struct {
	host      *Host
	name      string // by which the runtime asks for it
	work      Work
	goroutine uint64
	watched   bool   // its stack has a frame of the runtime's, as that of an actor or a run does
	progress  func() // reports some

	wait      scenario.Wait
	released  bool
	interrupt func() // makes it read its wait again

	seen    rules.Wait
	calling *actors.Operation
}

var sights = map[scenario.Place]rules.Wait{
	scenario.OnLock: rules.OnLock, scenario.OnChannel: rules.OnChannel, scenario.Sleeping: rules.Sleeping, scenario.Spinning: rules.Spinning,
	scenario.OnReply: rules.OnReply, scenario.OnConnection: rules.OnPool, scenario.OnNetwork: rules.OnNetwork, scenario.OnDisk: rules.OnDisk,
}

func (h *Host) newPiece(name string, work Work, progress func()) *piece {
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
	if p.interrupt = interrupt; wait.Reports > 0 {
		defer world.Every(wait.Reports, func() {
			p.host.Witness.Progressed(p.work)
			p.progress()
		})()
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
			p.seen = rules.OnNetwork
			_ = world.Delay(ctx, cmp.Or(wait.Latency, time.Second))
		})
	default:
		p.seen = sights[wait.Place]
		_ = world.Await(ctx, nil)
	}
}

func (p *piece) backOff(ctx context.Context, wait scenario.Wait, try func()) {
	for sleep := cmp.Or(wait.Every, time.Second); ctx.Err() == nil; sleep = max(sleep, min(2*sleep, wait.UpTo)) {
		try()
		p.seen = rules.Sleeping
		_ = p.host.World.Delay(ctx, sleep)
	}
}

func (p *piece) call(wait scenario.Wait, await func() scenario.Result) {
	h := p.host
	s := h.storeCalled(wait.Store)
	call := &Call{Store: s.path, Operation: cmp.Or(wait.Operation, scenario.DefaultOperation), By: p.work, Watched: p.watched}
	p.seen, p.calling = rules.InCall, s.handle.Operation(call.Operation)
	h.Witness.CallBegan(call)
	_ = p.calling.Do(context.Background(), func(context.Context) error { // the error is the one that was asked for
		result := await()
		h.Witness.CallEnded(call, result)
		h.stacks.caller = p // nothing else runs until Do has returned
		return callErrors[result]
	})
	h.stacks.caller, p.calling = nil, nil
}

// stacks implements seam.Stacks.
type stacks struct {
	goroutines uint64            // so far
	blocked    map[string]*piece // by name
	caller     *piece            // whose call is ending
}

func (s *stacks) Look(works []evidence.Work, _ time.Duration) []evidence.Sighting {
	sightings := make([]evidence.Sighting, len(works))
	for i, work := range works {
		seen := &sightings[i]
		seen.Each = make([]evidence.PieceSight, len(work.Pieces))
		for j, wanted := range work.Pieces {
			p := s.blocked[wanted.Name]
			if p == nil || p.seen == rules.Unseen {
				continue
			}
			sight := rules.Sight{Wait: p.seen, Elsewhere: p.seen == rules.OnNetwork || p.seen == rules.OnDisk}
			if seen.Each[j].Sight = sight; !slices.Contains(seen.Sights, sight) {
				seen.Sights = append(seen.Sights, sight)
			}
			if seen.Goroutines = append(seen.Goroutines, p.goroutine); p.calling != nil {
				seen.Calls = append(seen.Calls, evidence.Address(p.calling))
			}
		}
	}
	return sightings
}

func (s *stacks) Caller() evidence.Caller {
	if s.caller == nil {
		return evidence.Caller{}
	}
	return evidence.Caller{Goroutine: s.caller.goroutine, Watched: s.caller.watched}
}
