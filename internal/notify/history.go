package notify

import (
	"cmp"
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
	recent  []messages.Change           // oldest first, with no gaps
	earlier map[string][]numberedChange // by path
	count   int                         // of the changes in earlier
	retired uint64                      // the changes that have left recent
}

type numberedChange struct {
	messages.Change
	number uint64
}

func (h *history) add(change messages.Change) {
	h.recent = append(h.recent, change)
	for len(h.recent)+h.count > changesKept {
		h.retire(h.recent[0])
		h.recent = h.recent[1:]
	}
}

// retire takes the oldest of the recent changes. It keeps that change only if it leaves its component in trouble.
func (h *history) retire(change messages.Change) {
	h.retired++
	kept := h.earlier[change.Path]
	switch {
	case !leavesInTrouble(change):
		h.count -= len(kept)
		delete(h.earlier, change.Path)
		return
	case len(kept) < earlierOfOne && h.count < earlierKept:
		h.count++
	case len(kept) > 0:
		kept = slices.Delete(kept, 0, 1)
	default:
		return // the troubles that have lasted longer keep their places
	}
	if h.earlier == nil {
		h.earlier = map[string][]numberedChange{}
	}
	h.earlier[change.Path] = append(kept, numberedChange{change, h.retired})
}

// leavesInTrouble is false for a parent, which only repeats its children. The root's trouble is to be out of service.
func leavesInTrouble(change messages.Change) bool {
	if change.Path == "" {
		return !change.Ready || !change.Live
	}
	return !change.Derived && change.Status != "" && change.Status != messages.Up
}

// all returns a copy, oldest first.
func (h *history) all() []messages.Change {
	var earlier []numberedChange
	for _, kept := range h.earlier {
		earlier = append(earlier, kept...)
	}
	slices.SortFunc(earlier, func(a, b numberedChange) int { return cmp.Compare(a.number, b.number) })
	all := make([]messages.Change, 0, len(earlier)+len(h.recent))
	for _, kept := range earlier {
		all = append(all, kept.Change)
	}
	return append(all, h.recent...)
}
