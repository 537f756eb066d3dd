// Package swarm searches for a broken promise. Each seed draws a node, its options and an hour of
// faults. A host, whose work blocks when its stores fail, plays them against the real runtime while package checker
// watches. Each seed also draws a fleet of peers that share a stall.
//
// A seed draws only some kinds of fault, so that its run can go deep in those few. Most faults last about as long as
// some threshold, and begin near another fault's start, end or checkpoint, because mistakes hide at those edges.
package swarm

import (
	"fmt"
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
	"github.com/nodehealth/nodehealth/simulation/internal/swarm/checker"
)

// plan is all that a seed decides. It holds only causes, and the host works out what follows from them. So
// a plan with any part left out still describes a node that could exist, which is what lets a failure be shrunk.
type plan struct {
	seed      uint64
	duration  time.Duration
	options   actors.Options
	node      scenario.Node
	habits    habits
	incidents []incident // by time
}

// habits are how the host depends on its stores.
type habits struct {
	coupled     []string       // the work that blocks, or the component that suffers, while a store is away
	waits       scenario.Place // where such work then waits
	calling     []string       // the stores that are called each second
	throughPool bool           // all work queues behind the driver pool
	impatient   bool           // the caller of a request that is blocked leaves at once
	reconnect   time.Duration  // how long work takes to move once its stores are back
	commands    int            // how many pile up when they block
	runEvery    time.Duration  // a supervisor's period
}

// incident is one fault, with its end.
type incident struct {
	fault      string
	target     string // a component's path or some work, or empty for the whole node
	aspect     string // of its fault
	at, length time.Duration
	begin, end []scenario.Step
	effect     effect
	every      time.Duration // how often a crawling command finishes
	wait, then scenario.Wait // where stuck work waits at first and, unless zero, from half way on
	midway     []scenario.Step

	cause    checker.Cause // of the first wait; the second wait is always a bug
	behind   string        // the stuck work that this work waits for, if any, and whose cause it shares
	sign     checker.Sign  // of a fault whose steps do not tell the checker what it does
	silences string        // a supervisor's loop or task, which the steps block
}

// effect is what an incident does to the host, besides its steps.
type effect int

const (
	none         effect = iota
	storeFails          // and so do its calls
	storeHangs          // and its calls do not return
	storeLocked         // its calls wait for a lock of another client's, and it says so
	storeIgnored        // it waits for this node to read its answers, and says so
	leasesAway          // the target is their group
	readOnly            // the store refuses appends
	stuck               // the work would not move even if its stores answered
	polling             // the request waits on purpose, and its caller stays
	crawling            // the commands finish one by one
	crashing            // the actors start no message
	absent              // the component is removed
	closed              // the listener accepts nothing
	loopBlocked         // the supervisor's loop starts no run
	runsFail            // each run goes as the first step did
	starting
	onStandby
)

func (i incident) over() time.Duration { return i.at + i.length }

// scenario returns the plan's node and options as a scenario with no steps.
func (p plan) scenario() scenario.Scenario {
	s := scenario.Scenario{Name: fmt.Sprint("swarm seed ", p.seed), Seed: p.seed, Options: p.options, Node: p.node}
	has := func(e effect) bool {
		return slices.ContainsFunc(p.incidents, func(i incident) bool { return i.effect == e })
	}
	s.Node.Standby = has(onStandby)
	if has(starting) {
		s.Node.State = messages.Starting
	}
	return s
}

// recovery returns more time than the rules need to forget every fault, once the last has ended.
func (p plan) recovery() time.Duration {
	const probeBackOff, longestOverride = 5 * time.Minute, time.Minute
	o := p.options
	return 2*probeBackOff + 4*(o.SampleInterval+max(o.StoreDownAfter, longestOverride)) + o.FailureWindow + 12*o.StallTimeout +
		time.Duration(o.HealthyAfter+1)*p.habits.runEvery + p.duration/catchUp
}
