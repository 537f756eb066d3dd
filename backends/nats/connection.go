package natshealth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/nodehealth/nodehealth/actors"
)

// connection looks after the host's own, which can be broken while the probe's works.
type connection struct {
	conn     *nats.Conn
	patience time.Duration // for a pong

	usedClosed atomic.Bool // a call has found it closed
	unanswered atomic.Bool // a call got no reply, since the latest audit
	pinging    atomic.Bool
}

// note takes the error of a call.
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

// audit runs once a probe has been answered. Only then would a restart help a connection that is closed:
// one that has used up its reconnects in an outage must wait for the outage's end.
func (c *connection) audit(context.Context) error {
	if c.conn.IsClosed() {
		if cause := c.conn.LastError(); cause != nil || c.usedClosed.Load() { // else the host has drained it, and is done with it
			return actors.NeedsRestart(fmt.Errorf("the connection is closed for good: %w", cmp.Or(cause, nats.ErrConnectionClosed)))
		}
	} else if c.unanswered.Swap(false) && c.conn.IsConnected() && c.pinging.CompareAndSwap(false, true) {
		go c.replaceIfDead() // the wait may outlast the probe's timeout
	}
	return nil
}

// replaceIfDead does in seconds what the driver's own pings take minutes for.
func (c *connection) replaceIfDead() {
	defer c.pinging.Store(false)
	before := c.conn.Stats()
	err := c.conn.FlushTimeout(c.patience)
	// A busy connection may be slow with its pong, but it brings something.
	if after := c.conn.Stats(); errors.Is(err, nats.ErrTimeout) && after.InMsgs == before.InMsgs && after.Reconnects == before.Reconnects {
		_ = c.conn.ForceReconnect() // it fails only on one that has been closed meanwhile
	}
}
