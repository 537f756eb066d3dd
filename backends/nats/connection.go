package natshealth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/nodehealth/nodehealth/actors"
)

// connection watches the host's connection, which can be broken while the probe's connection works.
type connection struct {
	conn     *nats.Conn
	patience time.Duration // for a pong

	usedClosed atomic.Bool // a call has found it closed
	unanswered atomic.Bool // a call got no reply, since the latest audit
	pinging    atomic.Bool

	mu sync.Mutex
	// unacked has the asynchronous publishes that wait for their acknowledgements, oldest first, since a host may send
	// one message again. The driver bounds how many wait. The map is nil if such publishes are not recorded.
	unacked map[*nats.Msg][]actors.Call
}

// note notes what a call's error says about the connection.
func (c *connection) note(err error) {
	switch {
	case c == nil, err == nil: // the host may have made its JetStream by hand
	case errors.Is(err, nats.ErrConnectionClosed):
		c.usedClosed.Store(true)
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled),
		errors.Is(err, nats.ErrTimeout), errors.Is(err, jetstream.ErrAsyncPublishTimeout), errors.Is(err, jetstream.ErrTooManyStalledMsgs):
		c.unanswered.Store(true)
	}
}

// audit runs after the server has answered a probe. Only then would a restart help a connection that is closed. If
// the connection has used up its reconnects in an outage, a new process could not connect until the outage ends.
func (c *connection) audit(context.Context) error {
	if c.conn.IsClosed() {
		if cause := c.conn.LastError(); cause != nil || c.usedClosed.Load() {
			return actors.NeedsRestart(fmt.Errorf("the connection is closed for good: %w", cmp.Or(cause, nats.ErrConnectionClosed)))
		}
		return nil // the host has drained the connection, and is done with it
	}
	unanswered := c.unanswered.Swap(false)
	mustPing := unanswered && c.conn.IsConnected() && c.pinging.CompareAndSwap(false, true)
	if mustPing {
		go c.replaceIfDead() // the wait may outlast the probe's timeout
	}
	return nil
}

// replaceIfDead reconnects if the connection does not answer a ping. The driver's own pings would take minutes to do
// so.
func (c *connection) replaceIfDead() {
	defer c.pinging.Store(false)
	before := c.conn.Stats()
	err := c.conn.FlushTimeout(c.patience)
	// A busy connection may be slow with its pong, but it brings something.
	if after := c.conn.Stats(); errors.Is(err, nats.ErrTimeout) && after.InMsgs == before.InMsgs && after.Reconnects == before.Reconnects {
		_ = c.conn.ForceReconnect() // it fails only on one that has been closed meanwhile
	}
}
