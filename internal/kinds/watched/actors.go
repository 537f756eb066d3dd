// Package watched is the component that follows one kind of the host's Proto.Actor actors.
package watched

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/stall"
	"github.com/nodehealth/nodehealth/internal/waitgraph"
	"github.com/nodehealth/nodehealth/messages"
)

const (
	receiveOperation = "receive"
	// maxMissing bounds the stopped actors that count as stuck.
	maxMissing = 1 << 16
	// minNewcomers is how many actors may be spawned before the cell is woken to drop the stopped ones. It matters only
	// while no ticks wake the cell.
	minNewcomers = 1024
)

// Kind describes this kind of component to the runtime.
var Kind = &component.Kind{
	Noun: "kind of actor", Section: rules.SectionActors, Reports: messages.KindActors,
	Accepts: component.Critical | component.WaitsOn, Thresholds: rules.FailureThresholds | rules.StallThresholds,
}

// Actors follows the actors of one kind. At each tick it reads the counters of every actor that is not at rest.
type Actors struct {
	stall.Base
	kind, title string
	news        news

	pinging atomic.Bool
	count   atomic.Int64 // the actors that have not stopped

	hasBounded atomic.Bool // some actor has had a bounded mailbox
	senders    blockedSenders

	// Under the cell's mutex.
	source     *stall.Source
	meter      *stall.Meter // nil unless the kind is critical
	rule       rules.Actors
	living     []*watchedActor         // the actors that have not stopped, and are not at rest
	missing    map[string]missingActor // by id
	givenUp    givenUp
	asked      missingActor    // the given-up actor that has been asked for longest
	lastStart  time.Duration   // when a new actor was last seen to have started
	behind     *watchedActor   // the actor with the worst backlog
	cycle      []messages.Link // the latest cycle in which a request timed out
	stillest   *watchedActor
	stillestID string          // set even if that actor has stopped
	pieces     []stall.Piece   // a buffer that each tick reuses
	owners     []*watchedActor // the actor of each piece; a buffer too
	keys       uint64
	restarts   int64
	// The last actor to panic, until it has finished another message.
	recovering     *watchedActor
	recoveringFrom uint32
}

// missingActor is an actor that counts as stuck because it has stopped.
type missingActor struct {
	shownID string
	since   time.Duration
}

// New returns a kind that has no actors yet.
func New(base stall.Base, settings component.Settings) *Actors {
	cell, board := base.Cell, base.Board
	base.Waits = base.Waits.Or(component.WritePath)
	c := &Actors{Base: base, kind: settings.Name, missing: map[string]missingActor{}, givenUp: givenUp{}}
	c.senders.all = map[uint64]blockedSend{}
	c.title, c.source = "an actor of "+strconv.Quote(c.kind), board.NewSource(cell, settings.Options, c.Waits)
	board.WantCensuses()
	if settings.Critical {
		c.meter = board.NewMeter(cell, settings.Options, stall.Metered{Kind: messages.StallActor, Name: c.kind, Source: c.source, Describe: c.describe})
	}
	c.Tune(0, settings.Options)
	board.WatchLapses(cell, c.lapse, c.describe)
	return c
}

// Dismiss forgets an actor that its supervisor has stopped for good, or that counts as stuck because it has stopped.
func (c *Actors) Dismiss(id string) {
	c.Cell.Update(func(now rules.Stamp) {
		if !c.Cell.Removed() {
			c.Advance(now) // the actor may have stopped since the last tick
			delete(c.givenUp, id)
			delete(c.missing, id)
		}
	})
}

// Retire implements [component.Retiring].
func (c *Actors) Retire() {
	c.readNews(0)
	c.living, c.stillest, c.recovering, c.behind = nil, nil, nil, nil
	c.Board.RemoveAwaiter(c)
	c.pieces, c.owners = nil, nil
}

// Tune implements [component.Component].
func (c *Actors) Tune(now time.Duration, o rules.Options) {
	c.rule.StallTimeout, c.rule.FailureWindow = o.StallTimeout, o.FailureWindow
	c.source.Tune(o)
	c.meter.Tune(now, o)
}

