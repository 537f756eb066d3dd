package part

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"runtime/pprof"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends/httpwatch"
	"github.com/nodehealth/nodehealth/internal/incidents/testdata/shop/plan"
	"github.com/nodehealth/nodehealth/internal/incidents/testdata/shop/stage"
)

func (part) Work(s *stage.Scene, chain stage.Step) (address string) {
	if s.HoldsLock {
		chain = underLock(&s.WorkLock, chain)
	}
	if s.SetsLabels {
		chain = labelled(chain)
	}
	if s.HasHeartbeat {
		chain = withHeartbeat(s, chain)
	}
	work := func(piece stage.Piece) {
		defer s.Begin()()
		chain(piece)
	}
	switch s.Work {
	case plan.Actor:
		startActor(s, work)
	case plan.Job:
		startJob(s, work)
	case plan.Loop:
		go func() { stage.Check(s.Health.Loop("work", func() error { runUnwatched(s, work); return nil })) }()
	case plan.Goroutine:
		go runUnwatched(s, work)
	default:
		return startServer(s, work)
	}
	return ""
}

func labelled(chain stage.Step) stage.Step {
	return func(piece stage.Piece) {
		pprof.Do(piece.Ctx, pprof.Labels("tenant", "acme"), func(ctx context.Context) {
			piece.Ctx = ctx
			chain(piece)
		})
	}
}

func withHeartbeat(s *stage.Scene, chain stage.Step) stage.Step {
	return func(piece stage.Piece) {
		ctx, stop := context.WithCancel(piece.Ctx)
		defer stop()
		go func() {
			for beats := time.Tick(s.Beat()); ctx.Err() == nil; {
				<-beats
			}
		}()
		chain(piece)
	}
}

type order struct{}

func startActor(s *stage.Scene, work stage.Step) {
	kind := stage.Must(s.Health.AddActors("work", actors.Critical()))
	pid := s.System.Root.Spawn(actor.PropsFromFunc(func(c actor.Context) {
		if _, ok := c.Message().(order); ok {
			work(pieceOfActor(kind, c.Self()))
		}
	}, kind.Watch()))
	go func() {
		for range time.Tick(s.Beat()) {
			s.System.Root.Send(pid, order{})
		}
	}()
}

func pieceOfActor(kind *actors.Actors, pid *actor.PID) stage.Piece {
	return stage.Piece{Ctx: context.Background(), Progress: func() { kind.Progress(pid) }}
}

func startJob(s *stage.Scene, work stage.Step) {
	var period actors.ComponentOption
	if s.Ending == plan.StopsComing {
		period = actors.Every(s.Beat())
	}
	job := stage.Must(s.Health.AddJob("work", period))
	go func() {
		for beats := time.Tick(s.Beat()); !s.Stopped.Load(); {
			<-beats
			runJob(job, work)
		}
	}()
}

func runUnwatched(s *stage.Scene, work stage.Step) {
	for beats := time.Tick(s.Beat()); !s.Stopped.Load(); {
		<-beats
		work(stage.Piece{Ctx: context.Background(), Progress: func() {}})
	}
}

func runJob(job *actors.Job, work stage.Step) {
	stage.Check(job.Do(context.Background(), func(ctx context.Context) error {
		work(stage.Piece{Ctx: ctx, Progress: job.Progress})
		return nil
	}))
}

func startServer(s *stage.Scene, work stage.Step) (address string) {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /work", func(w http.ResponseWriter, r *http.Request) {
		send := func() {
			fmt.Fprint(w, "data: more\n\n")
			_ = http.NewResponseController(w).Flush() // fails only once the caller has left
		}
		if r.URL.Query().Has("quiet") {
			send()
			<-r.Context().Done()
			return
		}
		work(stage.Piece{Ctx: context.WithoutCancel(r.Context()), Progress: send})
	})
	handler := stage.Must(httpwatch.Handler(s.Health, "work", mux))
	listener := stage.Must(net.Listen("tcp", "127.0.0.1:0"))
	go func() { stage.Check(http.Serve(listener, handler)) }()
	return listener.Addr().String()
}
