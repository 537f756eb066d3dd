package routes

import (
	"time"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/waitgraph"
)

// screenRequests finds the quiet requests that wait on a lock. The rest may be long on purpose, so they get no clock.
// A census says cheaply whether any request waits on a lock. Only then is a wait graph asked for, which says which.
func (s *Routes) screenRequests(now time.Duration) {
	if history := s.Board.History(); len(history) > 0 && history[len(history)-1].At != s.censusAt {
		s.takeCensus(now, history[len(history)-1])
	}
	graph := s.Board.Graph()
	if graph == s.graph {
		return
	}
	s.graph = graph
	if graph == nil || graph.Err != nil {
		return
	}
	unsure := s.findHandlers(now, graph)
	for _, request := range s.requests {
		switch locked, throughout := graph.OnLock(request.piece(0).Work); {
		case unsure[request]:
		case throughout:
			request.rule.SeenOnLock(graph.Began)
		case !locked:
			request.rule.SeenElsewhere(graph.Began)
		}
	}
}

func (s *Routes) takeCensus(now time.Duration, census waitgraph.Census) {
	s.censusAt = census.At
	unjudged := false
	for _, request := range s.requests {
		if !census.RequestOnLock {
			request.rule.SeenElsewhere(census.At)
		}
		unjudged = unjudged || request.rule.StillSince() == rules.Never && request.rule.QuietSince() < now
	}
	if census.RequestOnLock && unjudged {
		s.others.Look(now)
	}
}
