package actors

import (
	"slices"
	"strings"

	"github.com/nodehealth/nodehealth/internal/runtime"
	"github.com/nodehealth/nodehealth/messages"
)

// Subscribe has tell called with every sample and every status change, in order and one at a time, until unsubscribe is
// called. A subscriber that falls 1,024 events behind loses the oldest events, and the next event says how many were
// lost. A subscriber that blocks or panics does not affect other subscribers.
func (h *NodeHealth) Subscribe(tell func(messages.Event)) (unsubscribe func()) {
	return h.events.Subscribe(tell)
}

// History returns up to 1,000 status changes, oldest first. They are the latest ones, except that the changes of a
// trouble are kept for as long as that trouble lasts.
func (h *NodeHealth) History() []messages.Change { return h.events.History() }

// Moves returns the last 200 changes in the partitions that the node owns, or in its groups' members, oldest first.
func (h *NodeHealth) Moves() []messages.Move { return h.moves.All() }

// Errors returns the error history of every component that has one, sorted by path.
func (h *NodeHealth) Errors() []messages.ErrorHistory {
	histories := []messages.ErrorHistory{}
	for _, cell := range h.runtime.Cells() {
		if stored, total := cell.Errors().Count(); stored > 0 || total > 0 || len(h.evidence.EarlierErrors(cell.Path())) > 0 {
			histories = append(histories, h.errorHistory(cell))
		}
	}
	slices.SortFunc(histories, func(a, b messages.ErrorHistory) int { return strings.Compare(a.Path, b.Path) })
	return histories
}

// ErrorsOf returns the error history of the component at a path, and whether there is such a component.
func (h *NodeHealth) ErrorsOf(path string) (history messages.ErrorHistory, exists bool) {
	cell := h.runtime.Cell(path)
	if cell == nil {
		return history, false
	}
	return h.errorHistory(cell), true
}

// errorHistory puts a supervisor's errors from earlier runs of the process before the errors of this run, as far as
// there is room.
func (h *NodeHealth) errorHistory(cell *runtime.Cell) messages.ErrorHistory {
	history := cell.Errors().History()
	if earlier := h.evidence.EarlierErrors(cell.Path()); len(earlier) > 0 {
		room := min(cell.Errors().Capacity()-len(history.Errors), len(earlier))
		history.Errors = append(slices.Clone(earlier[len(earlier)-room:]), history.Errors...)
	}
	return history
}
