package rules

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/nodehealth/nodehealth/internal/waitgraph"
	"github.com/nodehealth/nodehealth/messages"
)

// ofStall explains work that stands still, from before it has been judged until its stall holds.
func (c *diagnosed) ofStall() {
	c.clock = c.still
	c.findEvidence(func(e messages.Evidence) bool { return e.Stall == c.clock.Kind && e.Source == c.clock.Source })
	c.beganAt(c.clock.Since)
	c.remedy = Remedy{Helps: unknown, Step: c.stallStep(), impact: stallOfKind(c.clock.Kind).impact}
	c.describeWait()
	if i := slices.IndexFunc(c.troubles, func(t Trouble) bool { return t.isMeasuredBy(c.clock.Kind, c.clock.Source) }); i >= 0 && c.clock.Kind == messages.StallCondition {
		c.Message = c.troubles[i].Message
		c.say("{detail}")
	}
	switch {
	case len(c.liveness.Stalls) > 0:
		if !c.clock.Trial {
			c.remedy.Helps = yes
		}
		c.weighPeers()
		c.weighRestarts() // last, since the node's own restarts say more than a peer's
		c.remedy.Step += " {stacks}"
	case c.clock.Finding != messages.FindingInside && isHeld(c.clock):
		c.remedy.Helps, c.remedy.Step = no, remedyFor(c.Kind, messages.ReasonHeld).Step
		return
	}
	c.weighOutage()
}

// describeWait says which work stands still, and what for. The evidence names more lines of a deadlock than the
// chain does, and only the chain says what the work waits for beyond the process.
func (c *diagnosed) describeWait() {
	last, beyond := c.lastLink(), c.clock.Finding == messages.FindingUnclear || c.clock.Finding == messages.FindingOutside
	switch {
	case c.clock.Finding == "" && len(c.liveness.Suspected)+len(c.liveness.Stalls) == 0:
		c.remedy.says, c.remedy.Step = "{stillWork}. It is too early to tell why.", "Look again shortly: the work may move by itself, and is examined if it does not."
		c.remedy.impact = "whatever needs that work has to wait"
	case len(c.clock.Chain) == 1 && last.Wait == messages.WaitNetwork && last.Store == "" && last.Line != nil && last.Sure:
		c.remedy.says = "{work}. A network call at {line} has had no answer."
	case c.clock.Fact == "" || c.clock.Finding == messages.FindingUnknown || c.clock.Kind == messages.StallRestart:
		c.remedy.says = "{evidence}."
	case beyond && len(c.clock.Chain) > 0 || c.evidence.Line == nil:
		c.remedy.says = "{work}. {fact}."
	case last.Cycle || last.Store != "" || last.Line == nil || !strings.Contains(c.evidence.Summary, waitgraph.FileAndLine(*last.Line)):
		c.remedy.says = "{evidence}. {fact}."
	default:
		c.remedy.says = "{evidence}."
	}
}

// lastLink is the link of the chain to look at: the last that says what it waits for. A guess counts as the holder
// of a lock, or as the way out of the process. Any other guess may be a caller that is waiting too, or a bystander.
func (c *diagnosed) lastLink() messages.Link {
	for i, link := range slices.Backward(c.clock.Chain) {
		leaves := c.clock.Finding != messages.FindingInside && (link.Wait != messages.WaitChannel || link.Store != "")
		trusted := link.Sure || i == 0 || leaves || c.clock.Chain[i-1].Wait == messages.WaitLock
		if trusted && (link.Wait != "" || link.Store != "" || link.Cycle) {
			return link
		}
	}
	return messages.Link{}
}

// stallStep goes by what the work was seen to wait for, and by the kind of work only if nothing was seen.
func (c *diagnosed) stallStep() string {
	switch last := c.lastLink(); {
	case last.Cycle:
		return remedyFor(messages.KindActors, messages.ReasonRequestCycle).Step + " " + breakTheCycle
	case last.Store != "" && c.clock.Finding == messages.FindingInside:
		return waitSteps[messages.WaitConnection]
	case last.Store != "":
		return "Check the load, the locks and the logs of {called}."
	case c.clock.Kind == messages.StallListener, c.clock.Kind == messages.StallStore && last.Wait != messages.WaitLock:
		return StallStep(c.clock.Kind)
	default:
		return cmp.Or(waitSteps[last.Wait], StallStep(c.clock.Kind))
	}
}

