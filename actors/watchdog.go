package actors

import (
	"context"
	"errors"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/kinds/watchdog"
)

// Watchdog gives a dispatcher or a pool a small task, a tick, and measures for how long nothing comes out
// of it. While a tick waits it offers another each thirtieth of StallTimeout, up to 128, so that a long
// queue that moves is not taken for one that is stuck.
type Watchdog struct {
	handle
	watchdog *watchdog.Watchdog
}

// AddDispatcher watches a dispatcher, such as Proto.Actor's, for the dispatcher stall. The options are
// [WaitsOn], [Override] and [OnRemove].
func (h *NodeHealth) AddDispatcher(name string, dispatcher interface{ Schedule(func()) }, options ...ComponentOption) (*Watchdog, error) {
	if dispatcher == nil {
		return nil, refuse(watchdog.Dispatcher, name, errors.New("it is nil"))
	}
	w, err := h.wire(watchdog.Dispatcher, name, options)
	if err != nil {
		return nil, err
	}
	added, dog, err := enrol(h, watchdog.Dispatcher, w, func(cell component.Cell) *watchdog.Watchdog {
		return watchdog.NewDispatcher(cell, &h.board, w.Settings, dispatcher)
	})
	return orNil(&Watchdog{added, dog}, err)
}

// AddPool watches a pool for blocking driver calls, for the drivers stall. submit must have one of the
// pool's workers call tick. It may wait for that, or until ctx ends, which is at Close. If it returns an
// error, the tick counts as unrun and is offered again. It may be called again before
// it has returned. Give a pool of one store's connections that store's name: commands may then be waiting in its
// queue. The options are [WaitsOn], [Override] and [OnRemove].
func (h *NodeHealth) AddPool(name string, submit func(ctx context.Context, tick func()) error, options ...ComponentOption) (*Watchdog, error) {
	if submit == nil {
		return nil, refuse(watchdog.Pool, name, component.ErrNilFunction)
	}
	w, err := h.wire(watchdog.Pool, name, options)
	if err != nil {
		return nil, err
	}
	added, dog, err := enrol(h, watchdog.Pool, w, func(cell component.Cell) *watchdog.Watchdog {
		return watchdog.NewPool(cell, &h.board, w.Settings, submit)
	})
	return orNil(&Watchdog{added, dog}, err)
}

// Progress reports that a job has come out of the pool. It is for one whose queue is so long, or so
// seldom has room, that ticks alone cannot show that it works. It costs an atomic load, as a rule.
func (w *Watchdog) Progress() { w.watchdog.Progress() }

// Remove stops watching. Ticks that are outstanding may still be run.
func (w *Watchdog) Remove() { w.remove() }
