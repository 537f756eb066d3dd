package swarm

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/simulation/internal/fleet"
	"github.com/nodehealth/nodehealth/simulation/internal/swarm/checker"
)

const never = fleet.Never

// run is one process of a node. Each of its times is never until that event has happened.
type run struct {
	node                         int
	restarted                    bool // the node's previous process ended with the stall
	serves, stalls, fatal, fails time.Duration
	ends, succeeded              time.Duration // succeeded is when the node's next process became ready
}

// fleetChecker holds a fleet to its promises. Like the checker of one node, it shares no code with the rules.
type fleetChecker struct {
	fleet.Plan
	timeout time.Duration
	slack   time.Duration // for a runtime to see a stall, and publish it
	runs    []*run
	latest  map[int]*run

	violation *checker.Violation
}

// checkFleet returns the first promise that a fleet's run broke, or nil.
func checkFleet(plan fleet.Plan, events []fleet.Event) *checker.Violation {
	c := &fleetChecker{Plan: plan, timeout: plan.Options.StallTimeout, slack: 5 * plan.Options.Tick(), latest: map[int]*run{}}
	for _, e := range events {
		c.checkOverdue(e.At - 1)
		c.follow(e)
	}
	c.checkOverdue(plan.Length)
	return c.violation
}

func (c *fleetChecker) fail(promise checker.Promise, at time.Duration, r *run, format string, args ...any) {
	c.violation = cmp.Or(c.violation, &checker.Violation{Promise: promise, At: at, What: fleet.Name(r.node) + " " + fmt.Sprintf(format, args...)})
}

func (c *fleetChecker) follow(e fleet.Event) {
	r := c.latest[e.Node]
	switch e.What {
	case fleet.Starts:
		next := &run{e.Node, r != nil && r.stalls != never, never, never, never, never, never, never}
		c.runs, c.latest[e.Node] = append(c.runs, next), next
	case fleet.Serves:
		r.serves = e.At
		for _, earlier := range c.runs {
			if earlier.node == e.Node && earlier != r && earlier.succeeded == never {
				earlier.succeeded = e.At
			}
		}
	case fleet.Stalls:
		r.stalls = e.At
	case fleet.MeetsFatal:
		r.fatal = e.At
	case fleet.Fails:
		r.fails = e.At
		if r.fatal == never {
			c.checkCause(r)
			c.checkTurn(r)
		}
	case fleet.LivesAgain:
		r.fails = never
		if !c.Nodes[r.node].NoRestart.Has(e.At) {
			c.fail(checker.StallIsCaughtOnTime, e.At, r, "is live again, though its stall holds")
		}
	case fleet.Ends:
		r.ends = e.At
	}
}

// checkCause checks that a node fails liveness only for a stall of its own. Peers must never cause a restart.
func (c *fleetChecker) checkCause(r *run) {
	if r.stalls == never || r.fails < r.stalls+c.timeout || c.Nodes[r.node].ObserveOnly {
		c.fail(checker.StallIsCaughtOnTime, r.fails, r, "fails liveness with no stall of its own to restart it for")
	}
}

// checkOverdue looks for a node that should have failed liveness, or been cured, by a time.
func (c *fleetChecker) checkOverdue(now time.Duration) {
	for i, node := range c.Nodes {
		r := c.latest[i]
		if r == nil || r.fails != never && r.fatal != never {
			continue
		}
		holds := max(r.stalls+c.timeout, node.NoRestart.To) + c.slack
		switch onItsOwn := r.fails == never && (node.Forgets || !r.restarted); {
		case r.fatal != never && now > r.fatal:
			c.fail(checker.FatalIsForGood, now, r, "is live after a fatal error")
		case r.stalls == never || node.ObserveOnly:
		case onItsOwn && now > holds && c.stalled() == 1 && !c.Renames:
			c.fail(checker.StallIsCaughtOnTime, holds, r, "is the only one with the stall, and has not failed liveness")
		case onItsOwn && c.MaxDelay > 0 && now > holds+c.MaxDelay:
			c.fail(checker.CureReachesAll, holds+c.MaxDelay, r, "has been put off for longer than %s", c.MaxDelay)
		case !c.ComesBack && r.ends == never && now > curedBy(c.Plan):
			c.fail(checker.CureReachesAll, curedBy(c.Plan), r, "still has a stall that a restart cures")
		}
	}
}