// Moved implements [component.Component].
func (*Actors) Moved() bool { return true }

// Advance implements [component.Component].
func (c *Actors) Advance(now rules.Stamp) {
	progressed := c.readNews(now.At)
	if c.recovering != nil && c.recovering.user.Load()-c.recoveringFrom >= 2 {
		c.recovering = nil
		c.Cell.Errors().Clear(receiveOperation)
	}
	c.observe(now.At, progressed)
	c.findStillest(now.At)
	c.rule.Replies.Judge(now.At, c.rule.FailureWindow, c.rule.StallTimeout)
	c.rule.Behind(c.worstBacklog())
	c.rule.Awaiting(c.source.Overload(now.At))
	if c.meter != nil {
		c.meter.Overloaded = c.rule.Overloaded(now.At)
		c.meter.Track(now.At)
	}
}

// observe reads every actor, and drops those that have stopped or come to rest.
func (c *Actors) observe(now time.Duration, progressed map[string]bool) {
	var looping rules.Crash
	var pinged []*watchedActor
	mayPing := !c.pinging.Load()
	c.behind = nil
	c.living = slices.DeleteFunc(c.living, func(w *watchedActor) bool {
		delete(c.missing, w.id)
		if w.stopped.Load() {
			c.miss(now, w)
			c.givenUp.note(now, w)
			return true
		}
		counts := w.counts()
		counts.Reported, counts.PingAnswered = progressed[w.id], w.pingAnswered.Load() && w.pingAnswered.Swap(false)
		moved := w.rule.Observe(now, counts)
		if moved && w.queue != nil {
			w.queue.ActorMovedAt.Store(int64(now))
			w.queue.GaveOutAt.Store(int64(now))
		}
		needsPing := mayPing && w.rule.TakePing(now, counts)
		if needsPing {
			pinged = append(pinged, w)
		}
		switch {
		case counts.Looping && looping.PID == "":
			looping = w.lastPanic.Load().crash(w.shownID)
		case !counts.Looping && counts.System >= 2: // the actor has started
			delete(c.givenUp, w.id)
			if w.seenSystem < 2 {
				c.lastStart = now
			}
		}
		c.followBacklog(now, w, counts)
		w.queued, w.inMessage = !counts.Inside() && !counts.Suspended, counts.Inside()
		if counts.User/2 != w.seenUser/2 {
			c.source.Finished = now
		}
		if counts.User != w.seenUser || counts.System != w.seenSystem {
			w.began, w.seenUser, w.seenSystem = now, counts.User, counts.System
		}
		return w.putToRest(counts)
	})
	if len(c.living) < cap(c.living)/4 {
		c.living = append([]*watchedActor(nil), c.living...)
	}
	givenUp, askedSince := c.givenUp.review(now, c.rule.FailureWindow, c.lastStart)
	c.asked = missingActor{givenUp.PID, askedSince}
	c.rule.Crashes(looping, givenUp)
	c.ping(pinged)
}

