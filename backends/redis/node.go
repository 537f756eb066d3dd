package redishealth

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
	"time"
	"weak"

	"github.com/redis/go-redis/v9"

	"github.com/nodehealth/nodehealth/backends/internal/pooled"
	"github.com/nodehealth/nodehealth/backends/internal/wiring"
)

// node is the pool of connections to one server. It is also that pool's limiter, although it limits nothing, because
// only a limiter is told of each attempt at a command.
type node struct {
	watch   *watch
	client  weak.Pointer[redis.Client] // a cluster drops its nodes without a word
	limiter redis.Limiter              // the host's, or nil
	places  int
	gauge   *pooled.Gauge

	attempts, blocking, dialing atomic.Int32 // under way
	dials                       atomic.Uint32
	turnedAway                  atomic.Bool               // a caller got no connection
	replied                     atomic.Bool               // since the gauge's last reading
	servedAt                    atomic.Pointer[time.Time] // the latest reading that found a connection handed out

	// Only for the gauge, which takes one reading at a time.
	handedOut, worked uint32
}

// refusal is the error of an attempt that the server failed.
type refusal struct {
	err   error
	until time.Time // by when a retry would have ended
}

func (n *node) Allow() error {
	if n.limiter != nil {
		if err := n.limiter.Allow(); err != nil {
			return err
		}
	}
	n.attempts.Add(1)
	return nil
}

func (n *node) ReportResult(err error) {
	n.attempts.Add(-1)
	switch {
	case err == nil || errors.Is(err, redis.Nil):
		if !n.replied.Load() {
			n.replied.Store(true)
		}
	case noRoom(err), neverSent(err):
		n.turnedAway.Store(true)
	default:
		n.noteRefusal(err)
	}
	if n.limiter != nil {
		n.limiter.ReportResult(err)
	}
}

func (n *node) noteRefusal(err error) {
	_, moved := redis.IsMovedError(err)
	_, asked := redis.IsAskError(err)
	if !moved && !asked && !callersDeadline(err) && judge(err) == wiring.Failure {
		n.watch.refusal.Store(&refusal{err, time.Now().Add(n.watch.retryWithin)})
	}
}

// callersDeadline reports whether a timeout may come from the caller's own deadline. The driver says so only for a
// read, so any write that times out counts.
func callersDeadline(err error) bool {
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op != "read" {
		return failed.Op == "write" && failed.Timeout()
	}
	return errors.Is(err, context.DeadlineExceeded)
}

// use is what a pool's places are taken by.
type use struct {
	stats          *redis.PoolStats
	places         int
	full           bool
	sent, blocking int // commands that have a connection, and those among them that block on purpose
}

func (n *node) use() use {
	client := n.client.Value()
	if client == nil {
		return use{stats: &redis.PoolStats{}}
	}
	u := use{stats: client.PoolStats(), places: n.places}
	// A failover closes the connections that were leaked, and leaves their places taken.
	u.full = int(u.stats.TotalConns-u.stats.IdleConns) >= u.places || u.stats.PendingRequests > 0 && u.stats.IdleConns == 0
	u.sent = int(n.attempts.Load()) - int(u.stats.PendingRequests)
	if pipelines := u.stats.PipelineStats; pipelines != nil { // they have a pool of their own
		u.sent -= int(pipelines.TotalConns - pipelines.IdleConns)
	}
	u.sent = max(u.sent, 0)
	u.blocking = min(int(n.blocking.Load()), u.sent)
	return u
}

// leaked reports whether the pool has stayed full for a tick, of connections that wait for nothing.
func (n *node) leaked() bool {
	r, u, served := n.gauge.Read(), n.use(), n.servedAt.Load()
	return r.Full && !r.Dialing && served != nil && time.Since(*served) >= n.watch.health.Options().Tick() && u.sent == u.blocking && 2*u.blocking <= u.places
}

func (n *node) read() pooled.Reading {
	u := n.use()
	handedOut := u.stats.Hits + n.dials.Load() // Misses would include the callers that MaxActiveConns turns away
	if handedOut != n.handedOut {
		n.handedOut = handedOut
		n.turnedAway.Store(false)
		n.servedAt.Store(new(time.Now()))
	}
	// A host may give each of its workers a connection for good. That is no leak while they are in use
	// and nobody else wants one. Otherwise most of them must be blocking: one consumer hides no leak.
	inUse := n.replied.Swap(false) || u.blocking > 0
	if inUse && !n.turnedAway.Load() && u.stats.PendingRequests == 0 {
		u.full = false
	} else if 2*u.blocking > u.places {
		n.worked++
	}
	return pooled.Reading{
		Full: u.full, Dialing: n.dialing.Load() > 0,
		HandedOut: handedOut, Waited: time.Duration(u.stats.WaitDurationNs), Worked: n.worked,
	}
}
