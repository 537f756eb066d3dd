package fake

import (
	"context"
	"errors"
	"time"
)

var (
	errRefused  = errors.New("connection refused")
	errTimedOut = errors.New("i/o timeout")
)

type behaviour int

const (
	answering behaviour = iota
	failing
	hanging
	leaking
	slow
)

// Store is a database as its probe sees it. A fault changes later probes only.
type Store struct {
	world     *World
	behaviour behaviour
	latency   time.Duration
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
func (s *Store) Fail() { s.behaviour = failing }

// Hang makes probes wait until their context ends or the store heals.
func (s *Store) Hang() { s.behaviour = hanging }

// Leak makes probes wait for ever.
func (s *Store) Leak() { s.behaviour = leaking }

// Slow makes probes succeed after a delay.
func (s *Store) Slow(latency time.Duration) { s.behaviour, s.latency = slow, latency }

// Heal makes probes succeed at once. That includes the probes that are waiting, unless they have leaked.
func (s *Store) Heal() {
	s.behaviour = answering
	s.world.answer(func(p *probe) bool { return p.store == s }, nil)
}

// Probe asks the store.
func (s *Store) Probe(ctx context.Context) error {
	switch s.behaviour {
	case answering:
		return nil
	case failing:
		return errRefused
	case leaking:
		return s.world.Await(context.Background(), nil)
	default:
		return s.wait(ctx)
	}
}

func (s *Store) wait(ctx context.Context) error {
	p := &probe{store: s, answered: make(chan struct{})}
	succeed := func() { s.world.answer(func(other *probe) bool { return other == p }, nil) }
	s.world.waiting = append(s.world.waiting, p)
	if s.behaviour == slow {
		defer s.world.Once(s.latency, succeed)()
	}
	if err := s.world.Await(ctx, p.answered); err != nil {
		succeed() // to nobody: it only leaves the list
		return err
	}
	return p.err
}
