package simulation

import (
	"context"
	"time"

	"github.com/nodehealth/nodehealth/internal/sim/fake"
)

// Store stands in for a database. Fail, Hang and Slow change later calls, and not the calls that are already waiting.
type Store struct {
	store *fake.Store
}

// NewStore returns a store that answers at once.
func (s *Simulation) NewStore() *Store { return &Store{store: s.world.NewStore()} }

// Call makes one round trip to the store. Use it as the store's probe, and in work that needs the store.
func (s *Store) Call(ctx context.Context) error { return s.store.Probe(ctx) }

// Fail makes calls fail at once.
func (s *Store) Fail() { s.store.Fail() }

// Hang makes calls wait until their context ends or the store heals.
func (s *Store) Hang() { s.store.Hang() }

// Slow makes calls succeed after a delay.
func (s *Store) Slow(latency time.Duration) { s.store.Slow(latency) }

// Heal makes calls succeed at once, including the calls that are waiting.
func (s *Store) Heal() { s.store.Heal() }
