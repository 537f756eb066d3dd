package evidence

import (
	"slices"

	"github.com/nodehealth/nodehealth/messages"
)

// maxAtOnce bounds the evidence that is kept for one trigger and kind of stall.
const maxAtOnce = 4

// Stuck names some work: by its stall or, if it has none, by its component.
type Stuck struct {
	Stall             messages.StallKind
	Component, Source string
}

func stuckIn(e messages.Evidence) Stuck { return Stuck{e.Stall, e.Component, e.Source} }

// Supersede returns a list with e in it. That replaces what its trigger and kind of stall have brought of the same
// work, or of work that has moved on. So a suspicion that comes and goes pushes nothing graver out.
func Supersede(list []messages.Evidence, e messages.Evidence) []messages.Evidence {
	list = slices.Clone(list)
	alike := func(old messages.Evidence) bool { return old.Trigger == e.Trigger && old.Stall == e.Stall }
	if i := slices.IndexFunc(list, func(old messages.Evidence) bool {
		return alike(old) && stuckIn(old) == stuckIn(e) && old.At.Equal(e.At)
	}); i >= 0 {
		list[i] = e // it has only ended, and keeps its place
		return list
	}
	others := 0
	for i, old := range slices.Backward(list) {
		if !alike(old) {
			continue
		}
		if stuckIn(old) == stuckIn(e) || !old.EndedAt.IsZero() || others == maxAtOnce-1 {
			list = slices.Delete(list, i, i+1)
		} else {
			others++
		}
	}
	return append(list, e)
}
