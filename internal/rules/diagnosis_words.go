package rules

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/nodehealth/nodehealth/internal/waitgraph"
	"github.com/nodehealth/nodehealth/messages"
)

// fill joins texts, and replaces each placeholder with its words. What it puts in is not read again, so a host's
// braces stay as they are.
func fill(words map[string]string, texts ...string) (filled string) {
	for word := range strings.FieldsSeq(strings.Join(texts, " ")) {
		placeholder := strings.TrimRight(word, ".,:")
		if meant, known := words[placeholder]; known {
			if meant != "" && (filled == "" || strings.HasSuffix(filled, ". ")) {
				meant = capitalised(meant)
			}
			word = meant + word[len(placeholder):]
		}
		if word != "" {
			filled += word + " "
		}
	}
	return strings.TrimSpace(filled)
}

// words gives the text for each placeholder. Call it once the remedy has been fitted to the case.
func (c *diagnosed) words() map[string]string {
	began, subscription := timeInWords(c.Began), detailsAs[messages.SubscriptionDetails](c.Details)
	words := map[string]string{
		"{it}":      c.called(),
		"{store}":   c.culprit(),
		"{time}":    began,
		"{since}":   "at least since " + began, // for a trouble that shows only once it has lasted
		"{began}":   "that was first seen at " + began,
		"{detail}":  asSentence(c.Message),
		"{errors}":  errorsPhrase + strconv.Quote(c.errorsPath()),
		"{alike}":   c.alike(),
		"{blocker}": c.blocker(),

		// Work that stands still
		"{work}":      c.datedEvidence(false),
		"{evidence}":  c.datedEvidence(true),
		"{stillWork}": c.stillWork(),
		"{fact}":      c.clock.Fact,
		"{line}":      c.line(),
		"{code}":      "the work",
		"{stacks}":    c.stacks(),
		"{called}":    strconv.Quote(c.lastLink().Store),
		"{heldBy}":    cmp.Or(namesInWords(c.clock.HeldBy), named("", c.lastLink().Store), "what the work waits for"),
		"{outage}":    c.otherOutage().culprit(),
		"{restarts}":  counted(c.restartsTried(), "restart"),
		"{queues}":    cmp.Or(namesInWords(c.liveness.Overloaded), "a queue"),
		"{awaited}":   "its turn",

		// The details of one kind of component
		"{state}":      cmp.Or(stateWords[detailsAs[messages.NodeDetails](c.Details).State], "not running"),
		"{pause}":      lengthInWords(detailsAs[messages.ProcessDetails](c.Details).LastPauseLength.Duration()),
		"{context}":    cmp.Or(named("", detailsAs[messages.ExecutorDetails](c.Details).StuckContext), "one group"),
		"{tasks}":      cmp.Or(named("the task ", detailsAs[messages.SupervisorDetails](c.Details).OverdueTasks), "a task"),
		"{actor}":      cmp.Or(named("the actor ", c.actor()), "an actor"),
		"{partitions}": cmp.Or(partitionsInWords(c.partitions(subscription)), "a partition"),
		"{backlog}":    backlogInWords(subscription),
		"{operations}": "its calls",
	}
	if c.line() != "" {
		words["{code}"] = "the code at " + c.line()
	}
	if c.exactly {
		words["{since}"], words["{began}"] = "since "+began, "that began at "+began
	}
	if rest, found := strings.CutPrefix(c.clock.Fact, "it "); found && (c.clock.Kind == messages.StallKernel || c.clock.Kind == messages.StallStore) {
		words["{fact}"] = "the work " + rest // the sentence before names nothing that "it" could mean
	}
	if shared := c.liveness.Shared; shared != nil {
		words["{shared}"], words["{awaited}"] = sharedInWords(shared), cmp.Or(PeersInWords(shared.WaitsFor), "its turn")
	}
	if store, reason := c.store(); store != nil {
		operations := store.FailingOperations
		if reason == messages.ReasonOperationErrors {
			operations = store.DoubtfulOperations
		}
		words["{operations}"], words["{recovered}"] = cmp.Or(namesInWords(operations), "its calls"), timeInWords(store.TroubleEnded)
		words["{probeLock}"] = store.ProbeLockedAt
	}
	return words
}

