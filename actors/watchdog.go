package actors

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/hostcall"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

const (
	tickOperation = "tick"
	// A pool that sheds load has room only for moments, so a tick that it refuses is offered again so
	// many times within one of the runtime's, and no more often than minRetry.
	retriesPerTick = 20
	minRetry       = 5 * time.Millisecond
)

var (
	dispatcherSpecies = &species{noun: "dispatcher", parent: "dispatchers", accepts: []string{"WaitsOn"}, overrides: stallOverrides}
	poolSpecies       = &species{noun: "pool", parent: "pools", accepts: []string{"WaitsOn"}, overrides: stallOverrides}
)

// Watchdog gives a dispatcher or a pool a small task, a tick, and measures for how long nothing comes out
// of it. While a tick waits it offers another each thirtieth of StallTimeout, up to 128, so that a long
// queue that moves is not taken for one that is stuck.
type Watchdog struct {
	cell    cell
	stall   *stall
	submit  func(ctx context.Context, tick func()) error
	crew    *evidence.Crew // nil in a simulation
	shared  *sharedQueue   // nil unless watched actors can run on it
	latest  atomic.Uint64  // the highest number among the ticks that have run
	ran     atomic.Bool
	reports atomic.Bool
	since   atomic.Int64 // since when the oldest tick has waited, or Never

	// Under the cell's mutex.
	rule         rules.Queue
	offeredAt    uint64        // the runtime's tick
	retryAt      time.Duration // or Never
	retries      int           // in this tick of the runtime
	submitting   int
	actorMovedAt int64
	session      *session
}

// AddDispatcher watches a dispatcher, such as Proto.Actor's, for the dispatcher stall. The options are
// [WaitsOn], [Override] and [OnRemove].
func (h *NodeHealth) AddDispatcher(name string, dispatcher interface{ Schedule(func()) }, options ...ComponentOption) (*Watchdog, error) {
	if dispatcher == nil {
		return nil, dispatcherSpecies.refuse(name, errors.New("it is nil"))
	}
	submit := func(_ context.Context, tick func()) error {
		dispatcher.Schedule(tick)
		return nil
	}
	return h.addWatchdog(dispatcherSpecies, messages.StallDispatcher, writePath, name, submit, h.queues.of(dispatcher), options)
}

// AddPool watches a pool for blocking driver calls, for the drivers stall. submit must have one of the
// pool's workers call tick. It may wait for that, or until ctx ends, which is at Close. If it returns an
// error, the tick counts as unrun and is offered again. It may be called again before
// it has returned. The options are [WaitsOn], [Override] and [OnRemove].
func (h *NodeHealth) AddPool(name string, submit func(ctx context.Context, tick func()) error, options ...ComponentOption) (*Watchdog, error) {
	if submit == nil {
		return nil, poolSpecies.refuse(name, errNilFunction)
	}
	return h.addWatchdog(poolSpecies, messages.StallDrivers, everyStore, name, submit, nil, options)
}

func (h *NodeHealth) addWatchdog(s *species, kind messages.StallKind, waits waitList, name string, submit func(context.Context, func()) error, shared *sharedQueue, options []ComponentOption) (*Watchdog, error) {
	wired, err := h.wire(s, name, options)
	if err != nil {
		return nil, err
	}
	wired.waits = wired.waits.or(waits)
	w := &Watchdog{submit: submit, shared: shared, retryAt: rules.Never}
	w.rule = rules.Queue{StallTimeout: wired.options.StallTimeout, Tick: h.options.Tick()}
	if !h.simulated() {
		w.crew = evidence.NewCrew(h.token)
	}
	w.since.Store(int64(rules.Never))
	w.cell.init(h, s, name, wired, w)
	w.stall = newStall(&w.cell, kind, name, wired.options, rules.QueueWork)
	w.stall.moved = w.rule.GaveOut
	w.stall.goroutines = func(func(time.Duration) bool) evidence.Work {
		return evidence.Work{Crew: w.crew, Pieces: []evidence.Piece{{Name: w.cell.path}}}
	}
	if err := h.enrol(&w.cell, w.stall); err != nil {
		return nil, err
	}
	return w, nil
}

