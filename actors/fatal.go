package actors

import (
	"errors"

	"github.com/nodehealth/nodehealth/internal/errchain"
	"github.com/nodehealth/nodehealth/internal/errlog"
	"github.com/nodehealth/nodehealth/internal/hostcall"
	"github.com/nodehealth/nodehealth/internal/text"
	"github.com/nodehealth/nodehealth/messages"
)

var errUnexplained = errors.New("a fatal error was reported with no cause")

// Fatal declares an error after which only a restart will help. Once it has returned the node is neither
// ready nor live, for good. The first one is shown, and the rest are counted.
func (h *NodeHealth) Fatal(origin messages.Origin, err error) {
	if err == nil {
		err = errUnexplained
	}
	label := func(s string) string { return text.Printable(text.Cut(h.shelf.Scrub(s), 2*text.MaxName)) }
	origin.Part, origin.Task = label(origin.Part), label(origin.Task)
	if origin.Partition != nil {
		origin.Partition = new(*origin.Partition)
	}
	if f := (&messages.Fatal{Origin: origin, Error: errchain.Type(err), At: h.wall()}); h.liveness.fatal.CompareAndSwap(nil, f) {
		h.inquest.firstFatal(f)
	}
	h.liveness.fatalErrors.Add(1)
	h.liveness.cell.errors.Add(err, errlog.Context{State: string(messages.Down), Operation: "fatal", NeedsOperator: true})
	h.lifecycle.Or(uint64(fatal)) // with no mutex, which a Close that hangs would hold
	h.announceLife()
}

// Guard runs one of the node's own loops, on the caller's goroutine. If the loop panics or calls
// runtime.Goexit, that is a fatal error. The panic goes no further, so that the node lives to explain itself.
func (h *NodeHealth) Guard(origin messages.Origin, loop func()) {
	hostcall.Contain(func() error { loop(); return nil }, func(err error) {
		if err != nil {
			h.Fatal(origin, err)
		}
	})
}
