package rules

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/nodehealth/nodehealth/messages"
)

// Diagnosis is a report's, with what tells it from the one before.
type Diagnosis struct {
	messages.Diagnosis
	About Subject
}

// Subject is what a diagnosis is about. It stays the same while only figures change.
type Subject struct {
	Path        string
	Status      messages.Status
	Reason      messages.Reason
	Line        string
	Helps       messages.RestartHelps
	Ready, Live bool
}

// Diagnose explains a report, given its components that are not UP. Of the report it reads only the two
// verdicts, the evidence, the previous run, and the details of the node. It returns nil if there is no trouble.
func Diagnose(report *messages.Report, troubles []Trouble) *Diagnosis {
	if len(troubles) == 0 {
		return nil
	}
	c := diagnosed{report: report, troubles: troubles, liveness: &messages.LivenessDetails{}}
	for _, t := range troubles {
		if details, ok := t.Details.(*messages.LivenessDetails); ok {
			c.liveness = details
		}
	}
	c.Trouble = rootCause(troubles, c.liveness)
	c.remedy = remedyFor(c.Kind, c.Reason)
	var d messages.Diagnosis
	switch {
	case c.Reason == messages.ReasonFatal && c.Kind != messages.KindCondition:
		d = c.ofFatal()
	case c.Kind == messages.KindLiveness && c.remedy.says == "":
		d = c.ofStall()
	default:
		d = c.ofComponent()
	}
	d.Summary = c.fill(d.Summary + " " + c.impact())
	d.NextStep = c.fill(d.NextStep)
	return &Diagnosis{d, Subject{c.Path, c.Status, c.Reason, c.line(), d.RestartHelps, report.Ready, report.Live}}
}

// diagnosed is a root cause, and what is known around it. Its methods give texts that still have words in
// braces, so whatever comes from the host goes in only through fill.
type diagnosed struct {
	Trouble
	report   *messages.Report
	troubles []Trouble
	liveness *messages.LivenessDetails
	remedy   Remedy

	evidence messages.Evidence   // zero if there is none that has not ended
	clock    messages.StallClock // of a stall
}

func (c *diagnosed) findEvidence(matches func(messages.Evidence) bool) {
	for _, e := range c.report.Evidence {
		if e.EndedAt.IsZero() && matches(e) && !e.At.Before(c.evidence.At) {
			c.evidence = e
		}
	}
}

func (c *diagnosed) ofFatal() messages.Diagnosis {
	c.findEvidence(func(e messages.Evidence) bool { return e.Trigger == messages.ReasonFatal })
	if fatal := c.liveness.Fatal; fatal != nil {
		c.Began = fatal.At
	}
	d := messages.Diagnosis{Summary: c.remedy.says, NextStep: c.remedy.Step, RestartHelps: c.remedy.Helps}
	if c.evidence.Summary == "" {
		return d
	}
	d.Summary = "{evidence} That was at {since}."
	if record := c.report.PostMortem; record != nil && record.Previous != nil && strings.HasPrefix(record.Previous.Cause+":", c.evidence.Summary+":") {
		d.Summary, d.RestartHelps = d.Summary+" The last run ended in the same way.", unknown
	}
	return d
}

func (c *diagnosed) ofStall() messages.Diagnosis {
	c.clock = blamedClock(c.liveness)
	c.findEvidence(func(e messages.Evidence) bool { return e.Stall == c.clock.Kind && e.Source == c.clock.Source })
	if !c.clock.Since.IsZero() {
		c.Began = c.clock.Since
	}
	// While none holds, the verdict's reason may be that of another stall than the one that is blamed.
	holds := len(c.liveness.Stalls) > 0
	switch {
	case holds:
	case c.clock.Finding == messages.FindingInside:
		c.remedy = remedyFor(c.Kind, messages.ReasonSuspected)
	case len(c.clock.HeldBy) > 0:
		c.remedy = remedyFor(c.Kind, messages.ReasonHeld)
	case c.clock.Finding == messages.FindingUnclear:
		c.remedy = remedyFor(c.Kind, messages.ReasonUnclear)
	default:
		c.remedy = remedyFor(c.Kind, messages.ReasonSuspected)
	}
	d := messages.Diagnosis{Summary: "{evidence}", NextStep: c.remedy.Step, RestartHelps: c.remedy.Helps}
	if c.evidence.Summary == "" {
		d.Summary = "Since {since}, {stall}."
	}
	if c.clock.Fact != "" && c.clock.Finding != messages.FindingUnknown && (c.evidence.Line == nil || !strings.HasSuffix(c.clock.Fact, c.line())) {
		d.Summary += " The finding is {finding}."
	}
	switch {
	case c.clock.Trial && hasStoppedComing(c.clock.Kind):
		d.NextStep, d.RestartHelps = StallStep(c.clock.Kind), unknown
	case c.clock.Kind == messages.StallStore && c.clock.Finding == messages.FindingUnclear:
		d.NextStep, d.RestartHelps = StallStep(c.clock.Kind)+" A restart is tried after `trialAfter`.", unknown
	case c.clock.Trial:
		d.NextStep, d.RestartHelps = remedyFor(c.Kind, messages.ReasonUnclear).Step, unknown
	case c.clock.TrialIn > 0:
		d.NextStep += " A restart is tried after `trialAfter`."
	case holds || c.remedy.Reason == messages.ReasonSuspected:
		d.NextStep = StallStep(c.clock.Kind) + " " + d.NextStep
	}
	if holds {
		c.weighRestarts(&d)
	}
	return d
}

