package errlog

import (
	"cmp"
	"slices"

	"github.com/nodehealth/nodehealth/internal/errchain"
	"github.com/nodehealth/nodehealth/messages"
)

const (
	maxKinds  = 64 // of one log
	kindTimes = 16

	// MaxKindMessage is how many bytes of its text a kind of error keeps.
	MaxKindMessage = 256
)

// kind sums up the errors that say the same in one operation.
type kind struct {
	of      errchain.Kind
	shown   messages.ErrorKind // but for the fields that the episode decides
	family  *family
	episode *episode // of its newest error
	first   *entry   // held until it is read, even if a flood pushes it out of the log
	readers int
	dropped bool
}

// A family is the kinds of one type and operation whose texts have the same number of words. An error with a name in
// its text makes a new kind for each name. Such kinds crowd out only each other, because the largest family is the one
// that loses a kind.
type family struct{ kinds int }

// classify counts e under its kind, and makes that kind the most recently seen.
func (l *Log) classify(e *entry, of errchain.Kind) {
	var relatives *family
	for i, k := range slices.Backward(l.kinds) {
		if k.of.Wording.Words != of.Wording.Words || k.of.Type != of.Type || k.shown.Operation != e.Operation {
			continue
		}
		relatives = k.family
		if k.of == of {
			e.kind, l.kinds = k, slices.Delete(l.kinds, i, i+1)
			break
		}
	}
	if e.kind == nil {
		relatives = cmp.Or(relatives, &family{})
		relatives.kinds++
		e.kind = &kind{of: of, shown: messages.ErrorKind{Type: of.Type, Operation: e.Operation}, family: relatives, first: e}
	}
	if len(l.kinds) == maxKinds {
		l.dropKind()
	}
	k := e.kind
	l.kinds = append(l.kinds, k)
	k.shown.Count++
	k.episode, k.shown.NeedsOperator, k.shown.Dropped = e.episode, e.NeedsOperator, e.Dropped
	if len(k.shown.Times) == kindTimes {
		k.shown.Times = slices.Delete(k.shown.Times, 0, 1)
	}
	k.shown.Times = append(k.shown.Times, e.at)
}

// dropKind drops, of the largest families, the kind that was not seen for longest.
func (l *Log) dropKind() {
	at := 0
	for i, k := range l.kinds {
		if k.family.kinds > l.kinds[at].family.kinds {
			at = i
		}
	}
	k := l.kinds[at]
	l.kinds = slices.Delete(l.kinds, at, at+1)
	k.family.kinds--
	k.dropped = true
	l.set(&k.shown.Message, "")
	if first := k.first; first != nil {
		k.first = nil
		l.abandon(first)
	}
}
