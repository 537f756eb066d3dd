package actors

import (
	"time"

	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/hostcall"
	"github.com/nodehealth/nodehealth/internal/rules"
)

const (
	// maxPieces bounds the actors that are looked for in one capture, for each clock.
	maxPieces = 256
	// maxStandstills bounds the actors of one kind that other work may be found to wait for.
	maxStandstills = 4096
)

// standstills are a kind's actors that have stayed in one message since an earlier tick. The list is
// never changed once published, so that other cells can read it.
type standstills []standstill

type standstill struct {
	actor *watchedActor
	since time.Duration
}

// work may be called on nil.
func (s *standstills) work(c *census, matches func(since time.Duration) bool) evidence.Work {
	work := evidence.Work{Source: c.source}
	if s == nil {
		return work
	}
	for _, still := range *s {
		if matches(still.since) && len(work.Pieces) < maxPieces {
			work.Pieces = append(work.Pieces, still.actor.piece())
		}
	}
	return work
}

func (c *census) goroutines(matches func(since time.Duration) bool) evidence.Work {
	work, known := evidence.Work{Source: c.source}, map[rules.Wait]bool{}
	add := func(wait rules.Wait) {
		if !known[wait] {
			known[wait], work.Known = true, append(work.Known, rules.Sight{Wait: wait})
		}
	}
	for _, w := range c.living {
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

func (h *NodeHealth) unlabelledActors() (count int) {
	for _, c := range h.roster.allCensuses() {
		count += int(c.unlabelled.Load())
	}
	return count
}

// ping posts to the mailboxes apart from the actors, since a mailbox may call the host's dispatcher.
func (c *census) ping(actors []*watchedActor) {
	if len(actors) == 0 {
		return
	}
	c.pinging.Store(true)
	c.cell.health.callbacks.Run(hostcall.Name{Role: "a mailbox", Path: c.cell.path}, func() {
		defer c.pinging.Store(false)
		for _, w := range actors {
			w.mailbox.PostSystemMessage(ping{})
		}
	})
}
