package model

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/waitgraph"
	"github.com/nodehealth/nodehealth/messages"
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
	h := p.host
	operation := h.storeCalled(wait.Store).Operation(cmp.Or(wait.Operation, scenario.DefaultOperation))
	p.seen, p.calling = waitgraph.OnNetwork, true
	ended := h.Witness(wait.Store, true)
	h.stacks.caller = p.goroutine
	_ = operation.Do(context.Background(), func(context.Context) error { // the error is the one that the step asked for
		h.stacks.caller = 0
		result := await()
		p.did.Succeeded = p.did.Succeeded || result == scenario.ResultOK && wait.Place == scenario.Retrying
		ended(result)
		h.stacks.caller = p.goroutine // nothing else runs until Do has returned
		return callErrors[result]
	})
	h.stacks.caller, p.calling = 0, false
}

var sights = map[scenario.Place]waitgraph.Wait{
	scenario.OnLock: waitgraph.OnLock, scenario.OnChannel: waitgraph.OnReceive, scenario.Sleeping: waitgraph.Sleeping,
	scenario.Spinning: waitgraph.Running, scenario.OnReply: waitgraph.OnReply, scenario.OnConnection: waitgraph.OnConnection,
	scenario.OnNetwork: waitgraph.OnNetwork, scenario.OnDisk: waitgraph.OnDisk,
}

// stacks shows the runtime where the pieces wait. It implements engine.Host.
type stacks struct {
	goroutines uint64            // how many have been made so far
	blocked    map[string]*piece // by name
	caller     uint64            // the goroutine whose call to a store is beginning or ending, or zero
}

// actorCode is a package in which every actor runs, since any actor may owe a reply.
const actorCode = "actors"

// stack makes up a stack for the piece. Each kind of actor, each job and each route is a package of its own. The routes of a server
// also share a package, through which they make their calls.
func (p *piece) stack() *waitgraph.Stack {
	own := p.name
	s := &waitgraph.Stack{Wait: p.seen, Locked: p.seen == waitgraph.OnLock, InCall: p.calling, Shares: []string{own}, Runs: []string{own}}
	if server, _, hasRoute := strings.Cut(p.name, " "); hasRoute && strings.HasPrefix(server, messages.PathRoutes+"/") {
		s.InRequest, s.Shares = true, append(s.Shares, server)
		if p.calling {
			s.Runs = append(s.Runs, server)
		}
		if s.Locked {
			own = server // all the requests of a server queue on one lock
		}
	} else if kind, isActor := strings.CutPrefix(p.name, "host/"); isActor {
		kind, _, _ = strings.Cut(kind, "/")
		own = "host/" + kind
		s.Shares, s.Runs = []string{own}, []string{own, actorCode}
	}
	if p.seen == waitgraph.OnReply {
		s.Shares = append(s.Shares, actorCode)
	}
	s.Place = waitgraph.Place(rules.Weight(own, int(p.seen)))
	return s
}

func (s *stacks) Film() (film waitgraph.Film) {
	for _, name := range slices.Sorted(maps.Keys(s.blocked)) {
		p := s.blocked[name]
		if p.seen == waitgraph.Unseen {
			continue
		}
		g := p.did
		g.ID, g.Name, g.Stack = p.goroutine, name, p.stack()
		if name != p.name { // an actor that is stuck because its dispatcher is wedged
			g.ID = rules.Weight(name, 0)
		}
		film.Goroutines = append(film.Goroutines, g)
	}
	for _, p := range s.blocked {
		p.did = waitgraph.Goroutine{}
	}
	return film
}

func (s *stacks) Census() waitgraph.Census {
	census := waitgraph.Census{Counts: map[waitgraph.Place]int{}}
	for _, p := range s.blocked {
		if p.seen != waitgraph.Unseen {
			stack := p.stack()
			census.Counts[stack.Place]++
			if p.name == unwiredName {
				census.OnMutex = append(census.OnMutex, stack.Place)
			}
			census.RequestOnLock = census.RequestOnLock || stack.InRequest && stack.Locked
		}
	}
	return census
}

func (s *stacks) Caller() uint64 { return s.caller }
