// Package stall runs the clocks of work that has stopped: the probes and the looks at their checkpoints. The
// decisions are in package rules. Kinds of component meet here, through interfaces, and nowhere else.
package stall

import (
	"iter"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/seam"
	"github.com/nodehealth/nodehealth/messages"
)

// Components finds those of a runtime.
type Components interface {
	Components() iter.Seq[component.Component]
	Component(path string) component.Component
}

// Describe says what is stuck, given for how long in words, and which goroutines show it. It runs under the
// mutex of the work's cell.
type Describe func(age string) (subject string, suspects *evidence.Suspects)

// Witness is where evidence is asked for.
type Witness interface {
	// Lapsed is told of a lapse, once it has lasted.
	Lapsed(work evidence.Stuck, reason messages.Reason, age time.Duration, describe Describe)
	// Moved is told that such work has, or that any has been removed.
	Moved(work evidence.Stuck)
	// HandedOver is told that the oldest piece of a suspected stall has moved, and how the rest stands.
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
	// Witness is told of what else bears on the evidence.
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
	kinds   atomic.Uint64 // a bit for each that the node has ever had

	mu       sync.Mutex // guards the lists, whose items are never changed in place
	gauges   []*Gauge
	pools    []*Meter
	sources  []*Source
	awaiters []Awaiter
	stores   []Store
}

// Init is no constructor, since the parts in its Config refer to the board.
func (b *Board) Init(config Config) {
	b.config = config
	b.tracer.node, b.tracer.stacks = config.Node, config.Stacks
}

// Ticked is called by the runtime's ticker, and takes no cell's mutex.
func (b *Board) Ticked(now time.Duration) {
	b.measureCores(now)
	b.noteOutages(now)
	b.forgetGraph(now)
	b.TakeCensusIfDue()
}

// Tracer is told of the calls to stores.
func (b *Board) Tracer() *Tracer { return &b.tracer }

var kinds = messages.StallKinds()

// Bit stands for a kind of stall in a set of them.
func Bit(kind messages.StallKind) uint64 { return 1 << slices.Index(kinds, kind) }

// KindsInUse has the bit of each kind that the node has ever had.
func (b *Board) KindsInUse() uint64 { return b.kinds.Load() }

// Readings yields what each stall shows, unless that is nothing or from an earlier epoch.
func (b *Board) Readings(life rules.Life) iter.Seq[Reading] {
	return func(yield func(Reading) bool) {
		for _, gauge := range listed(b, &b.gauges) {
			if reading, current := gauge.Read(life); current && !yield(reading) {
				return
			}
		}
	}
}

// clockStart is the time of the clock of work that has been still since a time.
func (b *Board) clockStart(since time.Duration) time.Duration {
	return max(since, b.config.Node.ArmedAt())
}

func listed[T any](b *Board, list *[]T) []T {
	b.mu.Lock()
	defer b.mu.Unlock()
	return *list
}

func enlist[T any](b *Board, list *[]T, item T) {
	b.mu.Lock()
	defer b.mu.Unlock()
	*list = append(*list, item) // a reader of the shorter list does not see the new item
}

func delist[T comparable](b *Board, list *[]T, item T) {
	b.mu.Lock()
	defer b.mu.Unlock()
	*list = slices.DeleteFunc(slices.Clone(*list), func(other T) bool { return other == item })
}
