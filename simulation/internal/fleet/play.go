package fleet

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/rules/peering"
	"github.com/nodehealth/nodehealth/internal/sim/engine"
)

// process is one run of a node. It tells the node when it has a new digest, and when its liveness has changed.
type process interface {
	serve()
	stall()
	fatal()
	putOff(length time.Duration)
	drain()
	end()
	live() bool

	digest() *peering.Digest
	hear(*message)
	lose(name string)
}

type world struct {
	Plan
	engine *engine.Engine
	random *rand.Rand
	nodes  []*node
	events []Event
	lost   int
	line   line
	err    error
}

// node is a place in the fleet, which outlasts its processes.
type node struct {
	Node
	world *world
	index int
	phase time.Duration // of its kubelet's probes

	name    string
	runs    int
	process process // nil while the node is down
	serving bool
	stalled bool         // in this run or an earlier one
	stop    func()       // calls off the kubelet's restart; nil unless liveness fails
	memory  rules.Memory // stands for the post-mortem folder of a process that is only rules

	said    uint32 // counts the node's digests, over all its runs
	last    *message
	sending bool
	seenBy  []view // what the process of each node has heard from this node
}

// Play runs a plan, and returns its events in order. Each process has its own watched time, which begins at its start.
func Play(ctx context.Context, plan Plan) ([]Event, error) {
	w := &world{Plan: plan, engine: engine.New(plan.Seed), random: rand.New(rand.NewPCG(plan.Seed, 1))}
	defer w.engine.Close()
	for i, planned := range plan.Nodes {
		w.nodes = append(w.nodes, &node{Node: planned, world: w, index: i, phase: w.upTo(plan.Kubelet.Period), seenBy: make([]view, len(plan.Nodes))})
	}
	for _, n := range w.nodes {
		n.begin()
	}
	w.schedulePartition()
	for w.engine.Monotonic() < plan.Length && ctx.Err() == nil && w.err == nil {
		w.engine.AdvanceTo(min(w.engine.Monotonic()+time.Minute, plan.Length))
	}
	return w.events, cmp.Or(w.err, w.engine.Crash(), ctx.Err())
}

func (w *world) now() time.Duration { return w.engine.Monotonic() }

func (w *world) upTo(most time.Duration) time.Duration {
	return time.Duration(w.random.Int64N(most.Milliseconds()+1)) * time.Millisecond
}

func (n *node) note(what What, detail string) {
	n.world.events = append(n.world.events, Event{n.world.now(), n.index, what, detail})
}

// inThisRun does something later, unless the process has ended by then.
func (n *node) inThisRun(delay time.Duration, do func()) (stop func()) {
	p := n.process
	return n.world.engine.Once(delay, func() {
		if n.process == p {
			do()
		}
	})
}

// whileServing does something at a time of the plan, unless the time is zero or the node is restarting.
func (n *node) whileServing(at time.Duration, do func()) {
	if at > 0 {
		n.world.engine.Once(at, func() {
			if n.serving {
				do()
			}
		})
	}
}

func (n *node) begin() {
	n.start(0)
	n.whileServing(n.StallsAt, n.stall)
	n.whileServing(n.NoRestart.From, func() { n.process.putOff(n.NoRestart.To - n.NoRestart.From) })
	n.whileServing(n.FatalAt, func() {
		n.note(MeetsFatal, "")
		n.process.fatal()
	})
}

func (n *node) stall() {
	n.stalled = true
	n.note(Stalls, "")
	n.process.stall()
}

func (n *node) start(startUp time.Duration) {
	w := n.world
	n.runs, n.name = n.runs+1, Name(n.index)
	if w.Renames && n.runs > 1 {
		n.name = fmt.Sprintf("%s.%d", Name(n.index), n.runs)
	}
	n.note(Starts, "")
	config := peering.Config{Node: n.name, Run: w.random.Uint32(), MaxDelay: w.MaxDelay}
	if w.RulesOnly {
		n.process = newRuleProcess(n, config)
	} else {
		n.process, w.err = newRuntimeProcess(n, config)
	}
	if w.err != nil {
		return
	}
	n.join()
	n.inThisRun(startUp, func() {
		n.serving = true
		n.note(Serves, "")
		n.process.serve()
		if w.ComesBack && n.stalled {
			n.inThisRun(w.BackAfter, func() {
				if n.serving {
					n.stall()
				}
			})
		}
	})
}

// probe follows the process's liveness. The kubelet acts once FailureThreshold probes in a row have failed.
func (n *node) probe() {
	k := n.world.Kubelet
	switch live := !n.serving || n.process.live(); {
	case !live && n.stop == nil:
		n.note(Fails, "")
		next := k.Period - (n.world.now()+n.phase)%k.Period
		n.stop = n.inThisRun(next+time.Duration(k.FailureThreshold-1)*k.Period, n.terminate)
	case live && n.stop != nil:
		n.note(LivesAgain, "")
		n.stop()
		n.stop = nil
	}
}

func (n *node) terminate() {
	n.serving, n.stop = false, nil
	n.note(Stops, "")
	if drain := n.world.Kubelet.Drain; drain > 0 {
		n.process.drain()
		n.inThisRun(drain, n.end)
	} else {
		n.end()
	}
}

func (n *node) end() {
	w, p := n.world, n.process
	n.process = nil
	p.end()
	n.note(Ends, "")
	n.fallSilent()
	w.lost++
	if w.lost > w.Lost {
		w.engine.Once(w.Kubelet.Down, func() { n.start(w.Kubelet.StartUp) })
	}
}