// Progress reports that a job has come out of the pool. It is for one whose queue is so long, or so
// seldom has room, that ticks alone cannot show that it works. It costs an atomic load, as a rule.
func (w *Watchdog) Progress() {
	if !w.reports.Load() {
		w.reports.Store(true)
	}
}

// Remove stops watching. Ticks that are outstanding may still be run.
func (w *Watchdog) Remove() { w.cell.remove(w.crew.Retire) }

// jammed reports whether this is a pool whose oldest tick has waited for more than two ticks.
func (w *Watchdog) jammed(now time.Duration) bool {
	return w.cell.species == poolSpecies && now-time.Duration(w.since.Load()) > 2*w.rule.Tick
}

func (*Watchdog) moved() bool { return true }

func (w *Watchdog) advance(now rules.Stamp) {
	h := w.cell.health
	w.noteOutput(now.At)
	if current := h.session.Load(); current != w.session {
		w.session = current
		if w.cell.species == poolSpecies { // it may have dropped the ticks whose context has ended
			w.rule.Forget()
		}
	}
	switch tick := h.ticks(); {
	case !h.life().armed(): // the pool may not exist yet, or any more
		w.retryAt = rules.Never
		w.crew.Retire()
	case tick != w.offeredAt:
		w.offeredAt, w.retries = tick, 0
		w.offer(now.At)
	case now.At >= w.retryAt:
		w.retries++
		w.offer(now.At)
	}
	w.since.Store(int64(w.rule.WaitingSince()))
	w.stall.overloaded = w.rule.Overloaded(now.At)
	w.stall.track(now.At, w.rule.StillSince())
}

func (w *Watchdog) noteOutput(now time.Duration) {
	if w.ran.Swap(false) {
		w.rule.Ran(now, w.latest.Load())
		w.cell.errors.Clear(tickOperation)
		w.cell.restart.Succeeded()
		if w.shared != nil {
			w.shared.gaveOutAt.Store(int64(now))
			if w.rule.CaughtUp() {
				w.shared.caughtUpAt.Store(int64(now))
			}
		}
	}
	if w.reports.Swap(false) {
		w.rule.GaveOut(now)
		if w.shared != nil {
			w.shared.gaveOutAt.Store(int64(now))
		}
	}
	if w.shared != nil && w.shared.actorMovedAt.Load() != w.actorMovedAt {
		w.actorMovedAt = w.shared.actorMovedAt.Load()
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
	ctx, isRetry := w.session.ctx, w.retries > 0
	w.cell.health.callbacks.Run(hostcall.Name{Role: "the hand-over", Path: w.cell.path}, func() {
		hostcall.Contain(func() error { return w.submit(ctx, func() { w.runTick(number) }) }, func(err error) {
			if ctx.Err() == nil && err != nil && !isRetry {
				w.cell.storeError(err, tickOperation, false)
				w.cell.noteOutcome(tickOperation, err)
			}
			w.cell.locked(func(ended rules.Stamp) { w.handedOver(ended.At, ended.At-now, number, err == nil) })
		})
	})
}

func (w *Watchdog) handedOver(now, waited time.Duration, number uint64, taken bool) {
	if w.submitting--; taken {
		w.rule.Taken(now, waited)
		return
	}
	w.rule.Refused(now, number)
	// Uneven gaps keep the retries from falling in step with the host's own arrivals.
	gap := max(w.rule.Tick/retriesPerTick, minRetry)
	if w.retries < retriesPerTick {
		w.retryAt = now + gap/2 + time.Duration(rules.Weight(w.cell.path, int(number))%uint64(gap))
		w.cell.wake()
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

func (w *Watchdog) judge(time.Duration) (messages.Verdict, time.Duration) { return up, w.retryAt }
func (*Watchdog) details(time.Duration) messages.Details                  { return nil }
