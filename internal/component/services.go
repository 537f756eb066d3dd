package component

import (
	"context"
	"time"

	"github.com/nodehealth/nodehealth/internal/errlog"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/telemetry"
)

// Cell is the actor that runs one component, as that component sees it.
//
// The host's reports change the component's rule under the cell's mutex and then wake the actor, so that no
// flood of them can grow a mailbox. Only the actor judges. No cell ever takes another's mutex.
//
// It is a struct so that a closure given to Locked or Update stays on the caller's stack.
type Cell struct{ CellServices }

// Locked runs use under the cell's mutex.
func (c Cell) Locked(use func(now rules.Stamp)) {
	now := c.Lock()
	defer c.Unlock()
	use(now)
}

// Update is Locked, and then wakes the actor.
func (c Cell) Update(change func(now rules.Stamp)) {
	c.Locked(change)
	c.Wake()
}

// CellServices are what the runtime implements of a [Cell].
type CellServices interface {
	Node() Node
	Path() string
	Removed() bool
	// Published is the latest verdict that the actor gave, and when it must next be woken.
	Published() (verdict messages.Verdict, deadline time.Duration)

	// Lock reads the time under the mutex, so that a rule never sees it go back.
	Lock() (now rules.Stamp)
	Unlock()
	// Tell is Update on the actor's own turn, for a caller that holds another cell's mutex.
	Tell(change func(now rules.Stamp))
	Wake()

	// Go runs the host's code apart from the actors. role, such as "the probe", names it if it does not return.
	Go(role string, fn func())
	// Errors is the component's history. StoreError adds to it, under the status that the component has now.
	Errors() *errlog.Log
	StoreError(err error, operation string, initialConnection bool)

	// The caller of these holds the cell's mutex, or has not enrolled the cell yet.
	AddClock(Clock)
	RemoveClock(Clock)
	SetSampler(Sampler)
}

// Node is what every component may know of the runtime. No method of it takes a lock that a cell may hold.
type Node interface {
	ID() string
	Life() rules.Life
	// Session ends at Close. It is nil before the first Start.
	Session() context.Context
	// Simulated is true where real stacks, disks and metrics would make one seed give different runs.
	Simulated() bool
	// ReadsStacks is false in a simulation, and with the option noStacks.
	ReadsStacks() bool

	// Watched is the time by which every age and threshold is measured. Wall only labels events.
	Watched() time.Duration
	Wall() time.Time
	Monotonic() time.Duration
	// Timeline has the length of a tick, and counts the ticks and the pauses.
	Timeline() *rules.Timeline
	// ArmedAt is when the stall clocks last began to run.
	ArmedAt() time.Duration
	// Samples counts those that have been taken.
	Samples() uint64

	// Scrub is the door through which all text of the host's goes. It calls the host's redactor.
	Scrub(text string) string
	// Tracing reports whether spans are wanted. Span queues a record of about so many.
	Tracing() bool
	Span(spans int, record func(*telemetry.Recorder))
	// Panicked logs a panic in the runtime's own code.
	Panicked(path string, value any, stack []byte)
}
