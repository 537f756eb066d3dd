package actors

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/internal/errchain"
	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/text"
	"github.com/nodehealth/nodehealth/messages"
)

const (
	receiveOperation = "receive"
	// maxMissing bounds the stopped actors that count as stuck.
	maxMissing = 1 << 16
	// minNewcomers is how many actors may be spawned before the cell is woken to drop the dead ones,
	// which matters when no tick does.
	minNewcomers = 1024
)

// census is the component behind [Actors]. At each tick it reads the counters of every actor of its kind.
type census struct {
	cell  cell
	stall *stall // nil unless the kind is critical
	news  censusNews
	kind  string

	// source and labels mark the kind's goroutines while the process is crowded.
	source  string
	labels  context.Context
	crowded atomic.Bool

	pinging     atomic.Bool
	unlabelled  atomic.Int64 // actors that are in a message with no label
	standstills atomic.Pointer[standstills]

	// Under the cell's mutex.
	rule       rules.Actors
	living     []*watchedActor
	missing    map[string]time.Duration // by id: when it stopped
	givenUp    givenUp
	stillest   *watchedActor
	stillestID string          // even if it is missing
	still      []time.Duration // reused
	restarts   int64
	// The last to panic, until it has finished a message since.
	recovering     *watchedActor
	recoveringFrom uint32
}

// censusNews is what the host's actors leave for the cell. It has a mutex of its own, so that a spawn
// never waits for a pass over all the actors.
type censusNews struct {
	mu         sync.Mutex
	newcomers  []*watchedActor
	known      int // actors at the last pass
	panics     int64
	panicker   *watchedActor
	panickedAt uint32          // its count of user messages
	progressed map[string]bool // by id, since the last pass
	wokenAt    uint64          // the tick at which a panic last woke the cell
}

func (c *census) welcome(w *watchedActor) {
	n := &c.news
	n.mu.Lock()
	defer n.mu.Unlock()
	if c.cell.removed.Load() {
		return
	}
	if n.newcomers = append(n.newcomers, w); len(n.newcomers) >= max(minNewcomers, n.known) {
		c.cell.wake()
	}
}

func (c *census) panicked(w *watchedActor, reason any) {
	c.cell.storeError(errchain.FromPanic(reason), receiveOperation, false)
	n := &c.news
	n.mu.Lock()
	defer n.mu.Unlock()
	n.panics++
	n.panicker, n.panickedAt = w, w.user.Load()
	if tick := c.cell.health.ticks(); tick != n.wokenAt {
		n.wokenAt = tick
		c.cell.wake()
	}
}

func (c *census) readNews(now time.Duration) (progressed map[string]bool) {
	n := &c.news
	n.mu.Lock()
	defer n.mu.Unlock()
	c.living = append(c.living, n.newcomers...)
	n.known, n.newcomers = len(c.living)-len(n.newcomers), nil
	if n.panicker != nil {
		c.rule.Panicked(now, pidText(n.panicker.id))
		c.restarts, c.recovering, c.recoveringFrom, n.panicker = n.panics, n.panicker, n.panickedAt, nil
	}
	progressed, n.progressed = n.progressed, nil
	return progressed
}

func (c *census) forget() {
	c.readNews(0)
	c.living, c.stillest, c.recovering = nil, nil, nil
	c.standstills.Store(nil)
	c.crowded.Store(false)
}

func (*census) moved() bool { return true }

func (c *census) advance(now rules.Stamp) {
	progressed := c.readNews(now.At)
	if c.recovering != nil && c.recovering.user.Load()-c.recoveringFrom >= 2 {
		c.recovering = nil
		c.cell.errors.Clear(receiveOperation)
	}
	c.crowded.Store(!c.cell.health.simulated() && evidence.Crowded())
	c.observe(now.At, progressed)
	c.findStillest(now.At)
	if c.stall != nil {
		c.stall.overloaded = c.rule.Overloaded(now.At)
		c.stall.track(now.At, c.still...)
	}
}

