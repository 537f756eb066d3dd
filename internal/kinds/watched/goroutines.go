package watched

import (
	"fmt"
	"strings"
	"time"

	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/stall"
	"github.com/nodehealth/nodehealth/internal/waitgraph"
	"github.com/nodehealth/nodehealth/messages"
)

// lapse returns the standstill of the stillest actor, unless a stall measures that actor.
func (c *Actors) lapse(time.Duration) stall.Lapse {
	if c.meter != nil && c.Node.Life().Armed() {
		return stall.Lapse{}
	}
	return stall.Lapse{Reason: messages.ReasonStuck, Since: c.rule.StillSince(), After: c.rule.StallTimeout / 3}
}

func (c *Actors) describe(age string) (subject string, suspects *evidence.Suspects) {
	w := c.stillest
	if w == nil {
		return fmt.Sprintf("%s has been stopped for %s", actorName(c.kind, c.stillestID), age), nil
	}
	name, message := actorName(c.kind, w.shownID), strings.TrimLeft(w.inside(), "*")
	if message == "" {
		return fmt.Sprintf("%s has had mail and taken none for %s", name, age), c.source.Suspects()
	}
	suspects = c.source.Suspects()
	suspects.OrOthers = false
	return fmt.Sprintf("%s has been in %s for %s", name, message, age), suspects
}

// actorName returns a name such as "accounts/42". It does not repeat the kind if the id already starts with it.
func actorName(kind, id string) string {
	if id == kind || strings.HasPrefix(id, kind+"/") {
		return id
	}
	return kind + "/" + id
}

// piece describes an actor that has work and has not moved since a time.
func (c *Actors) piece(w *watchedActor, since time.Duration) stall.Piece {
	work := waitgraph.Work{Title: c.title, Began: min(w.began, since), Since: since}
	work.Actor = w.inGraph()
	switch {
	case w.queued:
		work.Wait = waitgraph.OnWorker
	case w.inMessage:
		work.Name, work.Sender, work.SentAfter = w.id, w.goroutine.Load(), w.enteredAfter.Load()
		if since > w.began {
			work.Progressed = since
		}
		if c.Node.ReadsStacks() {
			work.Goroutine = work.Sender
		}
	default:
		work.Wait = waitgraph.OnSupervisor
	}
	return stall.Piece{Work: work, Key: w.key}
}

// ping posts to the mailboxes apart from the actors, since a mailbox may call the host's dispatcher.
func (c *Actors) ping(actors []*watchedActor) {
	if len(actors) == 0 {
		return
	}
	c.pinging.Store(true)
	c.Cell.Go("a mailbox", func() {
		defer c.pinging.Store(false)
		for _, w := range actors {
			w.mailbox.PostSystemMessage(ping{})
		}
	})
}
