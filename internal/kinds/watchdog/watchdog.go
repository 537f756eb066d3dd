// Package watchdog is the component that gives a dispatcher or a pool its ticks.
package watchdog

import (
	"context"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/hostcall"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/stall"
	"github.com/nodehealth/nodehealth/internal/waitgraph"
	"github.com/nodehealth/nodehealth/messages"
)

const (
	tickOperation = "tick"
	// A pool that sheds load has room only for moments. So a refused tick is offered again up to retriesPerTick times
	// before the runtime next looks at the node, with gaps of about minRetry or more.
	retriesPerTick = 20
	minRetry       = 5 * time.Millisecond
)

// The two kinds of watchdog. Neither is in the report's tree: they show through liveness.
var (
	Dispatcher = &component.Kind{Noun: "dispatcher", Folder: "dispatchers", Accepts: component.WaitsOn, Thresholds: rules.StallThresholds}
	Pool       = &component.Kind{Noun: "pool", Folder: "pools", Accepts: component.WaitsOn, Thresholds: rules.StallThresholds}
)

// Watchdog offers ticks to one dispatcher or pool, and measures for how long nothing comes out of it.
type Watchdog struct {
	stall.Base
	isPool bool
	submit func(ctx context.Context, tick func()) error
	work   waitgraph.Work
	crew   *evidence.Crew     // nil unless stacks are read
	shared *stall.SharedQueue // nil unless watched actors can run on it

	// The host's workers write these.
	latest       atomic.Uint64 // the highest number among the ticks that have run
	ran, reports component.Flag
	holders      atomic.Pointer[func() string]
	// The cell writes this, for other work.
	since atomic.Int64 // since when the oldest tick has waited, or Never

	// Under the cell's mutex.
	source       *stall.Source
	meter        *stall.Meter
	restart      stall.Restart
	rule         rules.Queue
	offeredAt    uint64        // the runtime's tick
	retryAt      time.Duration // or Never
	retries      int           // in this tick of the runtime
	submitting   int
	actorMovedAt int64
	session      context.Context
}

// NewDispatcher returns the watchdog of a dispatcher.
func NewDispatcher(base stall.Base, settings component.Settings, dispatcher stall.Dispatcher) *Watchdog {
	w := &Watchdog{Base: base, shared: base.Board.QueueOf(dispatcher), submit: func(_ context.Context, tick func()) error {
		dispatcher.Schedule(tick)
		return nil
	}}
	w.Waits = w.Waits.Or(component.WritePath)
	return w.init(settings, Dispatcher.Noun, stall.Metered{Kind: messages.StallDispatcher})
}

// NewPool returns the watchdog of a pool.
func NewPool(base stall.Base, settings component.Settings, submit func(context.Context, func()) error) *Watchdog {
	w := &Watchdog{Base: base, isPool: true, submit: submit}
	w.Waits = w.Waits.Or(component.EveryStore)
	return w.init(settings, Pool.Noun, stall.Metered{Kind: messages.StallDrivers, Jammed: w.jammed})
}

func (w *Watchdog) init(settings component.Settings, noun string, work stall.Metered) *Watchdog {
	cell, board := w.Cell, w.Board
	w.retryAt, w.restart = rules.Never, board.NewRestart(cell, settings.Options)
	w.since.Store(int64(rules.Never))
	w.work = waitgraph.Work{Title: "the " + noun + " " + strconv.Quote(settings.Name), Sort: waitgraph.Queue, Name: cell.Path()}
	if w.isPool {
		w.work.Pool = settings.Name
	}
	if w.Node.ReadsStacks() {
		w.crew = &evidence.Crew{}
		w.work.Find = w.crew.Find
	}
	w.source = board.NewSource(cell, settings.Options, w.Waits)
	board.WantCensuses()
	work.Name, work.Source = settings.Name, w.source
	work.Describe = func(age string) (string, *evidence.Suspects) {
		return fmt.Sprintf("%s has run nothing for %s%s", w.work.Title, age, w.aboutHolders()), w.source.Suspects()
	}
	w.meter = board.NewMeter(cell, settings.Options, work)
	w.Tune(0, settings.Options)
	return w
}

// Progress notes that a job has come out of the queue. It writes only once a tick, so that workers do not contend.
func (w *Watchdog) Progress() { w.reports.Set(true) }

// jammed reports whether the oldest tick has waited for more than two ticks.
func (w *Watchdog) jammed(now time.Duration) bool {
	return now-time.Duration(w.since.Load()) > 2*w.Node.Timeline().Tick
}

