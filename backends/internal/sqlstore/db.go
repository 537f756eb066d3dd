package sqlstore

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/backends/internal/pooled"
	"github.com/nodehealth/nodehealth/backends/internal/wiring"
)

// DBPool is the [Pool] of a sql.DB, which does not say by itself when it hands a connection out.
type DBPool struct {
	DB    *sql.DB
	watch *Watch

	dialing   atomic.Int32
	handedOut atomic.Uint32
	resetAt   atomic.Int64
	waits     int64 // the DB's count of waits when it last had room; database/sql does not say how many callers wait now
}

// NewDBPool returns a pool with no DB yet. The caller must set DB to one that dials through [DBPool.Connect].
func (w *Watch) NewDBPool() *DBPool { return &DBPool{watch: w} }

// Connect makes a connection for the DB, and records a failure to do so.
func (p *DBPool) Connect(ctx context.Context, connect func(context.Context) (driver.Conn, error)) (driver.Conn, error) {
	p.handedOut.Add(1)
	p.dialing.Add(1)
	defer p.dialing.Add(-1)
	began, doomed := now(), wiring.Over(ctx)
	conn, err := connect(ctx)
	if err == nil || doomed {
		return conn, err
	}
	failure := err
	if wiring.Over(ctx) { // unlike pgx's pool, this one dials on the caller's time
		outcome, timeout := p.watch.timedOut(ctx, p.watch.Store.Operation(AcquireOperation), now()-began, err)
		failure = outcome.Of(timeout)
	}
	p.watch.AcquireFailed(failure)
	return nil, err
}

// Reuse reports whether the DB may hand a connection out again. Call it each time that the DB is about to.
func (p *DBPool) Reuse(s *Session) bool {
	if s != nil {
		if s.dialedAt < time.Duration(p.resetAt.Load()) {
			return false
		}
		s.Taken()
	}
	p.handedOut.Add(1)
	return true
}

// Read implements [Pool].
func (p *DBPool) Read() (pooled.Reading, int, bool) {
	stats := p.DB.Stats() // InUse includes the dials in progress
	full := stats.MaxOpenConnections > 0 && stats.InUse >= stats.MaxOpenConnections
	if !full {
		p.waits = stats.WaitCount
	}
	return pooled.Reading{
		Full:      full,
		Dialing:   p.dialing.Load() > 0,
		HandedOut: p.handedOut.Load(),
		Waited:    stats.WaitDuration,
	}, stats.MaxOpenConnections, stats.WaitCount != p.waits
}

// Reset implements [Pool].
func (p *DBPool) Reset() { p.resetAt.Store(int64(now())) }
