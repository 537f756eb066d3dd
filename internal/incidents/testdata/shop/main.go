// Command shop is a service that acts out one incident. It reads a [plan.Plan] from stdin, and writes [plan.News] to stdout.
//
// The test builds it as a module of its own, so that the runtime sees a host's code, and the shop only the public API.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"golang.org/x/sync/semaphore"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/incidents/testdata/shop/plan"
	"github.com/nodehealth/nodehealth/internal/incidents/testdata/shop/stage"
	"github.com/nodehealth/nodehealth/messages"
)

func main() {
	if len(os.Args) > 1 { // as the child of plan.HungChild
		response, err := http.Get(os.Args[1])
		stage.Check(err)
		response.Body.Close()
		return
	}

	s := new(stage.Scene)
	stage.Check(json.NewDecoder(os.Stdin).Decode(&s.Plan))
	startNode(s)
	for _, bystander := range s.Bystanders {
		stage.Parts[bystander.Package].Bystander(s, bystander.Habit)
	}
	for _, part := range stage.Parts {
		part.Crowd(s.Crowd / len(stage.Parts))
	}
	chain := buildChain(s)
	if s.MetAtStart {
		s.Faulty.Store(true)
		go chain(stage.Piece{Ctx: context.Background(), Progress: func() {}})
		for s.Entered.Load() == 0 {
			time.Sleep(s.Beat())
		}
	}
	runtime.GC() // Go dates a wait by the collection before it, and under GOGC=off there would be none
	s.Health.SetState(messages.Running)

	if s.HealthyFor == 0 {
		s.Faulty.Store(true)
	}
	if address := stage.Parts[s.Package].Work(s, chain); address != "" {
		stage.Tell(plan.News{Serving: address})
	}
	outcome := watch(s)
	if s.Verbose {
		stage.Check(pprof.Lookup("goroutine").WriteTo(os.Stderr, 1))
	}
	stage.Tell(plan.News{Outcome: outcome})
}

func startNode(s *stage.Scene) {
	logger := slog.New(slog.DiscardHandler)
	if s.Verbose {
		logger = slog.Default()
	}
	options := actors.DefaultOptions()
	options.StallTimeout, options.TrialAfter = s.StallTimeout, s.TrialAfter()
	options.SampleInterval, options.StoreDownAfter = s.StallTimeout/18, s.StallTimeout/12 // as the defaults are to each other
	options.SubscriptionStuckAfter = s.StallTimeout / 3
	options.NoStacks, options.ObserveOnly = s.NoStacks, s.ObserveOnly
	s.Health = stage.Must(actors.New("shop-1", actors.WithOptions(options), actors.WithLogger(logger)))
	var critical actors.ComponentOption
	if s.Work == plan.Goroutine {
		critical = actors.Critical()
	}
	stage.Must(s.Health.AddProcess(critical))
	s.System = actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger { return logger }))
	s.Health.Start()
}

func buildChain(s *stage.Scene) stage.Step {
	chain := stage.Parts[s.EndingPackage].Ending(s)
	for i, planned := range slices.Backward(s.Links) {
		link := &stage.Link{
			Link:    planned,
			Name:    fmt.Sprint("link-", i+1),
			Inbox:   make(chan *stage.Round),
			System:  s.System,
			Permits: semaphore.NewWeighted(1),
			Slots:   make(chan struct{}, 1),
		}
		stage.Parts[link.OtherPackage].Other(s, link, chain)
		chain = stage.Parts[link.Package].Waiter(link)
	}
	return chain
}
