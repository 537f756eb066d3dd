package watched

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/internal/errchain"
	"github.com/nodehealth/nodehealth/internal/errlog"
	"github.com/nodehealth/nodehealth/messages"
)

// news is what the host's actors leave for the cell. It has a mutex of its own, so that a spawn
// never waits for a pass over all the actors.
type news struct {
	cycle atomic.Pointer[[]messages.Link] // in which a request has timed out since the last pass

	mu          sync.Mutex // guards the rest
	newcomers   []*watchedActor
	known       int // actors at the last pass
	panics      int64
	panicker    *watchedActor
	panickedAt  uint32          // the count of user messages of that actor
	progressed  map[string]bool // by id, since the last pass
	wokenAt     uint64          // the tick at which a panic last woke the cell
	replies     replyCounts     // since the last pass
	cameAndWent bool            // an actor has started and stopped since the last pass
}

func (c *Actors) welcome(w *watchedActor) {
	n := &c.news
	n.mu.Lock()
	defer n.mu.Unlock()
	if c.Cell.Removed() {
		return
	}
	w.position, n.newcomers = int32(len(n.newcomers)), append(n.newcomers, w)
	if len(n.newcomers) >= max(minNewcomers, n.known) {
		c.Cell.Wake()
	}
}

// farewell takes an actor that has stopped. If the cell has never read the actor and need not, it is dropped at once.
func (c *Actors) farewell(w *watchedActor) {
	c.count.Add(-1)
	w.rouse()
	if w.suspended.Load() || w.settings.StuckIfStopped {
		return
	}
	n := &c.news
	n.mu.Lock()
	defer n.mu.Unlock()
	if last := len(n.newcomers) - 1; int(w.position) <= last && n.newcomers[w.position] == w {
		moved := n.newcomers[last]
		n.newcomers[w.position], moved.position = moved, w.position
		n.newcomers[last] = nil
		n.newcomers, n.cameAndWent = n.newcomers[:last], true
	}
}

func (c *Actors) panicked(w *watchedActor, latest *actorPanic, reason any) {
	verdict, _ := c.Cell.Published()
	c.Cell.Errors().Add(errchain.Explained(errchain.FromPanic(reason), latest.explain),
		errlog.Circumstances{State: string(verdict.Status), Operation: receiveOperation, Dropped: !latest.atStart})
	n := &c.news
	n.mu.Lock()
	defer n.mu.Unlock()
	n.panics++
	n.panicker, n.panickedAt = w, w.user.Load()
	if tick := c.Node.Timeline().Ticks; tick != n.wokenAt {
		n.wokenAt = tick
		c.Cell.Wake()
	}
}

func (c *Actors) readNews(now time.Duration) (progressed map[string]bool) {
	n := &c.news
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, w := range n.newcomers {
		if w.tracking == nil {
			w.tracking = &tracking{}
		}
	}
	c.living = append(c.living, n.newcomers...)
	n.known, n.newcomers = len(c.living)-len(n.newcomers), nil
	if n.panicker != nil {
		last := n.panicker.lastPanic.Load()
		c.rule.Panicked(now, last.crash(n.panicker.shownID), last.atStart)
		c.restarts, c.recovering, c.recoveringFrom, n.panicker = n.panics, n.panicker, n.panickedAt, nil
	}
	for _, count := range n.replies.list {
		c.rule.Replies.Count(now, c.rule.FailureWindow, count.asked(), count.answered, count.unanswered)
	}
	cycle := n.cycle.Swap(nil)
	if cycle != nil {
		c.cycle = *cycle
		c.rule.TimedOutInCycle(now, cycleInWords(c.cycle))
	}
	if n.cameAndWent {
		c.lastStart = now
	}
	n.replies, n.cameAndWent = replyCounts{}, false
	progressed, n.progressed = n.progressed, nil
	return progressed
}

// Progress notes that an actor is making progress within a long message.
func (c *Actors) Progress(id string) {
	c.Board.Tracer().Progressed()
	n := &c.news
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.progressed == nil {
		n.progressed = map[string]bool{}
	}
	if len(n.progressed) < maxMissing {
		n.progressed[id] = true
	}
}
