// Package engine is the simulator's scheduler. It owns time, and runs actors, timers and blocking
// work one at a time, in an order that a seed picks.
//
// One goroutine, the driver, moves an engine. Work that may block runs on coroutines, which hand
// control back to the driver when they wait. Other goroutines may read the time, send messages and
// start work or timers, at the price of a run that cannot be repeated. They must not wait.
package engine

import (
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/benbjohnson/clock"
	"github.com/google/btree"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/seam"
)

// maxTurns bounds the work at one instant, so that an endless exchange of messages is a failure
// and not a hang.
const maxTurns = 50_000_000

// systems keeps actor systems between runs, since a new one costs as much as a simulated hour.
var systems = sync.Pool{New: func() any { return seam.NewSystem() }}

// Engine is a [seam.Scheduler] and a [clock.Clock] on simulated time.
type Engine struct {
	Host // sees no goroutine, unless it is replaced by a model

	system     *actor.ActorSystem
	elapsed    atomic.Int64
	wallOffset atomic.Int64
	mock       atomic.Pointer[clock.Mock] // nil until the host asks for a timer that has a channel
	running    atomic.Uint64              // the goroutine of the current coroutine, or zero
	switches   atomic.Uint64              // to a coroutine, so far
	guarded    sync.Once

	mu         sync.Mutex
	random     *rand.Rand
	ready      []turn
	timers     *btree.BTreeG[*timer]
	created    uint64 // timers so far
	mailboxes  []*mailbox
	folders    map[string]rules.Memory
	closed     bool
	guardTimer *time.Timer // nil unless futures are guarded

	// The driver's own, and the running coroutine's.
	busy    bool       // the driver is inside a timer or a turn
	current *coroutine // nil while the driver itself runs
	all     []*coroutine
	idle    []*coroutine
	polled  []*coroutine // parked on a channel
	patient []*coroutine // parked until nothing else can run
	crash   error
}

var (
	_ seam.Scheduler = (*Engine)(nil)
	_ seam.Stacks    = (*Engine)(nil)
	_ clock.Clock    = (*Engine)(nil)
)

// turn is one thing that can run now. Exactly one field is set.
type turn struct {
	mailbox *mailbox
	resume  *coroutine
	start   func()
}

// New returns an engine at time zero. The caller must close the engine, or its coroutines leak.
func New(seed uint64) *Engine {
	return &Engine{
		Host:    unmodelled{},
		system:  systems.Get().(*actor.ActorSystem),
		random:  rand.New(rand.NewPCG(seed, 0)),
		timers:  btree.NewG(32, (*timer).before),
		folders: map[string]rules.Memory{},
	}
}

// Settle runs all that can run without time moving. It fires no timer.
func (e *Engine) Settle() {
	e.enter()
	defer e.leave()
	e.settle()
}

func (e *Engine) enter() {
	if e.busy {
		panic("simulation: only the test's own goroutine can move a simulation, and an actor or a timer cannot wait")
	}
	e.busy = true
}

func (e *Engine) leave() { e.busy = false }

func (e *Engine) settle() {
	for range maxTurns {
		next, ok := e.pick()
		switch {
		case !ok:
			woke := e.wakeSignalled() || e.wakePatient()
			if !woke {
				return
			}
		case next.mailbox != nil:
			next.mailbox.deliver()
		case next.resume != nil:
			e.switchTo(next.resume)
		default:
			e.switchTo(e.coroutineFor(next.start))
		}
	}
	panic("simulation: work goes on without end while no time passes")
}

func (e *Engine) pick() (turn, bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	last := len(e.ready) - 1
	if last < 0 {
		return turn{}, false
	}
	chosen := 0
	if last > 0 {
		chosen = e.random.IntN(last + 1)
	}
	next := e.ready[chosen]
	e.ready[chosen], e.ready[last] = e.ready[last], turn{}
	e.ready = e.ready[:last]
	return next, true
}

func (e *Engine) enqueue(next turn) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.closed {
		e.ready = append(e.ready, next)
	}
}

// Close ends the run. It unwinds all parked work, whose deferred calls run, and disposes of the
// actors that took [Engine.ActorOptions]. No goroutine is left. A second Close does nothing.
func (e *Engine) Close() {
	e.mu.Lock()
	closed, mailboxes := e.closed, e.mailboxes
	e.closed, e.mailboxes, e.ready = true, nil, nil
	if e.guardTimer != nil {
		e.guardTimer.Stop()
	}
	e.timers.Clear(false)
	e.mu.Unlock()
	if closed {
		return
	}
	e.unwind()
	for _, m := range mailboxes {
		e.system.ProcessRegistry.Remove(m.self)
	}
	systems.Put(e.system)
}

// System implements [seam.Scheduler]. A later engine reuses the system. So whoever spawns an actor there without
// [Engine.ActorOptions] must remove the actor from the registry before Close.
func (e *Engine) System() *actor.ActorSystem { return e.system }

// Recall implements [seam.Folders]. To restart a node on another engine, pass the result to that engine's Remember.
func (e *Engine) Recall(folder string) rules.Memory {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.folders[folder]
}

// Remember implements [seam.Folders].
func (e *Engine) Remember(folder string, memory rules.Memory) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.folders[folder] = memory
}
