package watched

import (
	"fmt"
	"strings"
	"time"

	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/stall"
	"github.com/nodehealth/nodehealth/messages"
)

const (
	// maxPieces bounds the actors that are looked for in one capture, for each clock.
	maxPieces = 256
	// maxStandstills bounds the actors of one kind that other work may be found to wait for.
	maxStandstills = 4096
)

// lapse is the stillest actor's, unless a stall measures it.
func (c *Actors) lapse(time.Duration) stall.Lapse {
	if c.meter != nil && c.node.Life().Armed() {
		return stall.Lapse{}
	}
	return stall.Lapse{Reason: messages.ReasonStuck, Since: c.rule.StillSince(), After: c.rule.StallTimeout / 3}
}

func (c *Actors) describe(age string) (subject string, suspects []evidence.Suspects) {
	w := c.stillest
	if w == nil {
		return fmt.Sprintf("%s has been stopped for %s", actorName(c.kind, c.stillestID), age), nil
	}
	name, message := actorName(c.kind, w.shownID), strings.TrimLeft(w.inside(), "*")
	if message == "" {
		return fmt.Sprintf("%s has had mail and taken none for %s", name, age), []evidence.Suspects{evidence.Blocked()}
	}
	work := c.board.StillFor(c.rule.StallTimeout/3, c.goroutines)
	work.Pieces, work.Mates = []evidence.Piece{w.piece()}, work.Pieces
	return fmt.Sprintf("%s has been in %s for %s", name, message, age), []evidence.Suspects{c.board.Suspects(work)}
}

// actorName is such as "accounts/42". Many hosts' ids start with the kind already.
func actorName(kind, id string) string {
	if id == kind || strings.HasPrefix(id, kind+"/") {
		return id
	}
	return kind + "/" + id
}

func (c *Actors) goroutines(matches func(since time.Duration) bool) evidence.Work {
	work, known := c.NoPieces(), map[rules.Wait]bool{}
	add := func(wait rules.Wait) {
		if !known[wait] {
			known[wait], work.Known = true, append(work.Known, rules.Sight{Wait: wait})
		}
	}
	long := c.node.Watched() - c.rule.StallTimeout/6
	for _, w := range c.living {
		if w.stillSince <= long && !w.queued {
			work.Stopped++
		}
		switch counts := w.counts(); {
		case w.stillSince == rules.Never || !matches(w.stillSince):
		case counts.Inside():
			if len(work.Pieces) < maxPieces {
				work.Pieces = append(work.Pieces, w.piece())
			}
		case counts.Suspended:
			add(rules.OnSupervisor)
		default:
			add(rules.OnWorker)
		}
	}
	return work
}

// ping posts to the mailboxes apart from the actors, since a mailbox may call the host's dispatcher.
func (c *Actors) ping(actors []*watchedActor) {
	if len(actors) == 0 {
		return
	}
	c.pinging.Store(true)
	c.cell.Go("a mailbox", func() {
		defer c.pinging.Store(false)
		for _, w := range actors {
			w.mailbox.PostSystemMessage(ping{})
		}
	})
}
