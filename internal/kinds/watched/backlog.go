package watched

import (
	"time"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

// followBacklog takes a reading of an actor's mailbox, and notes the actor if it is the furthest behind so far.
func (c *Actors) followBacklog(now time.Duration, w *watchedActor, counts rules.ActorCounts) {
	length := w.rule.Mail(counts.Mail)
	if length < rules.LeastBacklog {
		w.backlog = nil
		return
	}
	if w.backlog == nil {
		w.backlog = &rules.Backlog{}
	}
	w.backlog.Observe(now, c.rule.StallTimeout, c.Node.Timeline().Tick, counts, length)
	if c.behind == nil || w.backlog.WorseThan(c.behind.backlog) {
		c.behind = w
	}
}

// worstBacklog returns nil if every actor keeps up.
func (c *Actors) worstBacklog() (backlog *messages.Backlog, overloaded bool) {
	if c.behind == nil {
		return nil, false
	}
	return c.behind.backlog.Reading(c.behind.shownID), c.behind.backlog.Overloaded()
}
