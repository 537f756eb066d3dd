package notify

import (
	"slices"
	"sync"

	"github.com/nodehealth/nodehealth/messages"
)

const movesKept = 200

// Moves keeps the latest moves of partitions. They are apart from the changes, so that a long rebalance pushes no
// outage out of the history.
type Moves struct {
	// Log is told of each. It must not block.
	Log func(messages.Move)

	mu   sync.Mutex // guards kept
	kept []messages.Move
}

// Add takes no lock but its own, so a cell may call it.
func (m *Moves) Add(move messages.Move) {
	m.mu.Lock()
	defer m.mu.Unlock()
	excess := max(len(m.kept)+1-movesKept, 0)
	m.kept = append(m.kept[excess:], move)
	m.Log(move)
}

// All returns a copy, oldest first.
func (m *Moves) All() []messages.Move {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.kept)
}
