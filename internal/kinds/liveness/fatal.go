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

// Fatal counts a fatal error. If it is the first, it is latched and given to first, before its text is stored.
// The caller then sets the lifecycle's flag, so that whoever sees that finds the error too.
func (l *Liveness) Fatal(origin messages.Origin, err error, first func(*messages.Fatal)) {
	if err == nil {
		err = errUnexplained
	}
	label := func(s string) string { return text.Printable(text.Cut(l.node.Scrub(s), 2*text.MaxName)) }
	origin.Part, origin.Task = label(origin.Part), label(origin.Task)
	if origin.Partition != nil {
		origin.Partition = new(*origin.Partition)
	}
	if f := (&messages.Fatal{Origin: origin, Error: errchain.Type(err), At: l.node.Wall()}); l.fatal.CompareAndSwap(nil, f) {
		first(f)
	}
	l.fatalErrors.Add(1)
	l.cell.Errors().Add(err, errlog.Context{State: string(messages.Down), Operation: "fatal", NeedsOperator: true})
}

// FirstFatal is the latched error, or nil.
func (l *Liveness) FirstFatal() *messages.Fatal { return l.fatal.Load() }

// FatalIn is that error if the lifecycle shows it yet, or nil.
func (l *Liveness) FatalIn(life rules.Life) *messages.Fatal {
	if !life.Has(rules.Failed) {
		return nil
	}
	return l.fatal.Load()
}
