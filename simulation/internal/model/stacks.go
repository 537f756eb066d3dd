package model

import (
	"maps"
	"slices"
	"strings"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/waitgraph"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

var sights = map[scenario.Place]waitgraph.Wait{
	scenario.OnLock: waitgraph.OnLock, scenario.OnChannel: waitgraph.OnReceive, scenario.Sleeping: waitgraph.Sleeping,
	scenario.Spinning: waitgraph.Running, scenario.OnReply: waitgraph.OnReply, scenario.OnConnection: waitgraph.OnConnection,
	scenario.OnNetwork: waitgraph.OnNetwork, scenario.OnDisk: waitgraph.OnDisk,
}

// stacks shows the runtime where the pieces wait. It implements engine.Host.
type stacks struct {
	goroutines uint64            // how many have been made so far
	blocked    map[string]*piece // by name
	caller     *piece            // the piece whose call to a store is beginning or ending, or nil
}

// actorCode is a package in which every actor runs, since any actor may owe a reply.
const actorCode = "actors"

// stack makes up a stack for the piece. Each kind of actor, each job and each route is a package of its own. The routes of a server
// also share a package, through which they make their calls.
func (p *piece) stack() *waitgraph.Stack {
	own, _, _ := strings.Cut(p.name, " ")
	server, isRequest := own, own != p.name && strings.HasPrefix(own, messages.PathRoutes+"/")
	own = p.name
	if kind, isActor := strings.CutPrefix(p.name, "host/"); isActor {
		kind, _, _ = strings.Cut(kind, "/")
		own = "host/" + kind
	}
	s := &waitgraph.Stack{Wait: p.seen, Locked: p.seen == waitgraph.OnLock, InCall: p.calling, InRequest: isRequest, Shares: []string{own}, Runs: []string{own}}
	switch {
	case isRequest:
		s.Shares = append(s.Shares, server)
		if p.calling {
			s.Runs = append(s.Runs, server)
		}
	case strings.HasPrefix(p.name, "host/"):
		s.Runs = append(s.Runs, actorCode)
	}
	if p.seen == waitgraph.OnReply {
		s.Shares = append(s.Shares, actorCode)
	}
	if isRequest && s.Locked {
		own = server // all the requests of a server queue on one lock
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

func (s *stacks) Caller() uint64 {
	if s.caller == nil {
		return 0
	}
	return s.caller.goroutine
}
