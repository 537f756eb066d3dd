package wiring

import "github.com/nodehealth/nodehealth/actors"

// Outcome is what an error says about the store. Each backend has a table of them for its server's errors.
type Outcome uint8

// The outcomes.
const (
	Failure  Outcome = iota // the server could not do the work
	Answer                  // it did the work and said no, or the caller lost a race
	Doubtful                // either of them may be at fault
	Ruined                  // the caller's input was refused before any work was tried
)

// Of returns what to record for an error with this outcome.
func (o Outcome) Of(err error) error {
	switch o {
	case Answer:
		return nil
	case Doubtful:
		return actors.Doubtful(err)
	case Ruined:
		return ErrMoot
	default:
		return err
	}
}

// End ends a call of the operation, whose error has this outcome.
func (o Outcome) End(operation *actors.Operation, call *actors.Call, err error) {
	if o != Ruined {
		call.End(o.Of(err))
		return
	}
	call.Discard() // End would take a slow one for a caller that gave up
	operation.Record(ErrMoot)
}

func (o Outcome) String() string { return [...]string{"failure", "answer", "doubtful", "ruined"}[o] }
