package store

import (
	"context"
	"errors"
)

// link is the life of one connection to NATS. Its context ends when the connection is lost.
type link struct {
	alive context.Context
	lose  context.CancelFunc
}

func newLink() *link {
	alive, lose := context.WithCancel(context.Background())
	return &link{alive: alive, lose: lose}
}

// Disconnected ends the calls under way, whose answers are lost. The driver would let those calls wait out their
// timeouts. Once NATS is back, the health runtime would see work that does not move although its store answers.
func (s *Store) Disconnected() { s.link.Swap(newLink()).lose() }

// direct makes one call to NATS on the caller's goroutine.
func direct[Result any](ctx context.Context, s *Store, call func(context.Context, *handles) (Result, error)) (result Result, err error) {
	opened, link := s.opened.Load(), s.link.Load()
	if opened == nil {
		return result, errNotOpen
	}
	ctx, cancel := context.WithTimeout(ctx, CallTimeout)
	defer cancel()
	defer context.AfterFunc(link.alive, cancel)()
	result, err = call(ctx, opened)
	if err != nil && link.alive.Err() != nil {
		err = errLinkLost
	}
	return result, err
}

// pooled makes one call to NATS on a worker of the pool.
func pooled[Result any](ctx context.Context, s *Store, call func(context.Context, *handles) (Result, error)) (result Result, err error) {
	err = s.pool.Do(ctx, func() (err error) {
		result, err = direct(ctx, s, call)
		return err
	})
	return result, err
}

// ignoring returns err, unless err is the harmless error.
func ignoring(harmless, err error) error {
	if errors.Is(err, harmless) {
		return nil
	}
	return err
}
