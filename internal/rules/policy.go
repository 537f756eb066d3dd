package rules

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/messages"
)

// recallWithin is how long after the start a restart waits for the memory to be read from the disk.
const recallWithin = time.Second

// Policy is the only place where a stall that holds becomes a restart. The policy can only put a restart off. Each
// delay has a known end, except for the delay of observeOnly. A copy of a Policy can decide without changing the
// original.
type Policy struct {
	Node    string
	Options Options

	memory      recollection
	recalling   bool // the memory is still being read from the disk
	unaided     bool // the memory arrived after liveness had failed, and must not take that failure back
	maintenance maintenance

	decidedAt time.Duration
	holding   moment // since when some stall has held
	last      Decision
}

// Situation is the state of the node on which a decision is based.
type Situation struct {
	Life   Life
	Ready  bool
	Stalls []StallReport // includes at least every stall that shows in the report
	Peers  Peers         // asking the peers changes their state; with nil, their last answer is used
}

// Decision says what happens about the stalls that hold. Nothing that it refers to is changed in place.
type Decision struct {
	Restart  bool            // the stalls fail liveness
	PutOff   messages.PutOff // why the stalls do not fail liveness; zero if no stall holds
	why      string          // the cause in PutOff, as a clause
	Stuck    bool            // the stalls make the node unready
	Deadline time.Duration

	Maintenance *messages.Maintenance
	Ending      Ending

	remembered         Memory
	observeOnly        bool
	turn               Turn
	putOffs            map[messages.PutOffBy]int64
	wouldHaveRestarted time.Time
}

// Ending says how the run would end if the process were killed now. It is frozen when the stall clocks stop. A
// kubelet's SIGTERM starts a drain, and the drain stops every stall's clock without curing anything.
type Ending struct {
	Stalled bool
	Memory  Memory // what the next run must remember
}

// delay is one reason to put a restart off.
type delay struct {
	by    messages.PutOffBy
	until time.Duration
	why   string
}

// AwaitMemory says that [Policy.Recall] will follow, unless a disk hangs.
func (p *Policy) AwaitMemory() { p.recalling = true }

// Recall takes the memory that the previous run left.
func (p *Policy) Recall(memory Memory) {
	p.memory, p.recalling, p.unaided = recollect(memory), false, p.last.Restart
	p.last.Ending.Memory = p.memory.left()
}

// ForgetPeers ends any wait for the peers.
func (p *Policy) ForgetPeers() { p.last.turn = Turn{} }

// Decide judges the stalls. It must be called about once a tick, because it measures how long work has gone well by the
// time between its calls.
func (p *Policy) Decide(now Stamp, s Situation) Decision {
	holds := s.Life.Armed() && slices.ContainsFunc(s.Stalls, func(r StallReport) bool { return r.Holds() })
	if s.Ready {
		p.memory.work(max(now.At-p.decidedAt, 0), p.Options.StallTimeout, s.Stalls)
	}
	p.holding.keepWhile(holds, now.At)
	p.decidedAt, p.unaided = now.At, p.unaided && holds

	d := p.last
	d.Restart, d.PutOff, d.why, d.Stuck = false, messages.PutOff{}, "", holds && p.Options.UnreadyWhenStuck
	d.Maintenance, d.Deadline = p.maintenance.follow(now)
	d.remembered, d.observeOnly = p.memory.left(), p.Options.ObserveOnly
	own := p.ownDelay(now.At, d.remembered, s.Stalls)
	if s.Peers != nil {
		d.turn = s.Peers.Turn(now, Standing{
			Life: s.Life, Ready: s.Ready, Stalls: s.Stalls, HoldingSince: p.holding.since(), Remembers: len(d.remembered) > 0,
			Passes:       own.by != "" || p.Options.ObserveOnly || !holds && d.remembered.expects(s.Stalls),
			StallTimeout: p.Options.StallTimeout, RetryAfter: p.Options.retryAfter(),
		})
		d.Deadline = min(d.Deadline, d.turn.Deadline)
	}
	if holds {
		p.putOff(now, &d, own)
	}
	if s.Life.Armed() {
		d.Ending = (Ending{d.Restart, d.remembered})
		if d.Restart {
			d.Ending.Memory = d.remembered.afterRestart(s.Stalls)
		}
	}
	p.last = d
	return d
}

