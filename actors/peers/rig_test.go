package peers

import (
	"errors"
	"flag"
	"log/slog"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/memberlist"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/messages"
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "16") // the tests mostly wait, so they need no core each
	goleak.VerifyTestMain(m)
}

const (
	anyPort = "127.0.0.1:0"
	key     = "sixteen bytes or more"
)

// node is a runtime with real gossip, on a line that the test can cut and meter.
type node struct {
	*actors.NodeHealth
	t      testing.TB
	gossip *Gossip
	line   *line
}

func newHealth(t testing.TB, id string) *actors.NodeHealth {
	options := actors.DefaultOptions()
	options.StallTimeout = 3 * time.Second
	health, err := actors.New(id, actors.WithOptions(options), actors.WithLogger(slog.New(slog.DiscardHandler)))
	require.NoError(t, err)
	health.Start()
	health.SetState(messages.Running)
	t.Cleanup(func() { assert.NoError(t, health.Close()) })
	return health
}

// quick misses a peer in about a second. Under load it may miss one wrongly, so tests only wait for what must come.
// With no exchange of states on a timer, nothing but a knock finds a node again.
func quick(c *memberlist.Config) {
	c.ProbeInterval, c.ProbeTimeout, c.PushPullInterval = 200*time.Millisecond, 100*time.Millisecond, 0
	c.SuspicionMaxTimeoutMult, c.AwarenessMaxMultiplier, c.GossipToTheDeadTime = 1, 1, 0
}

func startNode(t testing.TB, id string, config Config, pace func(*memberlist.Config)) *node {
	n := &node{NodeHealth: newHealth(t, id), t: t}
	if config.Bind == "" {
		config.Bind = anyPort
	}
	var err error
	n.gossip, err = start(n.NodeHealth, config, func(c *memberlist.Config) {
		pace(c)
		n.line = newLine(c.Transport.(memberlist.NodeAwareTransport))
		c.Transport = n.line
	})
	require.NoError(t, err)
	t.Cleanup(n.kill)
	return n
}

// kill ends the gossip with no word to the peers.
func (n *node) kill() {
	n.gossip.publishing.Lock()
	n.gossip.left = true
	n.gossip.publishing.Unlock()
	n.gossip.cancel()
	assert.NoError(n.t, n.gossip.list.Shutdown())
	n.gossip.loops.Wait()
}

func (n *node) await(what string, holds func(messages.Reason, *messages.PeersDetails) bool) {
	n.t.Helper()
	require.EventuallyWithT(n.t, func(t *assert.CollectT) {
		report, err := n.Health(n.t.Context())
		require.NoError(t, err)
		found := report.Find(messages.PathPeers)
		require.NotNil(t, found)
		details, _ := found.Details.(*messages.PeersDetails)
		require.True(t, details != nil && holds(found.Reason, details), "%v %+v", found.Verdict, details)
	}, time.Minute, 20*time.Millisecond, "%s: %s", n.ID(), what)
}

func (n *node) awaitPeers(count int) {
	n.t.Helper()
	n.await("its peers", func(reason messages.Reason, d *messages.PeersDetails) bool {
		return reason == "" && d.InReach.Count == count
	})
}

func (n *node) awaitReason(want messages.Reason) {
	n.t.Helper()
	n.await(string(want), func(reason messages.Reason, _ *messages.PeersDetails) bool { return reason == want })
}

// line counts what a node sends, and can lose what comes in or goes out.
type line struct {
	memberlist.NodeAwareTransport
	deaf, mute atomic.Bool
	sent       atomic.Int64 // bytes above UDP and TCP

	packets chan *memberlist.Packet
	streams chan net.Conn
	closed  chan struct{}
}

func newLine(inner memberlist.NodeAwareTransport) *line {
	l := &line{NodeAwareTransport: inner, packets: make(chan *memberlist.Packet, 1024), streams: make(chan net.Conn, 1024), closed: make(chan struct{})}
	go func() {
		for {
			select {
			case packet := <-inner.PacketCh():
				if !l.deaf.Load() {
					l.packets <- packet
				}
			case conn := <-inner.StreamCh():
				if l.deaf.Load() {
					conn.Close()
				} else {
					l.streams <- meteredConn{conn, l}
				}
			case <-l.closed:
				return
			}
		}
	}()
	return l
}

func (l *line) PacketCh() <-chan *memberlist.Packet { return l.packets }
func (l *line) StreamCh() <-chan net.Conn           { return l.streams }

func (l *line) Shutdown() error {
	defer close(l.closed)
	return l.NodeAwareTransport.Shutdown()
}

func (l *line) WriteToAddress(packet []byte, to memberlist.Address) (time.Time, error) {
	if l.mute.Load() {
		return time.Now(), nil
	}
	l.sent.Add(int64(len(packet)))
	return l.NodeAwareTransport.WriteToAddress(packet, to)
}

func (l *line) DialAddressTimeout(to memberlist.Address, timeout time.Duration) (net.Conn, error) {
	if l.mute.Load() {
		return nil, errors.New("the line is cut")
	}
	conn, err := l.NodeAwareTransport.DialAddressTimeout(to, timeout)
	if err != nil {
		return nil, err
	}
	return meteredConn{conn, l}, nil
}

type meteredConn struct {
	net.Conn
	line *line
}

func (c meteredConn) Write(data []byte) (int, error) {
	c.line.sent.Add(int64(len(data)))
	return c.Conn.Write(data)
}
