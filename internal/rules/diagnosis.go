package rules

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/nodehealth/nodehealth/messages"
)

// Diagnosis is a report's diagnosis, with what the runtime needs in order to log it.
type Diagnosis struct {
	messages.Diagnosis
	About Subject
	// Outages are the stores that are DOWN. The diagnosis of a stall names them, even when it is made without a report.
	Outages []Trouble
}

// Subject is what a diagnosis is about. A diagnosis is logged when its subject changes, and not when only figures do.
type Subject struct {
	Path        string
	Status      messages.Status
	Reason      messages.Reason
	Line        string
	Helps       messages.RestartHelps
	Ready, Live bool
	Outage      bool // it names an outage beside a stall
}

// Diagnose explains a report, given its components that are not UP. It returns nil if there are none.
func Diagnose(report *messages.Report, troubles []Trouble) *Diagnosis {
	if len(troubles) == 0 {
		return nil
	}
	c := newDiagnosed(report, troubles)
	switch {
	case c.Reason == messages.ReasonFatal && c.Kind != messages.KindCondition:
		c.ofFatal()
	case c.Kind == messages.KindLiveness && c.remedy.says == "":
		c.ofStall()
	default:
		c.ofComponent()
	}
	outlook, restartAt := c.outlook()
	words := c.words()
	return &Diagnosis{
		Diagnosis: messages.Diagnosis{
			Summary: fill(words, c.remedy.says, c.impact(), outlook), NextStep: fill(words, c.restartAdvice(), c.remedy.Step, c.remedy.fix),
			RestartHelps: c.remedy.Helps, Component: c.Path, Stall: c.clock.Kind, Since: toTheSecond(c.Began), RestartAt: toTheSecond(restartAt),
		},
		About:   Subject{c.Path, c.Status, c.Reason, c.line(), c.remedy.Helps, report.Ready, report.Live, c.namesOutage()},
		Outages: c.outages,
	}
}

// diagnosed is a root cause, and what is known around it. Its methods fit the remedy to the case. They only write
// placeholders, so that no text of the host's is ever taken for one.
type diagnosed struct {
	Trouble
	remedy  Remedy
	exactly bool // Began is when the trouble began, and not only when it was noticed

	report   *messages.Report
	troubles []Trouble
	outages  []Trouble
	liveness *messages.LivenessDetails

	evidence messages.Evidence   // zero if there is none that has not ended
	clock    messages.StallClock // that measures the root cause, or zero
	still    messages.StallClock // of other work that stands still, or zero
}

func newDiagnosed(report *messages.Report, troubles []Trouble) *diagnosed {
	c := &diagnosed{report: report, troubles: troubles, liveness: detailsAt[messages.LivenessDetails](report, messages.PathLiveness)}
	for _, t := range troubles {
		if details, ok := t.Details.(*messages.LivenessDetails); ok {
			c.liveness = details
		}
		if store, _ := t.store(); store != nil && t.Status == messages.Down {
			c.outages = append(c.outages, t)
		}
	}
	c.Trouble, c.still = rootCause(troubles, c.liveness), stillClock(c.liveness)
	c.remedy = remedyFor(c.Kind, c.Reason)
	if c.givesWayTo(c.still, c.liveness) {
		c.Trouble, c.remedy = Trouble{Path: messages.PathLiveness, Kind: messages.KindLiveness, Verdict: up}, Remedy{}
		if i := slices.IndexFunc(troubles, func(t Trouble) bool { return t.Path == messages.PathLiveness }); i >= 0 {
			c.Trouble = troubles[i]
		}
	}
	return c
}

// detailsAt returns empty details if the report has none of that type at the path.
func detailsAt[D any](report *messages.Report, path string) *D {
	return detailsAs[D](cmp.Or(report.Find(path), &messages.Component{}).Details)
}

// detailsAs returns empty details if these are of another type.
func detailsAs[D any](details messages.Details) *D {
	typed, _ := any(details).(*D)
	return cmp.Or(typed, new(D))
}

