package stall

import (
	"time"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

// Base is embedded in every kind of component. It holds the services that a component is given, and supplies the
// methods of [component.Component] that a kind may have no use for.
type Base struct {
	Cell  component.Cell
	Node  component.Node
	Board *Board
	// Waits are the stores that the host has named for the component. A constructor may put its kind's default here.
	Waits component.Waits
}

// Moved implements [component.Component] for a kind that has no counters to read at a tick.
func (*Base) Moved() bool { return false }

// Advance implements [component.Component] for a kind that has no work of its own.
func (*Base) Advance(rules.Stamp) {}

// IsSymptom implements [component.Component]. Any trouble is a symptom while a store that the host has named is away.
func (b *Base) IsSymptom(now time.Duration, _ messages.Verdict) bool {
	return b.Board.NamedAway(now, b.Waits)
}

// StoreAway reports whether any store that the component's work waits on is away, whether or not the host named it.
func (b *Base) StoreAway(now time.Duration) bool {
	return AnyAway(b.Board.StoresFor(now, b.Waits), now)
}