// observe reads every actor, and drops those that have stopped.
func (c *census) observe(now time.Duration, progressed map[string]bool) {
	var looping rules.Crash
	var pinged []*watchedActor
	var still standstills
	unlabelled, mayPing := int64(0), !c.pinging.Load()
	c.living = slices.DeleteFunc(c.living, func(w *watchedActor) bool {
		delete(c.missing, w.id)
		if w.stopped.Load() {
			c.miss(now, w)
			c.givenUp.note(w)
			return true
		}
		counts := w.counts()
		counts.Reported, counts.PingAnswered = progressed[w.id], w.pingAnswered.Load() && w.pingAnswered.Swap(false)
		if w.rule.Observe(now, counts) && w.queue != nil {
			w.queue.actorMovedAt.Store(int64(now))
			w.queue.gaveOutAt.Store(int64(now))
		}
		if mayPing && w.rule.TakePing(now, counts) {
			pinged = append(pinged, w)
		}
		switch {
		case counts.Looping && looping.PID == "":
			looping = rules.Crash{PID: pidText(w.id), Place: w.lastPanic.Load().place()}
		case !counts.Looping && counts.System >= 2: // it has started
			delete(c.givenUp, w.id)
		}
		if w.queued = !counts.Inside() && !counts.Suspended; counts.Inside() {
			if !w.inLabels.Load() {
				unlabelled++
			}
			if w.rule.StillSince() < now && len(still) < maxStandstills {
				still = append(still, standstill{w, w.rule.StillSince()})
			}
		}
		return false
	})
	c.rule.Crashes(looping, c.givenUp.first())
	c.unlabelled.Store(unlabelled)
	if c.standstills.Store(nil); len(still) > 0 {
		c.standstills.Store(new(still))
	}
	c.ping(pinged)
}

// findStillest comes after every actor has been read, since one that moved vouches for those in its queue.
func (c *census) findStillest(now time.Duration) {
	oldest, id, queuedSince := rules.Never, "", rules.Never
	c.still, c.stillest = c.still[:0], nil
	note := func(since time.Duration, actorID string, w *watchedActor) {
		if since != rules.Never && (len(c.still) == 0 || c.still[len(c.still)-1] != since) {
			c.still = append(c.still, since)
		}
		if since < oldest || since == oldest && w == nil && actorID < id { // a map has no order of its own
			oldest, id, c.stillest = since, actorID, w
		}
	}
	tick := c.cell.health.options.Tick()
	for _, w := range c.living {
		if w.stillSince = w.rule.StillSince(); w.stillSince != rules.Never && w.queued && w.queue != nil {
			gaveOutAt, caughtUpAt := time.Duration(w.queue.gaveOutAt.Load()), time.Duration(w.queue.caughtUpAt.Load())
			// A queue that has emptied since does not hold this actor.
			if gaveOutAt > w.stillSince && caughtUpAt <= w.stillSince+2*tick {
				if now-gaveOutAt < c.rule.StallTimeout/3 {
					queuedSince = min(queuedSince, w.stillSince)
				}
				w.stillSince = gaveOutAt
			}
		}
		note(w.stillSince, w.id, w)
	}
	for id, since := range c.missing {
		note(since, id, nil)
	}
	c.stillestID = id
	c.rule.Stillest(oldest, pidText(id))
	c.rule.Queued(queuedSince)
}

func (c *census) miss(now time.Duration, w *watchedActor) {
	if w.settings.stuckIfStopped && len(c.missing) < maxMissing {
		c.missing[w.id] = now
	}
}

func (c *census) judge(now time.Duration) (messages.Verdict, time.Duration) {
	stalled := c.stall != nil && c.stall.rule.Reading(now).Holds()
	return c.rule.Verdict(now, stalled), c.rule.Deadline(now)
}

func (c *census) details(now time.Duration) messages.Details {
	details := &messages.ActorsDetails{Critical: c.stall != nil, Restarts: c.restarts, LastError: c.cell.errors.Last(), GivenUp: strings.Join(c.givenUp.ids(), ", ")}
	c.news.mu.Lock()
	newcomers := c.news.newcomers
	c.news.mu.Unlock()
	for _, some := range [...][]*watchedActor{c.living, newcomers} {
		for _, w := range some {
			if w.stopped.Load() {
				continue
			}
			details.Count++
			if mail := w.rule.Mail(w.mailbox.UserMessageCount()); mail > details.DeepestMailbox {
				details.DeepestMailbox, details.WorstPID = mail, w.id
			}
		}
	}
	details.WorstPID = pidText(details.WorstPID)
	if id, age := c.rule.Stuck(now); id != "" {
		details.WorstPID, details.StuckFor = id, messages.Seconds(age.Seconds())
		if c.stillest != nil {
			details.StuckMessage = c.stillest.inside()
		}
	} else if id := c.rule.LatelyPanicked(now); id != "" {
		details.WorstPID = id
	}
	return details
}

func (c *census) follows(now time.Duration, verdict messages.Verdict) bool {
	return verdict.Status == messages.Degraded && verdict.Reason == messages.ReasonStuck &&
		anyAway(c.cell.health.storesFor(now, c.cell.waits), now)
}

// pidText makes an actor's id fit to show. Hosts build ids from their users' input.
func pidText(id string) string {
	if id == "" {
		return ""
	}
	return text.Printable(text.Cut(id, 2*text.MaxName))
}
