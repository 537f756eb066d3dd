package rules

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/nodehealth/nodehealth/messages"
)

// fill replaces each word in braces. What it puts in is not read again, so a host's braces stay as they are.
func (c *diagnosed) fill(text string) string {
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(text, "{")
		out.WriteString(before)
		if !found {
			return out.String()
		}
		var word string
		word, text, _ = strings.Cut(rest, "}")
		out.WriteString(cmp.Or(c.general(word), c.particular(word), unnamed[word], "{"+word+"}"))
	}
}

// unnamed stands in for what the details do not say.
var unnamed = map[string]string{
	"line": "the place where it waits", "operations": "its calls", "partitions": "a partition", "tasks": "a task", "stores": "its stores",
	"context": "of commands", "actor": "in question", "source": "the work", "detail": "It gives no reason.", "state": "not running",
	"leaseStore": "in use", "store": "in use", "queue": "some work",
}

func (c *diagnosed) general(word string) string {
	switch word {
	case "name":
		return c.name()
	case "path":
		return c.Path
	case "status":
		return string(c.Status)
	case "since":
		return timeInWords(c.Began)
	case "detail":
		return asSentence(c.Message)
	case "line":
		return c.line()
	case "evidence":
		if c.evidence.Stall == messages.StallActor || c.Kind == messages.KindActors { // it may begin with an actor's id
			return c.datedEvidence() + "."
		}
		return asSentence(c.datedEvidence())
	case "alike":
		return c.alike()
	case "shared":
		return sharedInWords(c.liveness.Shared)
	case "awaited":
		return c.awaited()
	case "blocker":
		return c.blocker()
	case "source":
		return c.clock.Source
	case "stall":
		return StallReport{Kind: c.clock.Kind, Source: c.clock.Source}.describe()
	case "finding":
		return fmt.Sprintf("%s: %s", c.clock.Finding, c.clock.Fact)
	case "stores":
		return inWords(c.clock.HeldBy)
	case "restarts":
		if restarts := c.restartsTried(); restarts > 1 {
			return fmt.Sprint(restarts, " restarts")
		}
		return "a restart"
	case "queue":
		return inWords(c.liveness.Overloaded)
	default:
		return ""
	}
}

// particular gives the words that come from the details of one kind.
func (c *diagnosed) particular(word string) string {
	var words map[string]string
	switch d := c.Details.(type) {
	case *messages.NodeDetails:
		words = map[string]string{"state": string(d.State)}
	case *messages.StoreDetails:
		words = map[string]string{"store": c.name(), "operations": inWords(d.FailingOperations)}
		if c.Reason == messages.ReasonOperationErrors {
			words["operations"] = inWords(d.DoubtfulOperations)
		}
	case *messages.LeaseGroupDetails:
		words = map[string]string{"store": d.LeaseStore.Name, "leaseStore": d.LeaseStore.Name}
	case *messages.SubscriptionDetails:
		partitions := d.StuckPartitions
		if c.Reason == messages.ReasonPaused {
			partitions = nil
			for _, paused := range d.Paused {
				partitions = append(partitions, paused.Partition)
			}
		}
		words = map[string]string{"partitions": partitionsInWords(partitions)}
	case *messages.ExecutorDetails:
		words = map[string]string{"context": d.StuckContext}
	case *messages.ActorsDetails:
		words = map[string]string{"actor": d.WorstPID}
	case *messages.SupervisorDetails:
		words = map[string]string{"tasks": d.OverdueTasks}
	}
	return words[word]
}

// standstillAge is how the subject of each sentence of evidence ends, but for a fatal error's.
var standstillAge = regexp.MustCompile(` for (\d[\dhms.]*s|\d[\dh]*m)(,|;| \(|$)`)

// datedEvidence has a time in place of the age that the work had at the capture, which would soon be wrong.
func (c *diagnosed) datedEvidence() string {
	said := c.evidence.Summary
	at := standstillAge.FindStringSubmatchIndex(said)
	if at == nil {
		return said
	}
	since := c.clock.Since
	if age, err := time.ParseDuration(said[at[2]:at[3]]); since.IsZero() && err == nil {
		since = c.evidence.At.Add(-age)
	}
	return said[:at[0]] + " since " + timeInWords(since) + said[at[3]:]
}

func partitionsInWords(partitions []int) string {
	numbers := make([]string, len(partitions))
	for i, partition := range partitions {
		numbers[i] = strconv.Itoa(partition)
	}
	switch len(numbers) {
	case 0:
		return ""
	case 1:
		return "partition " + numbers[0]
	default:
		return "partitions " + inWords(numbers)
	}
}

func asSentence(text string) string {
	if text == "" {
		return ""
	}
	first, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + strings.TrimSuffix(text[size:], ".") + "."
}