func (c *diagnosed) say(sentence string) { c.remedy.says += " " + sentence }

func (c *diagnosed) namesOutage() bool { return strings.Contains(c.remedy.says, "{outage}") }

func (c *diagnosed) beganAt(at time.Time) {
	if !at.IsZero() {
		c.Began, c.exactly = at, true
	}
}

// findEvidence takes the newest evidence that matches and has not ended.
func (c *diagnosed) findEvidence(matches func(messages.Evidence) bool) {
	for _, e := range c.report.Evidence {
		if e.EndedAt.IsZero() && matches(e) && !e.At.Before(c.evidence.At) {
			c.evidence = e
		}
	}
}

func (c *diagnosed) ofFatal() {
	c.findEvidence(func(e messages.Evidence) bool { return e.Trigger == messages.ReasonFatal })
	if fatal := c.liveness.Fatal; fatal != nil {
		c.beganAt(fatal.At)
	}
	if c.evidence.Summary == "" {
		return
	}
	c.remedy.says = "{evidence}. That was at {time}."
	if record := c.report.PostMortem; record != nil && record.Previous != nil && strings.HasPrefix(record.Previous.Cause+":", c.evidence.Summary+":") {
		c.say("The last run ended in the same way.")
		c.remedy.Helps = unknown
	}
}

func (c *diagnosed) ofComponent() {
	if i := slices.IndexFunc(c.liveness.Clocks, func(clock messages.StallClock) bool { return c.isMeasuredBy(clock.Kind, clock.Source) }); i >= 0 {
		c.clock = c.liveness.Clocks[i]
	}
	c.findEvidence(func(e messages.Evidence) bool { return e.Component == c.Path || c.isMeasuredBy(e.Stall, e.Source) })
	if c.remedy.ofStillWork {
		_, _, stopped := cutAge(c.evidence)
		c.beganAt(stopped)
		c.beganAt(c.clock.Since)
	}
	if store, reason := c.store(); store != nil {
		c.ofStore(store, reason)
	}
	if c.evidence.Line != nil {
		c.say("{evidence}.")
	}
	if c.evidence.Sure && slices.ContainsFunc(c.evidence.Stacks, func(s messages.Stack) bool { return s.Leaked }) {
		c.say("Go has proved that nothing can wake that goroutine.")
		c.remedy.Helps, c.remedy.Step = yes, waitSteps[messages.WaitChannel]
	}
	if c.alike() != "" {
		c.say("The same goes for {alike}.")
	}
	switch {
	case c.still.Kind == "" || c.clock.Kind == messages.StallStore:
	case !c.isMeasuredBy(c.still.Kind, c.still.Source):
		c.weighStillWork()
	case !isHeld(c.still):
		c.withdrawNo()
	}
}

func (c *diagnosed) ofStore(store *messages.StoreDetails, reason messages.Reason) {
	switch reason {
	case messages.ReasonLostContact:
		c.beganAt(store.FailingSince)
	case messages.ReasonRecentFailures, messages.ReasonCallsFailing, messages.ReasonOperationFailing, messages.ReasonMostlyFailing:
		c.beganAt(store.TroubleSince)
	}
	switch {
	case c.hasEnded() && c.rank(c.liveness) != rankHolding:
		c.remedy = answersAgain
	case c.failsHere():
		c.say("It works for the node's peers, so the fault is in this node or its network.")
		c.remedy.Step, c.remedy.fix, c.remedy.Helps = remedyFor(messages.KindPeers, messages.ReasonFailsHere).Step, "", unknown
	case c.clock.Kind == messages.StallStore:
		c.say("The wait seems to end in this node's own client.")
		c.remedy.Helps, c.remedy.Step, c.remedy.fix = unknown, StallStep(c.clock.Kind), ""
	case store.ProbeLockedAt != "":
		c.say("Its probe waits on a mutex at {probeLock}, and the holder may be waiting for the store.")
	case store.Unconfirmed:
		c.say("Nothing confirms an outage, so the fault may be in this node.")
		c.remedy.Helps = unknown
	}
}

