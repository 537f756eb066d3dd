// Package probe keeps the connection on which a store is probed.
//
// The connection is kept between probes, so that a server with no connections
// left to give is still seen to answer. But a kept connection may have died
// unnoticed, or lead to the one sick member of a sound cluster, and neither is
// an outage. So a probe fails only when fresh connections fail as well.
package probe

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/internal/errchain"
)

// patience is how long the kept connection is tried alone, before new ones are dialled too. It is well within the
// shortest probe timeout.
const patience = 300 * time.Millisecond

// Conn is a connection to the store. Ping must return soon after its context ends, and Close must not wait for the
// server. Ping and Close are never called at the same time.
type Conn interface {
	Ping(context.Context) error
	Close()
}

// Dial makes a Conn. The context bounds the dial, not the connection.
type Dial func(context.Context) (Conn, error)

// Routes returns one route for each address. Each member of a cluster needs a route of its own, because a client of
// all the members would wait on a frozen one.
func Routes(addresses []string, dial func(ctx context.Context, address string) (Conn, error)) (routes []Dial) {
	for _, address := range addresses {
		routes = append(routes, func(ctx context.Context) (Conn, error) { return dial(ctx, address) })
	}
	return routes
}

// Prober probes one store.
type Prober struct {
	routes func() []Dial
	open   context.Context
	stop   context.CancelFunc
	kept   atomic.Pointer[Conn] // nil while a probe is using the connection
}

// New returns a Prober that has no connection until its first probe. A probe passes if any one of the routes answers.
func New(routes func() []Dial) *Prober {
	open, stop := context.WithCancel(context.Background())
	return &Prober{routes: routes, open: open, stop: stop}
}

// Probe returns nil if the store answered.
func (p *Prober) Probe(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	var (
		attempts sync.WaitGroup
		mu       sync.Mutex
		answered bool
		failure  error
	)
	try := func(dial Dial) {
		err := p.attempt(ctx, dial, Ping)
		mu.Lock()
		defer mu.Unlock()
		if err == nil {
			answered = true
			cancel()
		} else if failure == nil || !errors.Is(err, context.Canceled) {
			failure = err // the latest, since a fresh connection explains more than a stale one
		}
	}

	kept := p.take()
	if kept != nil {
		tried := make(chan struct{})
		attempts.Go(func() {
			defer close(tried)
			try(reuse(kept))
		})
		select {
		case <-tried:
		case <-time.After(patience):
		}
	}
	if ctx.Err() == nil && p.open.Err() == nil {
		for _, dial := range p.routes() {
			attempts.Go(func() { try(dial) })
		}
	}
	attempts.Wait()

	if answered {
		return nil
	}
	return cmp.Or(failure, ctx.Err(), p.open.Err(), errors.New("no address to probe"))
}

// attempt dials, asks the question, and keeps the connection if there was no error. It contains a panic of the host's
// dialer, because it may run on a goroutine that the runtime does not guard.
func (p *Prober) attempt(ctx context.Context, dial Dial, question Question) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.open, cancel)()
	var conn Conn
	defer func() {
		if value := recover(); value != nil {
			err = errchain.FromPanic(value)
		}
		if conn == nil {
			return
		}
		kept := err == nil && p.kept.CompareAndSwap(nil, &conn)
		if !kept {
			conn.Close()
		} else if p.open.Err() != nil { // Close has been called meanwhile, and may have missed this connection
			p.closeKept()
		}
	}()
	conn, err = dial(ctx)
	if err != nil {
		return err
	}
	return question(ctx, conn)
}

func reuse(conn Conn) Dial { return func(context.Context) (Conn, error) { return conn, nil } }

// take returns the kept connection, or nil. The caller then owns it.
func (p *Prober) take() Conn {
	conn := p.kept.Swap(nil)
	if conn == nil {
		return nil
	}
	return *conn
}

func (p *Prober) closeKept() {
	conn := p.take()
	if conn != nil {
		conn.Close()
	}
}

// Close closes the kept connection, and cancels any probe in flight.
func (p *Prober) Close() {
	p.stop()
	p.closeKept()
}

// A Question uses a connection, and must return soon after its context ends. If it returns an error, the connection
// is closed.
type Question func(context.Context, Conn) error

// Ping is the [Question] of a probe.
func Ping(ctx context.Context, conn Conn) error { return conn.Ping(ctx) }

// Ask puts a question on the kept connection. If no connection is kept, Ask dials.
func (p *Prober) Ask(ctx context.Context, dial Dial, question Question) error {
	kept := p.take()
	if kept != nil {
		dial = reuse(kept)
	}
	return p.attempt(ctx, dial, question)
}

// AskAfresh puts a question on a new connection. If the question returns nil, the new connection is kept in place of
// the old one.
func (p *Prober) AskAfresh(ctx context.Context, dial Dial, question Question) error {
	return p.attempt(ctx, dial, func(ctx context.Context, conn Conn) error {
		err := question(ctx, conn)
		if err == nil {
			p.closeKept()
		}
		return err
	})
}
