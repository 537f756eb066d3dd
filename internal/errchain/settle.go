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
	if holdings(err, &visits) != hostvalue.HoldsMap {
		return err
	}
	return &settled{err, textNow(err)}
}

// holdings returns what the errors in err's tree hold. Past the bound on visits, it assumes the worst.
func holdings(err error, visits *int) hostvalue.Holdings {
	if err == nil || slices.Contains(preformatted, reflect.TypeOf(err)) {
		return 0
	}
	switch err.(type) { //nolint:errorlint // one link of the walk
	case *settled, *typed, *panicked: // their Error methods read nothing that may change
		return 0
	}
	*visits--
	if *visits < 0 {
		return hostvalue.MayWait
	}
	inner, joined := unwrap(err)
	held := hostvalue.HoldingsOf(err) | holdings(inner, visits)
	for _, branch := range joined {
		held |= holdings(branch, visits)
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

type settled struct {
	err  error
	text string
}

func (s *settled) Error() string { return s.text }
func (s *settled) Unwrap() error { return s.err }
