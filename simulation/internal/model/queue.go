package model

import (
	"context"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/sim/fake"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// The names that the node's two queues have as work.
const (
	Dispatcher = "dispatcher"
	Drivers    = "drivers"
)

// queue is the dispatcher or the driver pool.
type queue struct {
	*fake.Pool
	*component
	*actors.Watchdog
	wedge *piece // stands for the workers, while they are stuck

	session     context.Context // that came with the latest tick
	outstanding int             // how many ticks of that session have not run
}

func addQueue(c *component) (_ part, err error) {
	h := c.host
	q := &queue{Pool: h.World.NewPool(), component: c}
	q.Workers, q.Limit, q.Sheds = c.Workers, c.Limit, c.Sheds
	if c.ReportsProgress {
		q.JobDone = func() { q.Progress() } // the watchdog does not exist yet
	}
	if c.Kind == scenario.Dispatchers {
		h.queues[Dispatcher] = q
		q.Watchdog, err = h.Health.AddDispatcher(c.Name, q, c.options...)
	} else {
		h.queues[Drivers] = q
		q.Watchdog, err = h.Health.AddPool(c.Name, q.submitTick, c.options...)
	}
	return q, err
}

// HasBacklog reports whether some job waits for a worker in the queue with this name: [Dispatcher] or [Drivers].
func (h *Host) HasBacklog(queue string) bool { return h.queues[queue].HasBacklog() }

func (q *queue) do(step scenario.Step) error {
	switch step.Do {
	case scenario.DispatcherWedge, scenario.DriversWedge:
		q.Wedge()
		if !q.wedge.blocked() {
			q.wedge = q.newPiece(q.path, q.Progress).started()
		}
		q.wedge.change(step.Wait)
	case scenario.DispatcherHeal, scenario.DriversHeal:
		q.wedge.release()
		q.Heal()
	case scenario.DispatcherLoad, scenario.DriversLoad:
		q.Load(step.Count, step.Rate, step.Takes)
	}
	return nil
}

// Schedule takes the runtime's ticks. Actors' mailboxes use the pool directly, so that their turns are not counted.
func (q *queue) Schedule(tick func()) { q.Pool.Schedule(q.counted(context.Background(), tick)) }

func (q *queue) submitTick(ctx context.Context, tick func()) error {
	err := q.Submit(ctx, q.counted(ctx, tick))
	if err != nil && ctx.Err() == nil {
		q.outstanding--
	}
	return err
}

// counted notices ticks that pile up. A tick whose context has ended does not count, since a pool is free to drop it.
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
