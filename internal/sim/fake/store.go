package fake

import (
	"context"
	"errors"
	"math"
	"time"
)

var (
	errRefused  = errors.New("connection refused")
	errTimedOut = errors.New("i/o timeout")
)

// Store is a database as its probe sees it. A fault changes later probes only.
type Store struct {
	world  *World
	answer func(context.Context) error // nil while the store is healthy
}

// probe is one that waits for its store.
type probe struct {
	store    *Store
	answered chan struct{}
	err      error
}

// NewStore returns a store that answers at once.
func (w *World) NewStore() *Store { return &Store{world: w} }

// Fail makes probes fail at once.
func (s *Store) Fail() { s.answer = func(context.Context) error { return errRefused } }

// Hang makes probes wait until their context ends or the store heals.
func (s *Store) Hang() { s.answer = func(ctx context.Context) error { return s.wait(ctx, forever) } }

// Leak makes probes wait for ever.
func (s *Store) Leak() {
	s.answer = func(context.Context) error { return s.world.Await(context.Background(), nil) }
}

// Slow makes probes succeed after a delay.
func (s *Store) Slow(latency time.Duration) {
	s.answer = func(ctx context.Context) error { return s.wait(ctx, latency) }
}

// Heal makes probes succeed at once. That includes the probes that are waiting, unless they have leaked.
func (s *Store) Heal() {
	s.answer = nil
	s.world.answer(func(p *probe) bool { return p.store == s }, nil)
}

// Probe asks the store.
func (s *Store) Probe(ctx context.Context) error {
	if s.answer == nil {
		return nil
	}
	return s.answer(ctx)
}

// forever is the latency of a store that hangs.
const forever = math.MaxInt64

func (s *Store) wait(ctx context.Context, latency time.Duration) error {
	p := &probe{store: s, answered: make(chan struct{})}
	succeed := func() { s.world.answer(func(other *probe) bool { return other == p }, nil) }
	s.world.waiting = append(s.world.waiting, p)
	defer s.world.Once(latency, succeed)()
	if err := s.world.Await(ctx, p.answered); err != nil {
		succeed() // to nobody: it only leaves the list
		return err
	}
	return p.err
}
