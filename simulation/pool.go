package simulation

import (
	"context"

	"github.com/nodehealth/nodehealth/internal/sim/fake"
)

// Pool stands in for a pool of workers or a dispatcher. It is also a Proto.Actor dispatcher, which
// brings the service's own actors into the simulation.
type Pool struct {
	pool  *fake.Pool
	world *fake.World
}

// NewPool returns a pool with no limit on its workers.
func (s *Simulation) NewPool() *Pool { return &Pool{pool: s.world.NewPool(), world: s.world} }

// Submit queues work, and never refuses it. Pass Submit to NodeHealth.AddPool.
func (p *Pool) Submit(ctx context.Context, work func()) error { return p.pool.Submit(ctx, work) }

// Schedule queues work. It lets a Pool be passed to NodeHealth.AddDispatcher.
func (p *Pool) Schedule(work func()) { p.pool.Schedule(work) }

// Throughput implements Proto.Actor's Dispatcher. A test has no need to call it.
func (p *Pool) Throughput() int {
	p.world.GuardFutures() // only a mailbox calls Throughput, so this pool runs actors
	return p.pool.Throughput()
}

// Wedge makes the pool start none of the work that it takes from now on.
func (p *Pool) Wedge() { p.pool.Wedge() }

// Heal undoes [Pool.Wedge]. The pool starts the work that has waited, and starts later work at once.
func (p *Pool) Heal() { p.pool.Heal() }
