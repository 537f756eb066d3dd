package actors

import (
	"context"
	"errors"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/kinds/watchdog"
	"github.com/nodehealth/nodehealth/internal/stall"
)

// Watchdog watches a dispatcher or a pool. It gives the queue a small task, called a tick, and measures for how long
// nothing comes out of the queue. While a tick waits, the watchdog offers another one each thirtieth of StallTimeout,
// up to 128. A long queue that moves is therefore not taken for a stuck one.
type Watchdog struct{ handle[*watchdog.Watchdog] }

// AddDispatcher watches a dispatcher, such as Proto.Actor's. A dispatcher that runs nothing for StallTimeout is the
// stall "dispatcher". The options are [WaitsOn], [Override] and [OnRemove].
func (h *NodeHealth) AddDispatcher(name string, dispatcher interface{ Schedule(func()) }, options ...ComponentOption) (*Watchdog, error) {
	w := h.wire(watchdog.Dispatcher, name, options)
	w.refuseIf(dispatcher == nil, errors.New("it is nil"))
	return add[Watchdog](w, with(watchdog.NewDispatcher, stall.Dispatcher(dispatcher)))
}

// AddPool watches a pool for blocking driver calls. A pool that runs nothing for StallTimeout is the stall "drivers".
//
// The function submit must have one of the pool's workers call tick. It may block until that has happened or ctx has
// ended, which is at Close. If submit returns an error, the tick is offered again. Calls of submit may overlap.
//
// If the pool holds the connections of one store, give the pool that store's name. The runtime then knows that commands
// may be waiting in the pool's queue. The options are [WaitsOn], [Override] and [OnRemove].
func (h *NodeHealth) AddPool(name string, submit func(ctx context.Context, tick func()) error, options ...ComponentOption) (*Watchdog, error) {
	w := h.wire(watchdog.Pool, name, options)
	w.refuseIf(submit == nil, component.ErrNilFunction)
	return add[Watchdog](w, with(watchdog.NewPool, submit))
}

// Progress reports that a job has come out of the pool. Use it if the queue is so long, or so seldom has room, that
// ticks alone cannot show that the pool works. It usually costs one atomic load.
func (w *Watchdog) Progress() { w.inner.Progress() }

// Remove stops watching. Ticks that are outstanding may still be run.
func (w *Watchdog) Remove() { w.remove() }