// Tune implements [component.Component].
func (w *Watchdog) Tune(now time.Duration, o rules.Options) {
	w.rule.StallTimeout, w.rule.Tick = o.StallTimeout, w.Node.Timeline().Tick
	w.restart.Tune(now, o)
	w.source.Tune(o)
	w.meter.Tune(now, o)
}

// Moved implements [component.Component].
func (*Watchdog) Moved() bool { return true }

// Advance implements [component.Component].
func (w *Watchdog) Advance(now rules.Stamp) {
	w.noteOutput(now.At)
	if current := w.Node.Session(); current != w.session {
		w.session = current
		if w.isPool { // the pool may have dropped the ticks whose context has ended
			w.rule.Forget()
		}
	}
	switch tick := w.Node.Timeline().Ticks; {
	case !w.Node.Life().Armed(): // the pool may not exist yet, or any more
		w.retryAt = rules.Never
	case tick != w.offeredAt:
		w.offeredAt, w.retries = tick, 0
		w.offer(now.At)
	case now.At >= w.retryAt:
		w.retries++
		w.offer(now.At)
	}
	w.since.Store(int64(w.rule.WaitingSince()))
	w.meter.Overloaded = w.rule.Overloaded(now.At)
	w.track(now.At)
}

// track also lists a queue that is long and moves, since other work may be waiting in it.
func (w *Watchdog) track(now time.Duration) {
	work, since := w.work, w.rule.StillSince()
	if w.meter.Overloaded && now-since < w.rule.StallTimeout/6 {
		work.Overloaded, since = true, min(since, now)
	}
	if now-since >= w.rule.Tick {
		work.Stores = w.Board.PathsFor(w.source.Waits()...)
	}
	stillSince := w.source.TrackOne(now, work, since)
	if stillSince > since {
		w.rule.GaveOut(now)
	}
	w.meter.Track(now)
}

func (w *Watchdog) noteOutput(now time.Duration) {
	ran := w.ran.Swap(false)
	if ran {
		w.rule.Ran(now, w.latest.Load())
		w.source.Finished = now
		w.Cell.Errors().Clear(tickOperation)
		w.restart.Succeeded()
		if w.shared != nil {
			w.shared.GaveOutAt.Store(int64(now))
			if w.rule.CaughtUp() {
				w.shared.CaughtUpAt.Store(int64(now))
			}
		}
	}
	reported := w.reports.Swap(false)
	if reported {
		w.rule.GaveOut(now)
		if w.shared != nil {
			w.shared.GaveOutAt.Store(int64(now))
		}
	}
	if w.shared != nil && w.shared.ActorMovedAt.Load() != w.actorMovedAt {
		w.actorMovedAt = w.shared.ActorMovedAt.Load()
		w.rule.GaveOut(now)
	}
}

func (w *Watchdog) offer(now time.Duration) {
	w.retryAt = rules.Never
	number := w.rule.Offer(now, w.submitting)
	if number == 0 {
		return
	}
	w.submitting++
	ctx, isRetry := context.WithValue(w.session, watchdogKey{}, w), w.retries > 0
	w.Cell.Go("the hand-over", func() {
		hostcall.Contain(func() error { return w.submit(ctx, func() { w.runTick(number) }) }, func(err error) {
			if ctx.Err() == nil && err != nil && !isRetry {
				w.Cell.StoreError(err, tickOperation, false)
				w.restart.Note(tickOperation, err)
			}
			w.Cell.Locked(func(ended rules.Stamp) { w.handedOver(ended.At, ended.At-now, number, err == nil) })
		})
	})
}

func (w *Watchdog) handedOver(now, waited time.Duration, number uint64, taken bool) {
	w.submitting--
	if taken {
		w.rule.Taken(now, waited)
		return
	}
	w.rule.Refused(now, number)
	// Uneven gaps keep the retries from falling in step with the host's own arrivals.
	gap := max(w.rule.Tick/retriesPerTick, minRetry)
	if w.retries < retriesPerTick {
		w.retryAt = now + gap/2 + time.Duration(rules.Weight(w.Cell.Path(), int(number))%uint64(gap))
		w.Cell.Wake()
	}
}

// runTick runs on one of the pool's workers.
func (w *Watchdog) runTick(number uint64) {
	w.crew.Enlist()
	for latest := w.latest.Load(); number > latest && !w.latest.CompareAndSwap(latest, number); {
		latest = w.latest.Load()
	}
	w.ran.Store(true) // after the number, which the cell reads second
}

// Judge implements [component.Component].
func (w *Watchdog) Judge(time.Duration) (messages.Verdict, time.Duration) { return rules.Up, w.retryAt }

// Details implements [component.Component].
func (*Watchdog) Details(time.Duration) messages.Details { return nil }
