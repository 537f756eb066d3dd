// Package postgres opens PostgreSQL pools that the health runtime watches, for
// pgx and for database/sql.
//
// Each pool is a store, which is probed on a connection outside the pool. The stall "drivers" also watches the pool.
// When calls do not return, the server is asked what they wait for. So a pool that has leaked fails liveness. A pool
// that is full because of load, an outage or another client's lock does not.
//
// Calls are recorded under their SQL verb ("select", "insert" and so on),
// "batch" or "copy". A failure to make a connection is recorded under "acquire".
package postgres

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends"
	"github.com/nodehealth/nodehealth/backends/internal/connstring"
	"github.com/nodehealth/nodehealth/backends/internal/pooled"
	"github.com/nodehealth/nodehealth/backends/internal/sqlstore"
	"github.com/nodehealth/nodehealth/backends/internal/wiring"
)

// Pool is a pgx pool that the health runtime watches.
type Pool struct {
	*pgxpool.Pool
	// Store is the pool's store, for [actors.WaitsOn].
	Store *actors.Store

	watch *sqlstore.Watch
}

// Open opens a pool for a connection string of [pgxpool.ParseConfig]. It does not wait for the server.
func Open(h *actors.NodeHealth, name, connString string, opts ...backends.Option) (*Pool, error) {
	config, err := connstring.Parse(connString, pgxpool.ParseConfig)
	if err != nil {
		return nil, fmt.Errorf("postgres %q: %w", name, err)
	}
	return OpenConfig(h, name, config, opts...)
}

// OpenConfig is [Open] for a config that the host has adjusted. Its tracer and
// hooks are kept, and BeforeConnect runs for the probe's connection too.
func OpenConfig(h *actors.NodeHealth, name string, config *pgxpool.Config, opts ...backends.Option) (*Pool, error) {
	config = config.Copy()
	beforeConnect := config.BeforeConnect
	w, err := newWatch(h, name, config.ConnConfig, wiring.Apply(opts), func(ctx context.Context, own *pgx.ConnConfig) (*pgx.Conn, error) {
		if beforeConnect != nil {
			if err := beforeConnect(ctx, own); err != nil {
				return nil, err
			}
		}
		return pgx.ConnectConfig(ctx, own)
	})
	if err != nil {
		return nil, err
	}

	hooks := &poolTracer{tracer: tracer{w}}
	trace(config.ConnConfig, hooks)
	pool, err := pgxpool.NewWithConfig(context.Background(), config)
	if err != nil {
		w.Store.Remove()
		return nil, fmt.Errorf("postgres %q: %w", name, err)
	}
	if err := w.AddPool(&pgxPool{pool: pool, hooks: hooks}); err != nil {
		pool.Close()
		return nil, fmt.Errorf("postgres: %w", err)
	}
	return &Pool{Pool: pool, Store: w.Store, watch: w}, nil
}

// Close takes the pool out of the health report, and closes the pool and the probe's connection.
func (p *Pool) Close() {
	p.watch.Remove()
	p.Pool.Close()
}

// pgxPool implements [sqlstore.Pool].
type pgxPool struct {
	pool  *pgxpool.Pool
	hooks *poolTracer

	handedOut, gaveUp int64 // at the latest reading that found a connection handed out
}

func (p *pgxPool) Read() (pooled.Reading, int, bool) {
	stat := p.pool.Stat()
	if stat.AcquireCount() != p.handedOut {
		p.handedOut, p.gaveUp = stat.AcquireCount(), stat.CanceledAcquireCount()
	}
	_, dialTime := p.hooks.watch.Dials()
	return pooled.Reading{
		Full:      stat.AcquiredConns()+stat.ConstructingConns() >= stat.MaxConns(),
		Dialing:   stat.ConstructingConns() > 0,
		HandedOut: uint32(stat.AcquireCount()),
		Waited:    stat.EmptyAcquireWaitTime() - dialTime, // pgx counts a dial as a wait
	}, int(stat.MaxConns()), p.hooks.acquiring.Load() > 0 || stat.CanceledAcquireCount() != p.gaveUp
}

func (p *pgxPool) Reset() { p.pool.Reset() }
