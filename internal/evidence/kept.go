package evidence

import (
	"slices"

	"github.com/nodehealth/nodehealth/messages"
)

// maxAtOnce bounds the evidence that is kept for one trigger and kind of stall.
const maxAtOnce = 4

// Stuck identifies stuck work by its kind of stall. Work that has no stall is identified by its component.
type Stuck struct {
	Stall             messages.StallKind
	Component, Source string
}

func stuckIn(e messages.Evidence) Stuck { return Stuck{e.Stall, e.Component, e.Source} }

// Supersede returns a copy of the list with e in it. Older evidence with the same trigger and kind of stall is
// dropped if it is of the same work, or if its work has moved on. Other evidence stays, so a suspicion that comes and
// goes never pushes graver evidence out.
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
