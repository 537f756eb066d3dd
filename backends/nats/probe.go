package natshealth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/nodehealth/nodehealth/backends/internal/probe"
)

// noTimeout replaces the driver's timeout of five seconds, because the runtime times a probe itself.
const noTimeout = 24 * time.Hour

// servers lists the servers that the host's connection could move to.
func (c *Client) servers() []string {
	servers := slices.Clone(c.config.Servers)
	if c.config.Url != "" || len(servers) == 0 {
		servers = append(servers, cmp.Or(c.config.Url, nats.DefaultURL))
	}
	first, err := parseServer(servers[0])
	if err != nil {
		return servers
	}
	for _, server := range c.DiscoveredServers() {
		if discovered, err := parseServer(server); err == nil {
			discovered.User = first.User // as the driver does
			servers = append(servers, discovered.String())
		}
	}
	return servers
}

func (c *Client) dial(ctx context.Context, server, stream string) (probe.Conn, error) {
	own := c.config
	own.Url, own.Servers = server, nil
	own.AllowReconnect, own.RetryOnFailedConnect = false, false
	own.ConnectedCB, own.DisconnectedErrCB, own.ClosedCB, own.DiscoveredServersCB, own.LameDuckModeHandler = nil, nil, nil, nil, nil
	own.DisconnectedCB = nil
	own.AsyncErrorCB = func(*nats.Conn, *nats.Subscription, error) {}
	dialer := &handshakeDialer{ctx: ctx, config: &c.config}
	own.CustomDialer = dialer

	conn, err := own.Connect()
	dialer.release()
	if err != nil {
		if errors.Is(err, nats.ErrNoServers) {
			err = cmp.Or(dialer.failure, err)
		}
		return nil, cmp.Or(ctx.Err(), err)
	}
	js, err := jetstream.New(conn, jetstream.WithDefaultTimeout(noTimeout))
	if err != nil {
		conn.Close()
		return nil, err
	}
	return probeConn{js: js, stream: stream}, nil
}

// handshakeDialer makes the driver's connect end with a context, and keeps the reason for a
// failed dial, which the driver drops.
type handshakeDialer struct {
	ctx     context.Context
	config  *nats.Options
	stop    func() bool
	failure error
}

func (d *handshakeDialer) Dial(network, address string) (conn net.Conn, err error) {
	if d.config.CustomDialer != nil {
		conn, err = d.config.CustomDialer.Dial(network, address)
	} else {
		conn, err = cmp.Or(d.config.Dialer, &net.Dialer{Timeout: d.config.Timeout}).DialContext(d.ctx, network, address)
	}
	d.failure = err
	if err == nil {
		d.release()
		d.stop = context.AfterFunc(d.ctx, func() { conn.Close() })
	}
	return conn, err
}

// SkipTLSHandshake passes on what the host's dialer tells the driver.
func (d *handshakeDialer) SkipTLSHandshake() bool {
	host, ok := d.config.CustomDialer.(interface{ SkipTLSHandshake() bool })
	return ok && host.SkipTLSHandshake()
}

func (d *handshakeDialer) release() {
	if d.stop != nil {
		d.stop()
	}
}

type probeConn struct {
	js     jetstream.JetStream
	stream string
}

func (c probeConn) Ping(ctx context.Context) error {
	stream, err := c.js.Stream(ctx, c.stream)
	if err != nil {
		return fmt.Errorf("stream %s: %w", c.stream, err)
	}
	// A replica answers for a stream whose leader is gone.
	if cluster := stream.CachedInfo().Cluster; cluster != nil && cluster.RaftGroup != "" && cluster.Leader == "" {
		return fmt.Errorf("stream %s has no leader", c.stream)
	}
	return nil
}

func (c probeConn) Close() { c.js.Conn().Close() }
