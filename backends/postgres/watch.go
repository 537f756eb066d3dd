package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends/internal/probe"
)

// watchPool has a pool's tick run as soon as the pool has a place for it.
//
// Whether a connection can then be made is not the tick's business: a restart
// cures a leak, and not a refused password or a dial that hangs. So the tick
// queues only at a full pool, in an acquire with no deadline, and runs when
// that returns, with whatever result, or when the pool is full no longer.
func watchPool(h *actors.NodeHealth, name string, full func() bool, acquire func(context.Context)) (*actors.Watchdog, error) {
	return h.AddPool(name, func(ctx context.Context, tick func()) error {
		if full() {
			awaitPlace(ctx, h.Options().Tick(), full, acquire)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		tick()
		return nil
	})
}

func awaitPlace(ctx context.Context, interval time.Duration, full func() bool, acquire func(context.Context)) {
	ctx, cancel := context.WithCancel(unrecorded(ctx))
	defer cancel()
	go func() {
		defer cancel()
		for full() {
			select {
			case <-ctx.Done():
				return
			case <-time.After(interval):
			}
		}
	}()
	acquire(ctx)
}

func route(connect func(context.Context) (*pgx.Conn, error)) func() []probe.Dial {
	dial := func(ctx context.Context) (probe.Conn, error) {
		conn, err := connect(ctx)
		if err != nil {
			return nil, err
		}
		return probeConn{conn}, nil
	}
	return func() []probe.Dial { return []probe.Dial{dial} }
}

type probeConn struct{ *pgx.Conn }

func (c probeConn) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = c.Conn.Close(ctx) // it only sends a goodbye
	// After a cancelled ping, pgx would hold the socket until a frozen server replied.
	_ = c.PgConn().Conn().Close()
}
