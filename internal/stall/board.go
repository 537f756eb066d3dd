// Package stall runs the clocks of work that has stopped. At each checkpoint it probes the work's stores and builds
// the wait graph. Package rules decides what the results mean. Kinds of component meet only here, through interfaces.
package stall

import (
	"iter"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/seam"
	"github.com/nodehealth/nodehealth/messages"
)

// Components finds the components of a runtime.
type Components interface {
	Components() iter.Seq[component.Component]
	Component(path string) component.Component
}

// Describe says what work is stuck, and which goroutines to show for it. The age is in words, such as "3m".
// Describe runs under the mutex of the work's cell.
type Describe func(age string) (subject string, suspects *evidence.Suspects)

// Witness is where evidence is asked for.
type Witness interface {
	// Lapsed is called once a [Lapse] has lasted long enough to deserve evidence.
	Lapsed(work evidence.Stuck, reason messages.Reason, age time.Duration, describe Describe)
	// Moved is called when the work of a lapse moves again, and when any stuck work is removed.
	Moved(work evidence.Stuck)
	// HandedOver is called when the oldest piece of a suspected stall has moved, while other pieces are still stuck.
	HandedOver(before, now rules.StallReport, describe Describe)
}

// Config wires a board. Its functions run under some cell's mutex, and must not block.
type Config struct {
	Node       component.Node
	Components Components
	Options    func() *rules.Options // the runtime's
	Stacks     seam.Stacks
	Scheduler  seam.Scheduler
	// Capture runs fn apart from the actors, to read stacks.
	Capture func(fn func())
	// Entered is told when a stall has entered another phase.
	Entered func(before, now rules.StallReport, describe Describe)
	// Witness is told when evidence must be taken or has become outdated.
	Witness Witness
	// Changed is called after Entered, and when a stall has left the node.
	Changed func()
}

// Board is where the stalls of one runtime are read, and where they find the stores and each other.
type Board struct {
	config  Config
	tracer  Tracer
	lookout lookout
	census  censusTaker
	cores   cores
	queues  sharedQueues
	records records
	outages outages
	kinds   atomic.Uint64 // a bit for each kind of stall that the node has ever had

	gauges   roster[*Gauge]
	pools    roster[*Meter]
	sources  roster[*Source]
	awaiters roster[Awaiter]
	stores   roster[Store]
}

// Init sets up a zero Board. There is no constructor, because the parts in the Config need the board's address first.
func (b *Board) Init(config Config) {
	b.config = config
	b.tracer.node, b.tracer.stacks = config.Node, config.Stacks
}

// Ticked does the board's work for one tick. The runtime's ticker calls it, so it takes no cell's mutex.
func (b *Board) Ticked(now time.Duration) {
	b.measureCores(now)
	b.noteOutages(now)
	b.forgetGraph(now)
	b.TakeCensusIfDue()
}

// Tracer returns the tracer that stores report their calls to.
func (b *Board) Tracer() *Tracer { return &b.tracer }

var kinds = messages.StallKinds()

// Bit returns the bit that stands for a kind of stall in a set of kinds.
func Bit(kind messages.StallKind) uint64 { return 1 << slices.Index(kinds, kind) }

// KindsInUse returns the set of the kinds of stall that the node has ever had. See [Bit].
func (b *Board) KindsInUse() uint64 { return b.kinds.Load() }

// Readings yields the reading of each stall that has something to show in the node's current epoch.
func (b *Board) Readings(life rules.Life) iter.Seq[Reading] {
	return func(yield func(Reading) bool) {
		for _, gauge := range b.gauges.all() {
			if reading, current := gauge.Read(life); current && !yield(reading) {
				return
			}
		}
	}
}

// clockStart returns when the clock of still work begins. No clock runs before the node does.
func (b *Board) clockStart(since time.Duration) time.Duration {
	return max(since, b.config.Node.ArmedAt())
}
