package simulation

import (
	"context"

	"github.com/nodehealth/nodehealth/internal/sim/fake"
)

// Pool stands in for a pool of workers or a dispatcher. It is also a Proto.Actor dispatcher, which
// brings the host's own actors into the simulation.
type Pool struct {
	pool  *fake.Pool
	world *fake.World
}

// NewPool returns a pool with no limit on its workers.
func (s *Simulation) NewPool() *Pool { return &Pool{pool: s.world.NewPool(), world: s.world} }

// Submit takes work and never refuses it. It fits AddPool.
func (p *Pool) Submit(ctx context.Context, work func()) error { return p.pool.Submit(ctx, work) }

// Schedule takes work. With it a Pool fits AddDispatcher.
func (p *Pool) Schedule(work func()) { p.pool.Schedule(work) }

// Throughput completes Proto.Actor's Dispatcher.
func (p *Pool) Throughput() int {
	p.world.GuardFutures() // only a mailbox asks, so the pool runs actors
	return p.pool.Throughput()
}

// Wedge makes the pool start none of the work that it takes from now on.
func (p *Pool) Wedge() { p.pool.Wedge() }

// Heal starts the work that waited, and later work at once.
func (p *Pool) Heal() { p.pool.Heal() }
