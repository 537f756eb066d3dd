package errchain

import (
	"reflect"
	"slices"

	"github.com/nodehealth/nodehealth/internal/hostvalue"
)

// Settled returns an error whose text can safely be read later. A host may go on adding to a map in an error that it
// has reported, and reading the map meanwhile would end the process. So the text of an error that holds a map is read
// now, unless something in its chain could make the caller wait. Any other error is returned unchanged.
func Settled(err error) error {
	visits := maxVisits
	if holdings(err, readableLater, &visits)&^hostvalue.HoldsAny != hostvalue.HoldsMap {
		return err
	}
	text := textNow(err)
	return &reworded{err, func() string { return text }}
}

// readableLater are the types whose Error methods read nothing that may change.
var readableLater = append(slices.Clip(preformatted), reflect.TypeFor[*reworded](), reflect.TypeFor[*typed](), reflect.TypeFor[*panicked]())

// holdings returns what the errors in err's tree hold. It does not look into an error of a skipped type. Past the bound
// on visits, it assumes the worst.
func holdings(err error, skipped []reflect.Type, visits *int) hostvalue.Holdings {
	if err == nil || slices.Contains(skipped, reflect.TypeOf(err)) {
		return 0
	}
	*visits--
	if *visits < 0 {
		return hostvalue.MayWait | hostvalue.HoldsAny
	}
	inner, joined := unwrap(err)
	held := hostvalue.HoldingsOf(err) | holdings(inner, skipped, visits)
	for _, branch := range joined {
		held |= holdings(branch, skipped, visits)
	}
	return held
}

func textNow(err error) (text string) {
	defer func() {
		if recover() != nil {
			text = NotePanicked
		}
	}()
	return err.Error()
}

// reworded wraps an error, and has a text of its own that may be read at any time.
type reworded struct {
	err  error
	text func() string
}

func (r *reworded) Error() string { return r.text() }
func (r *reworded) Unwrap() error { return r.err }