// ownDelay returns the node's own reason to put a restart off that ends last. If every such delay has ended, the
// result's field by is empty.
func (p *Policy) ownDelay(now time.Duration, memory Memory, stalls []StallReport) delay {
	delays := []delay{{until: now}}
	if p.recalling {
		delays = append(delays, delay{messages.ByMemory, recallWithin, "the node has yet to read how its last run ended"})
	}
	if wait, restarts := memory.wait(stalls, p.Options.retryAfter()); wait > 0 && !p.unaided {
		why := "the last restart did not cure this"
		if restarts > 1 {
			why = fmt.Sprintf("the last %d restarts did not cure this", restarts)
		}
		delays = append(delays, delay{messages.ByMemory, later(p.holding.at, withShare(p.Node, wait)), why})
	}
	if m := p.maintenance; m.shown != nil && m.shown.NoRestart {
		delays = append(delays, delay{messages.ByMaintenance, m.until, "the node is in maintenance (" + m.shown.Reason + ")"})
	}
	return slices.MaxFunc(delays, func(a, b delay) int { return cmp.Compare(a.until, b.until) })
}

// putOff decides whether the stalls that hold restart the node now, and otherwise why not. The longest of the node's
// own delays comes first. observeOnly applies only once those delays have ended, so that it shows when the node would
// really have been restarted. The peers come last, because a node that waits anyway must not take a turn.
func (p *Policy) putOff(now Stamp, d *Decision, longest delay) {
	if longest.by == "" && !p.Options.ObserveOnly && d.turn.Wait {
		longest = delay{messages.ByPeers, later(p.holding.at, d.turn.AtMost), d.turn.Why}
	}
	switch before := p.last.PutOff; {
	case longest.by != "":
		d.PutOff = messages.PutOff{By: longest.by, Until: now.wallAt(longest.until, before.Until)}
		d.why, d.Deadline = longest.why, min(d.Deadline, longest.until)
	case p.Options.ObserveOnly:
		d.PutOff.By = messages.ByObserveOnly
	default:
		d.Restart = true
		return
	}
	d.PutOff.Since = p.last.PutOff.Since
	if d.PutOff.By == p.last.PutOff.By {
		return
	}
	d.PutOff.Since, d.putOffs = now.Wall, map[messages.PutOffBy]int64{}
	maps.Copy(d.putOffs, p.last.putOffs)
	d.putOffs[d.PutOff.By]++
	if d.PutOff.By == messages.ByObserveOnly {
		d.wouldHaveRestarted = now.Wall
	}
}

// explain says in words why the restart is put off.
func (d Decision) explain() string {
	if d.PutOff.By == messages.ByObserveOnly {
		return fmt.Sprintf("Liveness would have failed at %s, but the node is set only to observe.", timeInWords(d.PutOff.Since))
	}
	if d.PutOff.By == messages.ByPeers {
		return "The restart waits, because " + d.why + "."
	}
	return fmt.Sprintf("The restart waits until %s, because %s.", timeInWords(d.PutOff.Until), d.why)
}

// show adds the decision to the details of liveness.
func (d Decision) show(details *messages.LivenessDetails) {
	details.RestartsPutOff, details.WouldHaveRestarted, details.Remembered = d.putOffs, d.wouldHaveRestarted, d.remembered.shown()
	details.ObserveOnly = d.observeOnly
	if d.PutOff.By != "" && details.Fatal == nil {
		details.PutOff = new(d.PutOff)
	}
	if len(details.Stalls) > 0 {
		details.Shared = d.turn.Shared
	}
}

// wallAt converts a watched time to the wall clock. It returns the time that was told before, so that the report stays
// steady, unless a pause or a step of the clock has made that time wrong.
func (s Stamp) wallAt(watched time.Duration, told time.Time) time.Time {
	if wall := s.Wall.Add(watched - s.At); wall.Sub(told).Abs() > time.Second {
		return wall
	}
	return told
}