func (c *fleetChecker) stalled() (nodes int) {
	for _, n := range c.Nodes {
		if n.StallsAt > 0 {
			nodes++
		}
	}
	return nodes
}

// curedBy returns the time by which the manual promises that a plan's whole fleet is cured.
func curedBy(p fleet.Plan) time.Duration {
	timeout, calm := p.Options.StallTimeout, time.Duration(0)
	for _, n := range p.Nodes {
		calm = max(calm, n.StallsAt, n.NoRestart.To)
	}
	turn := p.Kubelet.Restart() + 3*notice(p)
	length := 2*timeout + 7*turn
	if partition := p.Network.Partition; partition.To > 0 || p.Lost > 0 {
		calm = max(calm, partition.To+p.Network.Find)
		length += p.Network.Detect + 4*timeout + turn
		if partition.To > 0 { // which can make two trials in a row seem lost
			length += 5 * timeout
		}
	}
	return calm + length
}

// unheard reports whether the nodes could not all hear each other at some time in a stretch.
func (c *fleetChecker) unheard(from, to time.Duration) bool {
	p := c.Network.Partition
	return p.To > 0 && from < p.To+c.Network.Find+notice(c.Plan) && to >= p.From
}

// outOfTurn reports whether a run had the right to fail liveness whatever its peers said.
func (c *fleetChecker) outOfTurn(r *run) bool {
	return r.fatal != never || c.MaxDelay > 0 && r.fails >= r.stalls+c.timeout+c.MaxDelay*3/4 || c.unheard(r.fails-notice(c.Plan), r.fails)
}

// proven reports whether some restart has seemed to cure the stall, by a time.
func (c *fleetChecker) proven(now time.Duration) bool {
	return slices.ContainsFunc(c.runs, func(r *run) bool {
		return r.restarted && r.serves != never && now >= r.serves+c.timeout && (r.stalls == never || r.stalls+c.timeout/3+notice(c.Plan) >= r.serves+c.timeout)
	})
}

// checkTurn checks that a node which has just failed liveness has waited for its turn.
func (c *fleetChecker) checkTurn(r *run) {
	if c.outOfTurn(r) {
		return
	}
	now, restarting, proven := r.fails, 0, c.proven(r.fails)
	for _, other := range c.runs {
		switch {
		case other.fails == never || c.outOfTurn(other) || c.unheard(other.fails, now):
		case other.succeeded == never:
			if other.ends == never || now < other.ends+3*c.timeout {
				restarting++
			}
		case proven || c.alone(r):
		case !c.ComesBack && now < other.succeeded+c.timeout:
			c.fail(checker.QuarterAtATime, now, r, "restarts before %s has worked for %s", fleet.Name(other.node), c.timeout)
		case c.ComesBack && now < other.succeeded+c.BackAfter+6*c.timeout:
			c.fail(checker.QuarterAtATime, now, r, "restarts within trialAfter of %s, whose restart did not help", fleet.Name(other.node))
		}
	}
	if most := max(len(c.Nodes)/4, 1); restarting > most {
		c.fail(checker.QuarterAtATime, now, r, "makes %d of %d that restart at once", restarting, len(c.Nodes))
	} else if restarting > 1 && !proven {
		c.fail(checker.QuarterAtATime, now, r, "restarts beside another, before any restart has cured the stall")
	}
}

// alone reports whether a run could believe that it alone has the stall, since no other node had had time to tell of one.
func (c *fleetChecker) alone(r *run) bool {
	return !slices.ContainsFunc(c.runs, func(other *run) bool {
		return other.node != r.node && other.stalls != never && other.fails == never && other.stalls+c.timeout/3+notice(c.Plan) < r.fails
	})
}
