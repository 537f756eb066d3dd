// Package simulation tests a service's health wiring against hours of faults, in milliseconds.
//
// Make a [Simulation], and pass its clock to [actors.WithClock]. Wire the runtime as in production, but with a [Store]
// in place of each database and a [Pool] in place of each pool of workers. Then break the store or the pool, move time
// with [Simulation.Advance], and ask the runtime whether the node is ready and live.
//
// The runtime runs the same code as in production, one message at a time, in an order that the seed picks. One seed
// gives one run, at any GOMAXPROCS.
//
// The test's goroutine drives the simulation. Probes, readers and the functions given to [Simulation.Go] take turns,
// and run only while the test is inside a call such as Advance. So they must wait through the simulation, with
// [Simulation.Sleep], [Simulation.Await] or [Store.Call]. A wait on a real channel, lock or socket blocks the whole
// simulation. Test such code in a bubble of [testing/synctest] instead.
//
// A simulation reads no stacks, so the runtime cannot see where the service's own work waits.
//
// [actors.WithClock]: https://pkg.go.dev/github.com/nodehealth/nodehealth/actors#WithClock
package simulation

import (
	"context"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/nodehealth/nodehealth/internal/sim/fake"
)

// Simulation is a process on simulated time. Several simulations can run in parallel tests.
type Simulation struct {
	world *fake.World
}

// New returns a simulation at time zero. The caller must close it.
func New(seed uint64) *Simulation { return &Simulation{world: fake.NewWorld(seed)} }

// Close ends the simulation and all work that still waits. Close the simulation's runtimes first, as in production.
// Close returns an error if one of a runtime's own actors panicked, which is a bug in nodehealth.
func (s *Simulation) Close() error {
	s.world.Close()
	return s.world.Crash()
}

// Clock returns the simulated clock, for actors.WithClock and for the service's own code. The clock's Sleep,
// WithTimeout and WithDeadline are simulated in full. Its timers and tickers also follow simulated time, but a run
// that makes a timer or a ticker is slow and cannot be repeated. Prefer [Simulation.Every].
func (s *Simulation) Clock() clock.Clock { return s.world.Engine }

// Elapsed returns the simulated time since [New]. Pauses count, and [Simulation.StepClock] does not.
func (s *Simulation) Elapsed() time.Duration { return s.world.Monotonic() }

// Advance runs the simulation for a length of simulated time. Advance(0) runs what is due now.
func (s *Simulation) Advance(length time.Duration) { s.world.AdvanceTo(s.Elapsed() + length) }

// AdvanceUntil runs the simulation until reached returns true, for at most limit, and reports whether
// reached returned true. reached is called after every timer, and must not move the simulation.
func (s *Simulation) AdvanceUntil(limit time.Duration, reached func() bool) bool {
	return s.world.AdvanceUntil(s.Elapsed()+limit, reached)
}

// Pause stops the whole process for a length of time, as SIGSTOP does. A [Store]'s calls that are waiting
// time out at the end of the pause.
func (s *Simulation) Pause(length time.Duration) {
	s.world.Pause(length)
	s.world.FailProbes()
}

// StepClock moves the wall clock forward or back, as a correction by NTP does. No timer is affected.
func (s *Simulation) StepClock(by time.Duration) { s.world.StepClock(by) }

// Go starts work on a simulated goroutine. Use it in place of the go statement.
func (s *Simulation) Go(work func()) { s.world.Go(work) }

// Every starts work once a period, whether or not the previous work has ended, until stop is called.
func (s *Simulation) Every(period time.Duration, work func()) (stop func()) {
	return s.world.Every(period, func() { s.world.Go(work) })
}

// Sleep waits for a length of simulated time. If ctx ends first, Sleep returns the context's error.
func (s *Simulation) Sleep(ctx context.Context, length time.Duration) error {
	return s.world.Delay(ctx, length)
}

// Await waits until done is closed. If ctx ends first, Await returns the context's error. On the test's own
// goroutine, Await runs the simulation meanwhile, and gives up with an error after a simulated day.
func (s *Simulation) Await(ctx context.Context, done <-chan struct{}) error {
	return s.world.Await(ctx, done)
}
