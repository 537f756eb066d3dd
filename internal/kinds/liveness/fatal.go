package liveness

import (
	"errors"

	"github.com/nodehealth/nodehealth/internal/errchain"
	"github.com/nodehealth/nodehealth/internal/errlog"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/text"
	"github.com/nodehealth/nodehealth/messages"
)

var errUnexplained = errors.New("a fatal error was reported with no cause")

// Fatal counts a fatal error. The first fatal error is kept and passed to the function first, before its text is
// stored. The caller sets the lifecycle's flag afterwards, so that whoever sees the flag also finds the error.
func (l *Liveness) Fatal(origin messages.Origin, err error, first func(*messages.Fatal)) {
	if err == nil {
		err = errUnexplained
	}
	label := func(s string) string { return text.Printable(text.Cut(l.Node.Scrub(s), 2*text.MaxName)) }
	origin.Part, origin.Task = label(origin.Part), label(origin.Task)
	if origin.Partition != nil {
		origin.Partition = new(*origin.Partition)
	}
	fatal := &messages.Fatal{Origin: origin, Error: errchain.Type(err), At: l.Node.Wall()}
	isFirst := l.fatal.CompareAndSwap(nil, fatal)
	if isFirst {
		first(fatal)
	}
	l.fatalErrors.Add(1)
	l.Cell.Errors().Add(err, errlog.Circumstances{State: string(messages.Down), Operation: "fatal", NeedsOperator: true})
}

// FirstFatal returns the first fatal error, or nil.
func (l *Liveness) FirstFatal() *messages.Fatal { return l.fatal.Load() }

// FatalIn returns the first fatal error if life already shows the failure, and nil otherwise.
func (l *Liveness) FatalIn(life rules.Life) *messages.Fatal {
	if !life.Has(rules.Failed) {
		return nil
	}
	return l.fatal.Load()
}
