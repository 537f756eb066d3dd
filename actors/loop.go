package actors

import (
	"fmt"
	"sync"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/hostcall"
	"github.com/nodehealth/nodehealth/internal/kinds/loop"
	"github.com/nodehealth/nodehealth/messages"
)

// maxLoops bounds the names of loops, since a loop is never removed.
const maxLoops = 1024

var errTooManyLoops = fmt.Errorf("the node already has loops of %d names", maxLoops)

// loops finds a loop's component again when the host runs the loop again.
type loops struct {
	mu     sync.Mutex // guards byName
	byName map[string]*loop.Loop
}

// Loop runs a loop that must last as long as the node, such as a consumer's. It calls run once, on the caller's
// goroutine, and returns its error. A panic or runtime.Goexit is a fatal error, as under [NodeHealth.Guard].
//
// If run returns before the node drains, even with nil, the component "loops/name" is DEGRADED at once. Liveness fails
// after StallTimeout, unless Loop is called with that name again or a store is failing. So reconnect inside run. If
// several loops run under one name, only the end of the last loop counts.
//
// The options are [WaitsOn] and [Override], and the options of the first call with a name stay in force. By default a
// loop waits on every store. If the name or an option is invalid, Loop returns an error and does not call run.
func (h *NodeHealth) Loop(name string, run func() error, options ...ComponentOption) (err error) {
	if run == nil {
		return refuse(loop.Kind, name, component.ErrNilFunction)
	}
	l, err := h.loopCalled(name, options)
	if err != nil {
		return err
	}
	l.Began()
	hostcall.Contain(func() error { err = run(); return nil }, func(panicked error) {
		if panicked != nil {
			err = panicked
			h.Fatal(messages.Origin{Part: "loop", Task: name}, panicked)
		}
		l.Ended(err)
	})
	return err
}

func (h *NodeHealth) loopCalled(name string, options []ComponentOption) (*loop.Loop, error) {
	w := h.wire(loop.Kind, name, options)
	if w.err != nil {
		return nil, w.err
	}
	h.loops.mu.Lock()
	defer h.loops.mu.Unlock()
	if known := h.loops.byName[name]; known != nil {
		return known, nil
	}
	w.refuseIf(len(h.loops.byName) == maxLoops, errTooManyLoops)
	added, err := enrol(w, loop.New)
	if err != nil {
		return nil, err
	}
	h.loops.byName[name] = added.inner
	return added.inner, nil
}