// weighRestarts adds what the node's own restarts have shown of a stall that holds.
func (c *diagnosed) weighRestarts() {
	if c.restartsTried() == 0 {
		return
	}
	c.say("The trouble has come back after {restarts}.")
	c.remedy.Helps, c.remedy.Step = unknown, rollBack+" "+c.remedy.Step
	if c.liveness.PutOff != nil {
		c.remedy.Helps = no
	}
}

func (c *diagnosed) restartsTried() (restarts int) {
	for _, r := range c.liveness.Remembered {
		if (StallID{r.Kind, r.Source, r.Place}).Same(StallID{c.clock.Kind, c.clock.Source, c.clock.Place}) {
			restarts = max(restarts, r.Restarts)
		}
	}
	return restarts
}

// weighOutage names a store that is down beside the stall, since no restart brings the store back.
func (c *diagnosed) weighOutage() {
	outage := c.otherOutage()
	if outage.Path == "" {
		return
	}
	if outage.blocksReadiness() {
		c.say("{outage} is down as well, so a restarted node would be unready.")
	} else {
		c.say("{outage} is down as well.")
	}
	c.remedy.Step = "Bring {outage} back. " + c.remedy.Step
}

// otherOutage is the gravest outage that the stall is not about, or zero.
func (c *diagnosed) otherOutage() (outage Trouble) {
	for _, t := range c.outages {
		itsOwn := c.clock.Kind == messages.StallStore && c.clock.Source == t.storeName() ||
			c.clock.Kind == messages.StallRestart && strings.HasSuffix(c.clock.Source, "/"+t.storeName())
		if !itsOwn && (outage.Path == "" || t.Gates && !outage.Gates) {
			outage = t
		}
	}
	return outage
}

// outlook says what becomes of liveness if nobody acts, and when.
func (c *diagnosed) outlook() (sentence string, restartAt time.Time) {
	switch putOff := c.liveness.PutOff; {
	case !c.report.Live && c.clock.Trial:
		return "The wait has lasted too long, so liveness now fails, which should get the node restarted.", time.Time{}
	case !c.report.Live:
		return "Liveness now fails, which should get the node restarted.", time.Time{}
	case putOff == nil:
		return c.forecast()
	case putOff.By == messages.ByObserveOnly:
		return "Liveness would have failed at " + timeInWords(putOff.Since) + ", but the node is set only to observe.", time.Time{}
	case putOff.By == messages.ByPeers:
		return "Nodes take turns to restart, and this one waits for {awaited}.", time.Time{}
	case putOff.By == messages.ByMaintenance:
		return "The node is in maintenance, so liveness does not fail until " + timeInWords(putOff.Until) + ".", putOff.Until
	default:
		return "The next restart waits until " + timeInWords(putOff.Until) + ", when liveness fails.", putOff.Until
	}
}

// forecast is the outlook while no stall holds.
func (c *diagnosed) forecast() (sentence string, restartAt time.Time) {
	first := c.clock
	for _, clock := range c.liveness.Clocks {
		if !clock.FailsAt.IsZero() && (first.FailsAt.IsZero() || clock.FailsAt.Before(first.FailsAt)) {
			first = clock
		}
	}
	restartAt = first.FailsAt
	if m := detailsAt[messages.NodeDetails](c.report, messages.PathNode).Maintenance; m != nil && m.NoRestart && m.Until.After(restartAt) {
		restartAt = m.Until
	}
	switch store, _ := c.store(); {
	case store != nil && c.clock.Kind == "" && first.Finding == "" && (first.Kind != "" || isHeld(c.still)):
		return "Liveness does not fail for work that only waits for {store}.", time.Time{}
	case first.FailsAt.IsZero():
		return "No automatic restart is due.", time.Time{}
	case c.liveness.ObserveOnly:
		return "The node is set only to observe, so no automatic restart is due.", time.Time{}
	case c.restartsTried() > 0:
		return "The last restart did not cure this, so the next one will come later than " + timeInWords(restartAt) + ".", time.Time{}
	case first.Finding == "":
		sentence = "If nothing changes, liveness fails at " + timeInWords(restartAt) + " at the earliest."
	case first.Kind == c.clock.Kind && first.Finding == messages.FindingUnclear && c.lastLink().Wait == messages.WaitNetwork:
		sentence = "If the call has not returned by " + timeInWords(restartAt) + ", liveness fails so that the node is restarted."
	default:
		sentence = "If nothing has changed by " + timeInWords(restartAt) + ", liveness fails so that the node is restarted."
	}
	if detailsAt[messages.PeersDetails](c.report, messages.PathPeers).InReach.Count > 0 {
		sentence += " If peers have the same trouble, the node waits for its turn first."
	}
	return sentence, restartAt
}
