// Package network stands in for the network, so that it can be made to fail.
package network

import (
	"maps"
	"net"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/nodehealth/nodehealth/cmd/ledger/internal/gate"
)

// Link is the network between the ledger and NATS, or a stretch of it. It can be cut, or go silent.
type Link struct {
	next    nats.CustomDialer
	silence gate.Gate

	mu    sync.Mutex
	isCut bool
	conns map[*conn]struct{}
}

// NewLink returns a link that leads to next.
func NewLink(next nats.CustomDialer) *Link { return &Link{next: next, conns: map[*conn]struct{}{}} }

// Dial implements nats.CustomDialer.
func (l *Link) Dial(network, address string) (net.Conn, error) {
	socket, err := l.next.Dial(network, address)
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.isCut {
		socket.Close()
		return nil, &net.OpError{Op: "dial", Net: network, Addr: socket.RemoteAddr(), Err: syscall.ECONNREFUSED}
	}
	c := &conn{Conn: socket, link: l, closed: make(chan struct{})}
	l.conns[c] = struct{}{}
	return c, nil
}

// SetCut cuts the link, or mends it. A cut closes the connections, and refuses new ones.
func (l *Link) SetCut(cut bool) {
	l.mu.Lock()
	l.isCut = cut
	l.mu.Unlock()
	if cut {
		for _, c := range l.open() {
			c.Close()
		}
	}
}

// SetSilent begins or ends a silence, in which the connections stay open but let no byte through. At the end the link
// delivers what was written meanwhile, as a slow network would. So an append that has timed out may still be stored.
func (l *Link) SetSilent(silent bool) {
	l.silence.Set(silent)
	if !silent {
		for _, c := range l.open() {
			_, _ = c.Write(nil)
		}
	}
}

func (l *Link) open() []*conn {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Collect(maps.Keys(l.conns))
}

// sendBuffer is how much a silent connection takes before a write fails, like the kernel's buffer.
const sendBuffer = 4 << 20

type conn struct {
	net.Conn
	link    *Link
	closed  chan struct{}
	closing sync.Once

	writing sync.Mutex
	unsent  []byte

	deadline atomic.Pointer[time.Time]
}

func (c *conn) Write(p []byte) (int, error) {
	c.writing.Lock()
	defer c.writing.Unlock()
	if c.link.silence.IsShut() {
		if len(c.unsent)+len(p) > sendBuffer {
			c.Close()
			return 0, os.ErrDeadlineExceeded
		}
		c.unsent = append(c.unsent, p...)
		return len(p), nil
	}
	if unsent := c.unsent; unsent != nil {
		c.unsent = nil
		if _, err := c.Conn.Write(unsent); err != nil {
			return 0, err
		}
	}
	return c.Conn.Write(p)
}

func (c *conn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if !c.link.silence.IsShut() {
		return n, err
	}
	var timeout <-chan time.Time
	if deadline := c.deadline.Load(); deadline != nil && !deadline.IsZero() {
		timeout = time.After(time.Until(*deadline))
	}
	select {
	case <-c.link.silence.Opened():
		return n, err
	case <-c.closed:
		return 0, net.ErrClosed
	case <-timeout:
		return 0, os.ErrDeadlineExceeded
	}
}

// SetDeadline also bounds a read that waits out a silence. The NATS client limits its handshake that way.
func (c *conn) SetDeadline(deadline time.Time) error {
	c.deadline.Store(&deadline)
	return c.Conn.SetDeadline(deadline)
}

func (c *conn) Close() error {
	c.closing.Do(func() { close(c.closed) })
	c.link.mu.Lock()
	delete(c.link.conns, c)
	c.link.mu.Unlock()
	return c.Conn.Close()
}