// findStillest must run after every actor has been read, because an actor that moved shows that its dispatcher works.
func (c *Actors) findStillest(now time.Duration) {
	clear(c.owners)
	c.pieces, c.owners = c.pieces[:0], c.owners[:0]
	queuedSince, tick := rules.Never, c.Node.Timeline().Tick
	for _, w := range c.living {
		since := w.rule.StillSince()
		if since == rules.Never {
			continue
		}
		if w.queued && w.queue != nil {
			gaveOutAt, caughtUpAt := time.Duration(w.queue.GaveOutAt.Load()), time.Duration(w.queue.CaughtUpAt.Load())
			// A queue that has emptied since does not hold this actor.
			if gaveOutAt > since && caughtUpAt <= since+2*tick {
				if now-gaveOutAt < c.rule.StallTimeout/3 {
					queuedSince = min(queuedSince, since)
				}
				since = gaveOutAt
			}
		}
		if w.key == 0 {
			c.keys++
			w.key = c.keys
		}
		c.pieces, c.owners = append(c.pieces, c.piece(w, since)), append(c.owners, w)
	}
	// The actors that have stopped have no goroutines, so the one that stopped first stands for them all.
	first := missingActor{since: rules.Never}
	for _, gone := range c.missing {
		if gone.since < first.since || gone.since == first.since && gone.shownID < first.shownID { // a map has no order of its own
			first = gone
		}
	}
	if first.since != rules.Never {
		c.pieces, c.owners = append(c.pieces, stall.Piece{Work: waitgraph.Work{Title: c.title, Began: first.since, Since: first.since}}), append(c.owners, nil)
	}
	if c.asked.since != rules.Never {
		work := waitgraph.Work{Title: c.title, Began: c.asked.since, Since: c.asked.since, Wait: waitgraph.GivenUp}
		c.pieces, c.owners = append(c.pieces, stall.Piece{Work: work, Key: math.MaxUint64}), append(c.owners, nil)
		if c.asked.since < first.since {
			first = c.asked
		}
	}
	c.source.Track(now, c.pieces)

	oldest := c.source.StillSince()
	c.stillest, c.stillestID = nil, first.shownID
	if i := slices.IndexFunc(c.pieces, func(p stall.Piece) bool { return p.Since == oldest }); i >= 0 && c.owners[i] != nil {
		c.stillest, c.stillestID = c.owners[i], c.owners[i].shownID
	}
	c.rule.Stillest(oldest, c.stillestID)
	c.rule.Queued(queuedSince)
}

func (c *Actors) miss(now time.Duration, w *watchedActor) {
	if w.settings.StuckIfStopped && len(c.missing) < maxMissing {
		c.missing[w.id] = missingActor{w.shownID, now}
	}
}

// Judge implements [component.Component].
func (c *Actors) Judge(now time.Duration) (messages.Verdict, time.Duration) {
	return c.rule.Verdict(now, c.meter.Holds()), c.rule.Deadline(now)
}

// Details implements [component.Component].
func (c *Actors) Details(now time.Duration) messages.Details {
	details := &messages.ActorsDetails{Critical: c.meter != nil, Restarts: c.restarts, LastError: c.Cell.Errors().Last(), GivenUp: strings.Join(c.givenUp.ids(), ", ")}
	details.Count, details.Cycle = int(c.count.Load()), c.rule.Cycle(now)
	if details.Cycle != "" {
		details.RequestCycle = &messages.RequestCycle{Chain: c.cycle}
	}
	details.Backlog, _ = c.worstBacklog()
	describeReplies(details, &c.rule.Replies)
	unanswering := details.WorstPID
	c.news.mu.Lock()
	newcomers := slices.Clone(c.news.newcomers)
	c.news.mu.Unlock()
	for _, some := range [...][]*watchedActor{c.living, newcomers} {
		for _, w := range some {
			if w.stopped.Load() {
				continue
			}
			mail := w.mailbox.UserMessageCount()
			if w.tracking != nil {
				mail = w.rule.Mail(mail)
			}
			if mail > details.DeepestMailbox {
				details.DeepestMailbox, details.WorstPID = mail, w.shownID
			}
		}
	}
	if id, age := c.rule.Stuck(now); id != "" {
		details.WorstPID, details.StuckFor = id, messages.Seconds(age.Seconds())
		if c.stillest != nil {
			details.StuckMessage = c.stillest.inside()
		}
	} else {
		details.WorstPID = cmp.Or(c.rule.LatelyPanicked(now), unanswering, details.WorstPID)
	}
	return details
}

// IsSymptom implements [component.Component].
func (c *Actors) IsSymptom(now time.Duration, verdict messages.Verdict) bool {
	if verdict.Reason == messages.ReasonOverloaded && c.rule.OnlyAwaits() {
		return true
	}
	slowed := verdict.Reason == messages.ReasonStuck || verdict.Reason == messages.ReasonUnanswered || verdict.Reason == messages.ReasonOverloaded
	return verdict.Status == messages.Degraded && slowed && c.StoreAway(now)
}
