package rules

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/messages"
)

// recallWithin is how long into a run a stall waits for the memory to be read from a disk.
const recallWithin = time.Second

// Policy is the one place where stalls that hold become a restart. It can only put one off, and but for
// observeOnly only until a time that it names. A copy of it can decide without changing the original.
type Policy struct {
	Node    string
	Options Options

	memory      recollection
	recalling   bool // the memory is on its way
	unaided     bool // it came after the stalls that hold had failed liveness, and does not take that back
	maintenance maintenance

	decidedAt time.Duration
	holding   moment // since when some stall has held
	last      Decision
}

// Situation is what a decision rests on.
type Situation struct {
	Life   Life
	Ready  bool
	Stalls []StallReport // those that show at least
	Peers  Peers         // asking them changes them; with nil their last answer stands
}

// Decision is what becomes of the stalls that hold. Nothing in it is changed in place.
type Decision struct {
	Restart  bool            // they fail liveness
	PutOff   messages.PutOff // why they do not; zero if none holds
	why      string          // the same, as a clause
	Stuck    bool            // they make the node unready
	Deadline time.Duration

	Maintenance *messages.Maintenance
	Ending      Ending

	remembered         Memory
	turn               Turn
	putOffs            map[messages.PutOffBy]int64
	wouldHaveRestarted time.Time
}

// Ending is how the run would end now. It stays as it was when the clocks stopped, since a kubelet's SIGTERM
// starts a drain, which ends every stall and cures none.
type Ending struct {
	Stalled bool
	Memory  Memory // for the next run
}

// delay is one reason to put a restart off.
type delay struct {
	by    messages.PutOffBy
	until time.Duration
	why   string
}

// AwaitMemory says that [Policy.Recall] will follow, unless a disk hangs.
func (p *Policy) AwaitMemory() { p.recalling = true }

// Recall takes what the last run left.
func (p *Policy) Recall(memory Memory) {
	p.memory, p.recalling, p.unaided = recollect(memory), false, p.last.Restart
	p.last.Ending.Memory = p.memory.left()
}

// ForgetPeers ends any wait for them.
func (p *Policy) ForgetPeers() { p.last.turn = Turn{} }

// Decide judges the stalls. It must be called about once a tick, which is how it measures a stretch of work.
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
	d.remembered = p.memory.left()
	own := longestDelay(now.At, p.delays(d.remembered, s.Stalls))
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

// delays lists the reasons that end by themselves, whether or not they have.
func (p *Policy) delays(memory Memory, stalls []StallReport) (delays []delay) {
	if p.recalling {
		delays = append(delays, delay{messages.ByMemory, recallWithin, "the node has yet to read how its last run ended"})
	}
	if wait, restarts := memory.wait(stalls, p.Options.retryAfter()); wait > 0 && !p.unaided {
		why := "a restart for the same stall did not help"
		if restarts > 1 {
			why = fmt.Sprintf("%d restarts for the same stall did not help", restarts)
		}
		delays = append(delays, delay{messages.ByMemory, later(p.holding.at, withShare(p.Node, wait)), why})
	}
	if m := p.maintenance; m.shown != nil && m.shown.NoRestart {
		delays = append(delays, delay{messages.ByMaintenance, m.until, "the node is in maintenance (" + m.shown.Reason + ")"})
	}
	return delays
}

// longestDelay has no reason if all have ended.
func longestDelay(now time.Duration, delays []delay) delay {
	longest := delay{until: now}
	for _, each := range delays {
		if each.until > longest.until {
			longest = each
		}
	}
	return longest
}

// putOff names the longest of the node's own delays. observeOnly comes only after them all, so that it tells when
// the node would really have been restarted. The peers come last, since a node that waits anyway takes no turn.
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

// explain words the decision on stalls whose restart is put off.
func (d Decision) explain() string {
	if d.PutOff.By == messages.ByObserveOnly {
		return fmt.Sprintf("The node would have been restarted at %s, but observeOnly is set", timeInWords(d.PutOff.Since))
	}
	if d.PutOff.By == messages.ByPeers {
		return "The restart is put off, since " + d.why
	}
	return fmt.Sprintf("The restart is put off until %s, since %s", timeInWords(d.PutOff.Until), d.why)
}

// show adds the decision to the details of liveness.
func (d Decision) show(details *messages.LivenessDetails) {
	details.RestartsPutOff, details.WouldHaveRestarted, details.Remembered = d.putOffs, d.wouldHaveRestarted, d.remembered.shown()
	if d.PutOff.By != "" && details.Fatal == nil {
		details.PutOff = new(d.PutOff)
	}
	if len(details.Stalls) > 0 {
		details.Shared = d.turn.Shared
	}
}

// wallAt is when a watched time will come. It keeps to the time that was told before, unless a pause or a step
// of the clock has made that wrong.
func (s Stamp) wallAt(watched time.Duration, told time.Time) time.Time {
	if wall := s.Wall.Add(watched - s.At); wall.Sub(told).Abs() > time.Second {
		return wall
	}
	return told
}

func timeInWords(wall time.Time) string { return wall.UTC().Format(time.RFC3339) }