// weighRestarts adds what restarts have done for a stall that holds, and what becomes of the next.
func (c *diagnosed) weighRestarts(d *messages.Diagnosis) {
	putOff := cmp.Or(c.liveness.PutOff, &messages.PutOff{})
	c.weighPeers(d)
	if c.restartsTried() > 0 {
		d.Summary += " It has come back after {restarts} for it."
		d.RestartHelps = unknown
		if putOff.By != "" {
			d.RestartHelps = no
		}
	}
	switch putOff.By {
	case "":
	case messages.ByObserveOnly:
		d.Summary += " It is not restarted, since observeOnly is set."
	case messages.ByPeers:
		d.Summary += " Its restart waits for {awaited}."
	default:
		d.Summary += fmt.Sprintf(" The restart is put off by %s until %s.", putOff.By, timeInWords(putOff.Until))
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

func (c *diagnosed) ofComponent() messages.Diagnosis {
	c.findEvidence(func(e messages.Evidence) bool {
		// The work of a critical component has its evidence under a stall.
		return e.Component == c.Path || e.Stall != "" && e.Source == c.name() && e.Stall == stallOf[c.Kind]
	})
	if store, _ := c.store(); store != nil && !store.FailingSince.IsZero() {
		c.Began = store.FailingSince
	}
	if recovered := c.recoveredStore(); recovered != nil && c.rank(c.liveness) != rankHolding {
		c.remedy = answersAgain
	}
	d := messages.Diagnosis{Summary: c.remedy.says, NextStep: c.remedy.Step, RestartHelps: c.remedy.Helps}
	if store, _ := c.store(); store != nil && store.Unconfirmed && c.remedy != answersAgain {
		d.RestartHelps = unknown
	}
	if c.evidence.Summary != "" {
		d.Summary += " {evidence}"
		if slices.ContainsFunc(c.evidence.Stacks, func(s messages.Stack) bool { return s.Leaked }) && c.evidence.Sure {
			d.RestartHelps = yes
		}
	}
	if c.failsHere() {
		d.Summary += " It works for the node's peers, so the fault is this node's, or its network's."
		d.NextStep, d.RestartHelps = remedyFor(messages.KindPeers, messages.ReasonFailsHere).Step, unknown
	}
	if c.alike() != "" {
		d.Summary += " The same goes for {alike}."
	}
	return d
}

var stallOf = map[messages.Kind]messages.StallKind{
	messages.KindActors: messages.StallActor, messages.KindJob: messages.StallJob, messages.KindProcess: messages.StallMutex,
	messages.KindSupervisor: messages.StallSupervisor, messages.KindLeaseGroup: messages.StallReconcile,
}

// alike names the other components of the root cause's kind that have its trouble.
func (c *diagnosed) alike() string {
	const enough = 7 // one more than inWords spells out
	var names []string
	for _, t := range c.troubles {
		if t.Path != c.Path && t.Kind == c.Kind && SameReason(t.Verdict, c.Verdict) && len(names) < enough &&
			(t.recoveredStore() == nil) == (c.recoveredStore() == nil) {
			names = append(names, t.name())
		}
	}
	return inWords(names)
}

// impact says what the trouble does to service.
func (c *diagnosed) impact() string {
	var node *messages.NodeDetails
	if shown := c.report.Find(messages.PathNode); shown != nil {
		node, _ = shown.Details.(*messages.NodeDetails)
	}
	harm := c.remedy.impact
	if c.clock.Kind != "" {
		harm = "whatever needs that work hangs"
	}
	switch {
	case !c.report.Live && c.report.Ready:
		return "The node is not live. It stays in the balancer until it is restarted, and " + harm + "."
	case !c.report.Live:
		return "The node is neither live nor ready."
	case !c.report.Ready && !c.blocksReadiness() && c.blocker() != "":
		return "The node takes no traffic: {blocker} keeps it unready."
	case !c.report.Ready:
		return "The node is unready, and takes no traffic."
	case node != nil && node.Standby:
		return "The node is ready, and on standby."
	case harm == "":
		return "The node serves."
	default:
		return "The node is still ready, but " + harm + "."
	}
}

func (c *diagnosed) blocker() string {
	i := slices.IndexFunc(c.troubles, Trouble.blocksReadiness)
	if i < 0 {
		return ""
	}
	switch t := c.troubles[i]; {
	case t.Path != messages.PathNode:
		return fmt.Sprintf("%s (%s)", t.Path, t.Reason)
	case t.Reason == messages.ReasonMaintenance:
		return "a maintenance"
	case t.Reason == messages.ReasonStuck:
		return "unreadyWhenStuck"
	default:
		return "its lifecycle"
	}
}

func (c *diagnosed) line() string {
	if line := c.evidence.Line; line != nil {
		return path.Base(line.File) + ":" + strconv.Itoa(line.Line)
	}
	return c.clock.Place
}
