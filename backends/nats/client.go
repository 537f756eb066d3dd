// Package natshealth opens NATS JetStream clients that the health runtime
// watches. It is not called nats so that it can be imported beside the driver.
//
// Each stream or key-value bucket that is added is a store, probed on a
// connection of its own with a request for the stream's information. So the
// user needs permission for $JS.API.STREAM.INFO, and a stream that is missing
// or has no leader is an outage.
//
// The driver cannot reopen a connection that it has closed for good. Such a connection asks for a restart, with
// [actors.NeedsRestart], but only once the server answers the probe.
package natshealth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends"
	"github.com/nodehealth/nodehealth/backends/internal/connstring"
	"github.com/nodehealth/nodehealth/backends/internal/probe"
	"github.com/nodehealth/nodehealth/backends/internal/wiring"
	"github.com/nodehealth/nodehealth/messages"
)

// Client is one connection to NATS, over which any number of streams and buckets are watched.
type Client struct {
	*nats.Conn

	health *actors.NodeHealth
	config nats.Options // a copy, since the driver changes its own as it connects
	js     jetstream.JetStream

	connection *connection

	mu     sync.Mutex
	stores []*actors.Store
}

// Open opens a client for the URLs and options of [nats.Connect]. It is not an error if the server is down: the client
// keeps trying for as long as it is open, unless an option says otherwise.
func Open(h *actors.NodeHealth, url string, opts ...nats.Option) (*Client, error) {
	config := nats.GetDefaultOptions()
	config.RetryOnFailedConnect, config.IgnoreAuthErrorAbort, config.MaxReconnect = true, true, -1
	var err error
	config.Servers, err = connstring.Parse(url, parseServers)
	if err != nil {
		return nil, fmt.Errorf("nats: %w", err)
	}
	for _, opt := range opts {
		if err := opt(&config); err != nil {
			return nil, fmt.Errorf("nats: %w", err)
		}
	}
	return OpenConfig(h, config)
}

// OpenConfig is [Open] for a whole [nats.Options], and for JetStream's own options, such as its timeout.
func OpenConfig(h *actors.NodeHealth, config nats.Options, opts ...jetstream.JetStreamOpt) (*Client, error) {
	conn, err := config.Connect()
	if err != nil {
		return nil, fmt.Errorf("nats: %w", err)
	}
	watched := &connection{conn: conn, patience: cmp.Or(config.Timeout, nats.DefaultTimeout)}
	js, err := jetstream.New(conn, watched.followAsync(opts)...)
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("nats: %w", err)
	}
	return &Client{Conn: conn, health: h, config: config, js: js, connection: watched}, nil
}

// AddStream adds a stream as the store called name. The calls of the returned JetStream count for that store.
func (c *Client) AddStream(name, stream string, opts ...backends.Option) (*JetStream, error) {
	if stream == "" || strings.ContainsAny(stream, ">*./\\ \t\r\n") {
		return nil, fmt.Errorf("nats %q: %w: %q", name, jetstream.ErrInvalidStreamName, stream)
	}
	wired := wiring.Apply(opts)
	wired.Audit = c.connection.audit
	dial := func(ctx context.Context, server string) (probe.Conn, error) { return c.dial(ctx, server, stream) }
	store, err := wired.AddStore(c.health, name, probe.New(func() []probe.Dial { return probe.Routes(c.servers(), dial) }))
	if err != nil {
		return nil, fmt.Errorf("nats: %w", err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stores = append(c.stores, store)
	return &JetStream{JetStream: c.js, Store: store, connection: c.connection}, nil
}

// AddBucket is [Client.AddStream] for a key-value bucket.
func (c *Client) AddBucket(name, bucket string, opts ...backends.Option) (*JetStream, error) {
	if bucket == "" {
		return nil, fmt.Errorf("nats %q: %w", name, jetstream.ErrBucketRequired)
	}
	return c.AddStream(name, "KV_"+bucket, opts...)
}

// Close takes the client's stores out of the health report, and closes the client and the probes' connections.
func (c *Client) Close() {
	c.mu.Lock()
	stores := c.stores
	c.stores = nil
	c.mu.Unlock()
	for _, store := range stores {
		store.Remove()
	}
	c.Conn.Close()
}

// parseServers refuses a malformed URL, which the driver would try to reach for ever.
func parseServers(list string) (servers []string, err error) {
	for server := range strings.SplitSeq(list, ",") {
		server = strings.TrimSpace(server)
		if server == "" {
			continue
		}
		parsed, err := parseServer(server)
		switch {
		case err != nil:
			return nil, err
		case parsed.Scheme != "nats" && parsed.Scheme != "tls" && parsed.Scheme != "ws" && parsed.Scheme != "wss":
			return nil, fmt.Errorf("the scheme is %q: want nats, tls, ws or wss", parsed.Scheme)
		case parsed.Hostname() == "":
			return nil, errors.New("it names no host")
		}
		servers = append(servers, server)
	}
	if len(servers) == 0 {
		return nil, errors.New("it names no server")
	}
	return servers, nil
}

func parseServer(server string) (*url.URL, error) {
	if !strings.Contains(server, "://") {
		server = "nats://" + server
	}
	return url.Parse(server)
}

// Lag returns a reader for [actors.NodeHealth.AddSubscription], over pull consumers of a stream.
// Each sample calls consumers for the names of those that run on this node, by partition.
//
// A partition's position is its consumer's acknowledgement floor. Its lag is the messages that
// match its filter and have not been acknowledged, delivered or not.
func (c *Client) Lag(stream string, consumers func() map[int]string) func(context.Context) (messages.SubscriptionReading, error) {
	return func(ctx context.Context) (reading messages.SubscriptionReading, _ error) {
		names := consumers()
		for _, partition := range slices.Sorted(maps.Keys(names)) {
			consumer, err := c.js.Consumer(ctx, stream, names[partition])
			if err != nil {
				return messages.SubscriptionReading{}, fmt.Errorf("consumer %s of stream %s: %w", names[partition], stream, err)
			}
			info := consumer.CachedInfo()
			reading.Partitions = append(reading.Partitions, messages.PartitionReading{
				Partition: partition,
				Position:  int64(info.AckFloor.Stream),
				Lag:       int64(info.NumPending) + int64(info.NumAckPending),
			})
		}
		return reading, nil
	}
}
