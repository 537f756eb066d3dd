package component

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/internal/errlog"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/telemetry"
)

// Cell is the actor that runs one component, as that component sees it.
//
// The host's reports change the component's rule under the cell's mutex, and then wake the actor. Wake-ups coalesce, so
// a flood of reports cannot grow a mailbox. Only the actor judges. No cell ever takes another cell's mutex.
//
// Cell is a struct and not an interface, so that a closure given to Locked or Update stays on the caller's stack.
type Cell struct{ CellServices }

// Locked runs use under the cell's mutex.
func (c Cell) Locked(use func(now rules.Stamp)) {
	now := c.Lock()
	defer c.Unlock()
	use(now)
}

// Update runs change under the cell's mutex, and then wakes the actor.
func (c Cell) Update(change func(now rules.Stamp)) {
	c.Locked(change)
	c.Wake()
}

// NoteOutcome stores an operation's error in the component's history. If err is nil, it marks the operation's earlier
// errors as ended.
func (c Cell) NoteOutcome(operation string, err error) {
	if err == nil {
		c.Errors().Clear(operation)
	} else {
		c.StoreError(err, operation, false)
	}
}

// StoreRetriedError is StoreError for an operation that is tried again and again, such as a probe. An error of
// another kind marks the operation's earlier errors as cleared.
func (c Cell) StoreRetriedError(err error, operation string, initialConnection bool) {
	verdict, _ := c.Published()
	c.Errors().Add(err, errlog.Circumstances{State: string(verdict.Status), Operation: operation, InitialConnection: initialConnection, Retried: true})
}

// CellServices are the methods of a [Cell] that the runtime implements.
type CellServices interface {
	Node() Node
	Path() string
	Removed() bool
	// Published returns the actor's latest verdict, and when the actor must next be woken.
	Published() (verdict messages.Verdict, deadline time.Duration)

	// Lock takes the cell's mutex, and then reads the time. In that order, a rule never sees time go back.
	Lock() (now rules.Stamp)
	Unlock()
	// Tell has the actor run change under the cell's mutex. It replaces Update for a caller that holds another cell's
	// mutex.
	Tell(change func(now rules.Stamp))
	Wake()

	// Go runs the host's code apart from the actors. If fn does not return, Close names it by its role, such as "the
	// probe".
	Go(role string, fn func())
	// Errors returns the component's error history. StoreError adds an error to it, with the component's current
	// status.
	Errors() *errlog.Log
	StoreError(err error, operation string, initialConnection bool)

	// The caller of the next three methods must hold the cell's mutex, unless the cell is not enrolled yet.
	AddClock(Clock)
	RemoveClock(Clock)
	SetSampler(Sampler)
}

// Node is what every component may know about the runtime. None of its methods takes a lock that a cell may hold.
type Node interface {
	ID() string
	Life() rules.Life
	// Session returns a context that ends at Close. It returns nil before the first Start.
	Session() context.Context
	// Simulated reports whether the node runs in a simulation. Real stacks, disks and metrics must not be read there,
	// or one seed would give different runs.
	Simulated() bool
	// ReadsStacks is false in a simulation, and with the option noStacks.
	ReadsStacks() bool

	// Watched returns the time by which every age and threshold is measured. Wall is only for timestamps.
	Watched() time.Duration
	Wall() time.Time
	Monotonic() time.Duration
	// Timeline has the length of a tick, and counts the ticks and the pauses.
	Timeline() *rules.Timeline
	// ArmedAt is when the stall clocks last began to run.
	ArmedAt() time.Duration
	// Samples returns how many samples have been taken.
	Samples() uint64

	// Scrub masks the credentials in a text. All text from the host must pass through it. It calls the host's redactor.
	Scrub(text string) string
	// Tracing reports whether spans are wanted. Span queues a function that records about that many spans.
	Tracing() bool
	Span(spans int, record func(*telemetry.Recorder))
	// Panicked logs a panic in the runtime's own code.
	Panicked(path string, value any, stack []byte)
}

// Flag passes a frequent report from the host's goroutines to a cell.
type Flag struct{ atomic.Bool }

// Set stores a value unless the flag has it already, so that goroutines which report the same thing do not contend.
func (f *Flag) Set(value bool) {
	if f.Load() != value {
		f.Store(value)
	}
}
