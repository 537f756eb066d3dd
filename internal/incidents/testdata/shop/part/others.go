package part

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/nodehealth/nodehealth/internal/incidents/testdata/shop/plan"
	"github.com/nodehealth/nodehealth/internal/incidents/testdata/shop/stage"
)

const poolSize = 3

func (part) Other(s *stage.Scene, l *stage.Link, rest stage.Step) {
	l.Serve = func(r *stage.Round) { serve(l, r, rest) }
	if l.Watched == plan.Job {
		job := stage.Must(s.Health.AddJob(l.Name))
		l.Serve = func(r *stage.Round) {
			runJob(job, func(piece stage.Piece) {
				r.Piece = piece
				serve(l, r, rest)
			})
		}
	}

	switch l.Start {
	case plan.ByDispatcher:
		go dispatch(l)
	case plan.Worker:
		go workThrough(l)
	case plan.Pool:
		for range poolSize {
			go workThrough(l)
		}
	case plan.Mailbox:
		spawn(s, l)
	}
}

func dispatch(l *stage.Link) {
	for r := range l.Inbox {
		go l.Serve(r)
	}
}

func workThrough(l *stage.Link) {
	for r := range l.Inbox {
		l.Serve(r)
	}
}

func spawn(s *stage.Scene, l *stage.Link) {
	var options []actor.PropsOption
	adopt := func(*stage.Round, *actor.PID) {}
	if l.Watched == plan.Actor {
		kind := stage.Must(s.Health.AddActors(l.Name))
		options = append(options, kind.Watch())
		adopt = func(r *stage.Round, pid *actor.PID) { r.Piece = pieceOfActor(kind, pid) }
	}
	l.Actor = s.System.Root.Spawn(actor.PropsFromFunc(func(c actor.Context) {
		r, ok := c.Message().(*stage.Round)
		if !ok {
			return
		}
		adopt(r, c.Self())
		l.Serve(r)
		if c.Sender() != nil {
			c.Respond(struct{}{})
		}
	}, options...))
}