// actor is the id of the actor that the trouble is about, or nothing.
func (c *diagnosed) actor() string {
	details := detailsAs[messages.ActorsDetails](c.Details)
	if details.DeadLetters != nil && c.Reason == messages.ReasonDeadLetters {
		return details.DeadLetters.PID
	}
	return details.WorstPID
}

// partitions are those of a subscription that the trouble is about.
func (c *diagnosed) partitions(d *messages.SubscriptionDetails) (partitions []int) {
	if c.Reason != messages.ReasonPaused {
		return d.StuckPartitions
	}
	for _, paused := range d.Paused {
		partitions = append(partitions, paused.Partition)
	}
	return partitions
}

var stateWords = map[messages.State]string{
	messages.New: "waiting to start", messages.Starting: "starting", messages.Stopping: "shutting down", messages.Stopped: "shut down",
}

func backlogInWords(d *messages.SubscriptionDetails) string {
	behind := fmt.Sprint("it is ", d.Lag, " entries behind")
	switch d.Trend {
	case messages.TrendCatchingUp:
		return behind + ", and will catch up in about " + lengthInWords(time.Duration(d.CatchUpIn)*time.Second)
	case messages.TrendFallingBehind:
		return behind + ", and falling further behind"
	default:
		return behind
	}
}

// line is the place in the code to open, such as "account.go:88", or nothing.
func (c *diagnosed) line() string {
	if line := cmp.Or(c.lastLink().Line, c.evidence.Line); line != nil {
		return waitgraph.FileAndLine(*line)
	}
	return c.clock.Place
}

// errorsPath is the path of the error history that explains the trouble.
func (c *diagnosed) errorsPath() string {
	store, _ := c.store()
	switch {
	case store != nil && c.Kind == messages.KindLeaseGroup:
		return "leaseStores/" + c.storeName()
	case c.Kind != messages.KindLiveness || c.clock.Kind == "":
		return c.Path
	default:
		return stallOfKind(c.clock.Kind).folder + c.clock.Source
	}
}

// stillWork has the age of the work as well as the time, since nothing else shows work that has not been judged.
func (c *diagnosed) stillWork() string {
	said := StillWork(c.still.Kind, c.still.Source)
	switch since := c.still.Since; {
	case since.IsZero():
		return said
	case c.still.Finding == "" && c.report.At.After(since):
		return fmt.Sprintf("%s for %s, since %s", said, lengthInWords(c.report.At.Sub(since)), timeInWords(since))
	default:
		return said + " since " + timeInWords(since)
	}
}

// datedEvidence says which work stands still and since when, and if whole is set, at which lines.
func (c *diagnosed) datedEvidence(whole bool) string {
	work, lines, stopped := cutAge(c.evidence)
	switch {
	case work == "":
		return StillWork(c.clock.Kind, c.clock.Source) + " since " + timeInWords(c.Began)
	case stopped.IsZero():
		return work
	case !whole && !strings.HasPrefix(lines, " ("): // a remark in brackets is about the work
		lines = ""
	}
	if id, state, isActor := strings.Cut(work, " has "); isActor && (c.evidence.Stall == messages.StallActor || c.Kind == messages.KindActors) {
		work = named("the actor ", id) + " has " + strings.Replace(state, "been in ", "been handling ", 1)
	}
	if c.exactly {
		stopped = c.Began
	}
	return work + " since " + timeInWords(stopped) + lines
}

// ageInEvidence ends the subject of each sentence of evidence, except that of a fatal error.
var ageInEvidence = regexp.MustCompile(` for (\d[\dhms.]*s|\d[\dh]*m)(,|;| \(|$)`)

// cutAge splits a sentence of evidence around the age that the work had at the capture, and gives the time at which
// the work stopped. That time is zero if the sentence has no age.
func cutAge(e messages.Evidence) (work, lines string, stopped time.Time) {
	at := ageInEvidence.FindStringSubmatchIndex(e.Summary)
	if at == nil || e.Trigger == messages.ReasonFatal {
		return e.Summary, "", time.Time{}
	}
	age, _ := time.ParseDuration(e.Summary[at[2]:at[3]]) // an age that is garbled counts as none
	return e.Summary[:at[0]], e.Summary[at[3]:], e.At.Add(-age)
}

// WithoutAge returns a sentence of evidence without the age that the work had at the capture, for a view that gives
// the current age.
func WithoutAge(e messages.Evidence) string {
	work, lines, _ := cutAge(e)
	return work + lines
}