// weighStillWork names work that stands still beside the root cause. Until that work has been judged, a restart may
// yet be what it needs. So the diagnosis rules a restart out only if the restarted node could not serve either.
func (c *diagnosed) weighStillWork() {
	store, _ := c.store()
	c.say("Meanwhile {stillWork}.")
	switch judged := c.still.Finding != "" && !isHeld(c.still); {
	case store == nil:
		c.say("It is not known whether the two are connected.")
	case slices.ContainsFunc(c.still.Chain, func(link messages.Link) bool { return link.Store == c.storeName() }):
		c.say("That work is waiting for {store}.")
	case judged || c.still.Checkpoints > 0 || c.Began.Sub(c.still.Since) > noticedWithin:
		c.say("That may be a separate trouble.")
	default:
		c.say("That work may only be waiting for {store}.")
	}
	switch {
	case store != nil && c.blocksReadiness():
		c.say("A restarted node would be unready until that store is back.")
	case !isHeld(c.still) && (store == nil || !c.Gates || c.Reason == messages.ReasonRecentFailures && store.FailingSince.IsZero()):
		c.withdrawNo()
	}
}

// noticedWithin is how much later than the work that it stops an outage is usually dated.
const noticedWithin = 15 * time.Second

// withdrawNo takes back the claim that a restart will not help.
func (c *diagnosed) withdrawNo() {
	if c.remedy.Helps == no {
		c.remedy.Helps = unknown
	}
}

// alike names the other components of the root cause's kind that have the same trouble.
func (c *diagnosed) alike() string {
	var names []string
	for _, t := range c.troubles {
		if len(names) <= maxListed && t.Path != c.Path && t.Kind == c.Kind && SameReason(t.Verdict, c.Verdict) && t.hasEnded() == c.hasEnded() {
			names = append(names, t.called())
		}
	}
	return inWords(names)
}

// impact says what the trouble does to the service.
func (c *diagnosed) impact() string {
	switch {
	case !c.report.Ready && !c.blocksReadiness() && c.blocker() != "" && !c.namesOutage():
		return "The node is unready because of {blocker}, so it gets no traffic."
	case !c.report.Ready:
		return "The node is unready, so it gets no traffic."
	case detailsAt[messages.NodeDetails](c.report, messages.PathNode).Standby:
		return "The node is ready, and on standby."
	case c.remedy.impact == "":
		return "The node takes traffic as usual."
	default:
		return "The node still takes traffic, but " + c.remedy.impact + "."
	}
}

// blocker names what keeps the node unready.
func (c *diagnosed) blocker() string {
	i := slices.IndexFunc(c.troubles, Trouble.blocksReadiness)
	if i < 0 {
		return ""
	}
	switch t := c.troubles[i]; {
	case t.Path != messages.PathNode:
		return t.culprit()
	case t.Reason == messages.ReasonMaintenance:
		return "a maintenance"
	case t.Reason == messages.ReasonNotRunning:
		return "its start or its shutdown"
	default:
		return "" // the root cause itself
	}
}

// restartAdvice says whether to restart now. Only this sentence does, so no next step can disagree with RestartHelps.
func (c *diagnosed) restartAdvice() string {
	helps, putOff := c.remedy.Helps, c.liveness.PutOff
	switch {
	case helps == no:
		return "Do not restart the node."
	case !c.report.Live && helps == yes:
		return "Let the node be restarted, or restart it now."
	case !c.report.Live:
		return "Let the node be restarted, although that may not cure it."
	case putOff != nil && putOff.By == messages.ByPeers:
		return "Let the node wait for its turn to restart."
	case helps == yes:
		return "Restart the node yourself."
	case putOff != nil:
		return "Restart the node yourself only as a last resort."
	default:
		return "Do not restart the node yet."
	}
}
