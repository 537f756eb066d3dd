package page_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"

	"github.com/nodehealth/nodehealth/messages"
)

type (
	order struct{}
	// asker passes each order on to the next actor, and waits for the reply.
	asker struct {
		next    *actor.PID
		timeout time.Duration
	}
	question struct{ hops int }
)

func (a *asker) Receive(c actor.Context) {
	switch message := c.Message().(type) {
	case order:
		_ = c.RequestFuture(a.next, question{}, a.timeout).Wait()
	case question:
		if message.hops < 2 {
			_ = c.RequestFuture(a.next, question{message.hops + 1}, a.timeout).Wait()
		}
	}
}

// askInACycle has three actors each await the next, whenever the function that it returns is called.
func (s *simulated) askInACycle(timeout time.Duration) (begin func()) {
	system, names := s.sim.NewActorSystem(), []string{"orders", "pricer", "stock"}
	must(s.WatchSystem(system))(s.t)
	for i, name := range names {
		next := system.NewLocalPID(names[(i+1)%len(names)])
		must(system.Root.SpawnNamed(actor.PropsFromProducer(func() actor.Actor { return &asker{next, timeout} }), name))(s.t)
	}
	s.runFor(time.Second)
	return func() { system.Root.Send(system.NewLocalPID("orders"), order{}) }
}

// stepsRun is an expression for whether each step of the chain begins past the end of the one before.
func stepsRun(begin, end string) string {
	return fmt.Sprintf(`[...document.querySelectorAll('#chains .step')].map((e) => e.getBoundingClientRect())
		.every((box, i, all) => i === 0 || box.%s > all[i - 1].%s)`, begin, end)
}

func TestACycleOfActorsLooksLikeACycle(t *testing.T) {
	s := simulate(t)
	s.askInACycle(time.Hour)()
	s.sim.Advance(200 * time.Second)
	p := s.look()
	p.sees("#chains .cycle b", `^(orders pricer stock|pricer stock orders|stock orders pricer)$`)
	p.sees("#chains .back", "^a cycle: back to "+p.text("#chains .cycle b")+"$")
	p.holds(stepsRun("left", "right"))
	p.save("cycle")

	p.prefer("dark")
	assert.GreaterOrEqual(t, evaluate[float64](p, lowestContrast), 4.5)
	p.do(chromedp.EmulateViewport(360, 740, chromedp.EmulateMobile, chromedp.EmulateTouch))
	p.holds(stepsRun("top", "bottom"))
	assert.Equal(t, 360, evaluate[int](p, "document.documentElement.scrollWidth"))
	p.save("cycle-phone")
}

func TestACycleWhoseRequestsTimeOutIsDrawnToo(t *testing.T) {
	s := simulate(t)
	s.sim.Every(5*time.Second, s.askInACycle(time.Second))
	s.sim.Advance(20 * time.Second)
	s.look().sees("#chains", `Requests time out.* orders awaits pricer .* pricer awaits stock .* stock awaits orders .* a cycle: back to orders$`)
}

// A simulation has no real stacks, so these findings are written into its report.
func TestTheProcesssMutexAndUnreadableStacksAreShown(t *testing.T) {
	s := simulate(t)
	must(s.AddProcess())(t)
	s.runFor(time.Second)
	s.amend = func(report *messages.Report) {
		report.Find("liveness").Details.(*messages.LivenessDetails).StacksError = "tracing is already enabled"
		report.Find("process").Details.(*messages.ProcessDetails).MutexWait = &messages.MutexWait{Goroutines: 3, Chain: []messages.Link{
			{Who: "a goroutine", Doing: "waits on a mutex", Sure: true, Line: &messages.Frame{File: "/src/cache.go", Line: 88}},
			{Who: "<b>its holder", Doing: "is in a call", Store: "billing", Line: &messages.Frame{File: "/src/fill.go", Line: 12}},
		}}
	}
	p := s.look()
	p.sees("#chains .step", `^a goroutine waits on a mutex cache\.go:88 probably <b>its holder is in a call fill\.go:12 billing `)
	p.sees("#causes .aside", `^The node cannot read its goroutines\..* tracing is already enabled$`)
	p.save("mutex")
}
