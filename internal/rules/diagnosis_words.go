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

// fill joins texts, and replaces each placeholder in braces. What it puts in is not read again, so a host's braces
// stay as they are.
func (c *diagnosed) fill(texts ...string) string {
	filled, rest := "", strings.Join(strings.Fields(strings.Join(texts, " ")), " ")
	for {
		before, after, found := strings.Cut(rest, "{")
		filled += before
		if !found {
			return strings.TrimSpace(filled)
		}
		var name string
		name, rest, _ = strings.Cut(after, "}")
		switch words := c.words(name); {
		case words == "":
			rest = strings.TrimPrefix(rest, " ")
		case filled == "" || strings.HasSuffix(filled, ". "):
			filled += capitalised(words)
		default:
			filled += words
		}
	}
}

// words gives the text for one placeholder.
func (c *diagnosed) words(name string) string {
	switch name {
	case "it":
		return c.called()
	case "store":
		return c.culprit()
	case "time":
		return timeInWords(c.Began)
	case "since": // for a trouble that shows only once it has lasted
		if !c.exactly {
			return "at least since " + timeInWords(c.Began)
		}
		return "since " + timeInWords(c.Began)
	case "began":
		if !c.exactly {
			return "that was first seen at " + timeInWords(c.Began)
		}
		return "that began at " + timeInWords(c.Began)
	case "detail":
		return asSentence(c.Message)
	case "errors":
		return errorsPhrase + strconv.Quote(c.errorsPath())
	case "stacks":
		return c.stacks()
	case "line":
		return c.line()
	case "code":
		if c.line() == "" {
			return "the work"
		}
		return "the code at " + c.line()
	case "work", "evidence":
		return c.datedEvidence(name == "evidence")
	case "stillWork":
		return c.stillWork()
	case "fact":
		if rest, found := strings.CutPrefix(c.clock.Fact, "it "); found && (c.clock.Kind == messages.StallKernel || c.clock.Kind == messages.StallStore) {
			return "the work " + rest // the sentence before names nothing that "it" could mean
		}
		return c.clock.Fact
	case "called":
		return strconv.Quote(c.lastLink().Store)
	case "heldBy":
		return cmp.Or(namesInWords(c.clock.HeldBy), named("", c.lastLink().Store), "what the work waits for")
	case "outage":
		return c.otherOutage().culprit()
	case "alike":
		return c.alike()
	case "blocker":
		return c.blocker()
	case "shared":
		return sharedInWords(c.liveness.Shared)
	case "awaited":
		return c.awaited()
	case "restarts":
		return counted(c.restartsTried(), "restart")
	case "queues":
		return cmp.Or(namesInWords(c.liveness.Overloaded), "a queue")
	default:
		return cmp.Or(c.particulars()[name], unnamed[name], "{"+name+"}")
	}
}

// unnamed stands in for what the details do not say.
var unnamed = map[string]string{
	"operations": "its calls", "partitions": "a partition", "tasks": "a task", "context": "one group", "actor": "an actor",
	"state": "not running", "recovered": "lately", "pause": "a while", "backlog": "it is far behind",
}

// particulars gives the placeholders that come from the details of one kind of component.
func (c *diagnosed) particulars() map[string]string {
	if store, reason := c.store(); store != nil {
		operations := store.FailingOperations
		if reason == messages.ReasonOperationErrors {
			operations = store.DoubtfulOperations
		}
		return map[string]string{"operations": namesInWords(operations), "recovered": timeInWords(store.TroubleEnded)}
	}
	switch d := c.Details.(type) {
	case *messages.NodeDetails:
		return map[string]string{"state": stateWords[d.State]}
	case *messages.SubscriptionDetails:
		partitions := d.StuckPartitions
		if c.Reason == messages.ReasonPaused {
			partitions = nil
			for _, paused := range d.Paused {
				partitions = append(partitions, paused.Partition)
			}
		}
		return map[string]string{"partitions": partitionsInWords(partitions), "backlog": backlogInWords(d)}
	case *messages.ProcessDetails:
		return map[string]string{"pause": lengthInWords(time.Duration(float64(d.LastPauseLength) * float64(time.Second)))}
	case *messages.ExecutorDetails:
		return map[string]string{"context": named("", d.StuckContext)}
	case *messages.ActorsDetails:
		pid := d.WorstPID
		if d.DeadLetters != nil && c.Reason == messages.ReasonDeadLetters {
			pid = d.DeadLetters.PID
		}
		return map[string]string{"actor": named("the actor ", pid)}
	case *messages.SupervisorDetails:
		return map[string]string{"tasks": named("the task ", d.OverdueTasks)}
	default:
		return nil
	}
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
