// Package probe keeps the connection on which a store is probed.
//
// The connection is kept between probes, so that a server with no connections
// left to give is still seen to answer. But a kept connection may have died
// unnoticed, or lead to the one sick member of a sound cluster, and neither is
// an outage. So a probe fails only when fresh connections fail as well.
package probe

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/nodehealth/nodehealth/internal/errchain"
)

// patience is how long the kept connection has to itself, well within the shortest probe timeout.
const patience = 300 * time.Millisecond

// Conn is a connection. Ping must return soon after its context ends, and
// Close must not wait for the server. They are never called at the same time.
type Conn interface {
	Ping(context.Context) error
	Close()
}

// Dial makes a Conn. The context bounds the dial, not the connection.
type Dial func(context.Context) (Conn, error)

// Prober probes one store.
type Prober struct {
	routes func() []Dial
	open   context.Context
	stop   context.CancelFunc

	mu   sync.Mutex
	kept Conn // nil while a probe has it
}

// New returns a Prober that holds nothing until its first probe. Any one of the routes is enough.
func New(routes func() []Dial) *Prober {
	open, stop := context.WithCancel(context.Background())
	return &Prober{routes: routes, open: open, stop: stop}
}

// Probe returns nil if the store answered.
func (p *Prober) Probe(ctx context.Context) error {
	if err := p.open.Err(); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.open, cancel)()

	var (
		attempts sync.WaitGroup
		mu       sync.Mutex
		answered bool
		failure  error
	)
	try := func(dial Dial) {
		err := p.attempt(ctx, dial, func(ctx context.Context, conn Conn) error { return conn.Ping(ctx) })
		mu.Lock()
		defer mu.Unlock()
		if err == nil {
			answered = true
			cancel()
		} else if failure == nil || !errors.Is(err, context.Canceled) {
			failure = err // the latest, since a fresh connection explains more than a stale one
		}
	}

	if kept := p.take(); kept != nil {
		tried := make(chan struct{})
		attempts.Go(func() {
			defer close(tried)
			try(func(context.Context) (Conn, error) { return kept, nil })
		})
		select {
		case <-tried:
		case <-time.After(patience):
		}
	}
	if ctx.Err() == nil {
		for _, dial := range p.routes() {
			attempts.Go(func() { try(dial) })
		}
	}
	attempts.Wait()

	switch {
	case answered:
		return nil
	case failure != nil:
		return failure
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return errors.New("no address to probe")
}

// attempt runs off the runtime's goroutine, so it must contain the panics of the host's dialer itself.
func (p *Prober) attempt(ctx context.Context, dial Dial, use Question) (err error) {
	var conn Conn
	defer func() {
		if value := recover(); value != nil {
			err = errchain.FromPanic(value)
		}
		if conn != nil && (err != nil || !p.keep(conn)) {
			conn.Close()
		}
	}()
	conn, err = dial(ctx)
	if err != nil {
		return err
	}
	return use(ctx, conn)
}

func (p *Prober) keep(conn Conn) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.kept != nil || p.open.Err() != nil {
		return false
	}
	p.kept = conn
	return true
}

func (p *Prober) take() Conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	conn := p.kept
	p.kept = nil
	return conn
}

// Close closes the kept connection, and cancels any probe in flight.
func (p *Prober) Close() {
	p.stop()
	if conn := p.take(); conn != nil {
		conn.Close()
	}
}
