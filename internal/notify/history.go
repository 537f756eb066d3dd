package notify

import (
	"slices"

	"github.com/nodehealth/nodehealth/messages"
)

const (
	changesKept = 1000
	// earlierKept is how many of those may be older changes of troubles that last, and earlierOfOne is how many of
	// them one component may have. The status page counts on the other 800 having no gaps.
	earlierKept  = 200
	earlierOfOne = 8
)

// history keeps the latest changes. It also keeps the older changes of each trouble that had not ended by then, so
// that a component which flaps cannot push the start of a lasting trouble out.
type history struct {
	earlier []messages.Change // oldest first
	recent  []messages.Change // oldest first, with no gaps
}

func (h *history) add(change messages.Change) {
	h.recent = append(h.recent, change)
	for len(h.earlier)+len(h.recent) > changesKept {
		h.retire(h.recent[0])
		h.recent = h.recent[1:]
	}
}

// retire takes the oldest of the recent changes. It keeps that change only if it leaves its component in trouble.
func (h *history) retire(change messages.Change) {
	sameComponent := func(other messages.Change) bool { return other.Path == change.Path }
	if !leavesInTrouble(change) {
		h.earlier = slices.DeleteFunc(h.earlier, sameComponent)
		return
	}
	h.earlier = append(h.earlier, change)
	kept := 0
	for i := range h.earlier {
		if h.earlier[i].Path == change.Path {
			kept++
		}
	}
	// The component makes its own room, so the troubles that have lasted longer keep their places.
	if kept > earlierOfOne || len(h.earlier) > earlierKept {
		oldest := slices.IndexFunc(h.earlier, sameComponent)
		h.earlier = slices.Delete(h.earlier, oldest, oldest+1)
	}
}

// leavesInTrouble is false for a parent, which only repeats its children. The root's trouble is to be out of service.
func leavesInTrouble(change messages.Change) bool {
	if change.Path == "" {
		return !change.Ready || !change.Live
	}
	return !change.Derived && change.Status != "" && change.Status != messages.Up
}
