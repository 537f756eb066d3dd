package model

import (
	"context"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/sim/fake"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// queue is the dispatcher or the driver pool.
type queue struct {
	*fake.Pool
	host   *Host
	work   WorkName
	path   string
	handle *actors.Watchdog
	wedge  *piece // its workers, while they are stuck

	session     context.Context // of the latest tick
	outstanding int             // ticks of that session
}

func (h *Host) newQueue(work WorkName, path string, spec scenario.Queue) *queue {
	q := &queue{Pool: h.World.NewPool(), host: h, work: work, path: path}
	q.Workers, q.Limit, q.Sheds = spec.Workers, spec.Limit, spec.Sheds
	if spec.ReportsProgress {
		q.JobDone = func() { q.handle.Progress() }
	}
	return q
}

func (h *Host) addQueues() error {
	h.dispatcher = h.newQueue(Dispatcher, "dispatchers/main", h.node.Dispatcher)
	h.drivers = h.newQueue(Drivers, "pools/drivers", h.node.Drivers)
	options, err := h.wiring(h.node.Dispatcher.Wiring)
	if err != nil {
		return err
	}
	h.dispatcher.handle, err = h.Health.AddDispatcher("main", h.dispatcher, options...)
	if err != nil {
		return err
	}
	options, err = h.wiring(h.node.Drivers.Wiring)
	if err != nil {
		return err
	}
	h.drivers.handle, err = h.Health.AddPool("drivers", h.drivers.submitTick, options...)
	return err
}

// HasBacklog reports whether some job waits for a worker in one of the node's queues.
func (h *Host) HasBacklog(work WorkName) bool {
	if work == Dispatcher {
		return h.dispatcher.HasBacklog()
	}
	return h.drivers.HasBacklog()
}

func (q *queue) do(step scenario.Step) error {
	switch step.Do {
	case scenario.DispatcherWedge, scenario.DriversWedge:
		q.Wedge()
		if q.wedge == nil {
			q.wedge = q.host.newPiece(q.path, q.work, q.handle.Progress).started()
		}
		q.wedge.change(step.Wait)
	case scenario.DispatcherHeal, scenario.DriversHeal:
		q.wedge.release()
		q.wedge = nil
		q.Heal()
	case scenario.DispatcherLoad, scenario.DriversLoad:
		q.Load(step.Count, step.Rate, step.Takes)
	default:
		return unknownAction(step)
	}
	return nil
}

// Schedule takes the runtime's ticks. Mailboxes go round it.
func (q *queue) Schedule(tick func()) { q.Pool.Schedule(q.counted(context.Background(), tick)) }

func (q *queue) submitTick(ctx context.Context, tick func()) error {
	err := q.Submit(ctx, q.counted(ctx, tick))
	if err != nil && ctx.Err() == nil {
		q.outstanding--
	}
	return err
}

// counted notices ticks that pile up. One whose context has ended does not count, since a pool is free to drop it.
func (q *queue) counted(ctx context.Context, tick func()) func() {
	if ctx != q.session {
		q.session, q.outstanding = ctx, 0
	}
	q.outstanding++
	if q.outstanding > maxTicksOut {
		q.host.suffer(8, "a pool has %d ticks that it has not run", q.outstanding)
	}
	return func() {
		if ctx == q.session {
			q.outstanding--
		}
		tick()
	}
}
