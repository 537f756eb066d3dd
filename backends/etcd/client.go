// Package etcd opens etcd clients that the health runtime watches.
//
// A client is a lease store unless an option says otherwise. Its probe is a linearizable read on a connection of its
// own, through any member that answers. So the loss of one member is not an outage, and the loss of the quorum is. The
// probe also fails while the cluster has raised an alarm, such as NOSPACE.
//
// Calls are recorded as "get", "put", "delete", "txn", "compact", "grant",
// "revoke", "keepalive" and "authenticate". Watches and serializable reads go
// on without a quorum, and are not recorded.
package etcd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends"
	"github.com/nodehealth/nodehealth/backends/internal/connstring"
	"github.com/nodehealth/nodehealth/backends/internal/probe"
	"github.com/nodehealth/nodehealth/backends/internal/wiring"
)

// Without pings, gRPC keeps a connection that has died unnoticed, and sends calls into it until the kernel gives up.
// gRPC pings only while calls are open, and allows no interval below ten seconds.
const pingAfter, pingTimeout = 10 * time.Second, 5 * time.Second

var errClosed = errors.New("the etcd client is closed for good")

// Client is an etcd client that the health runtime watches.
type Client struct {
	*clientv3.Client
	// Store is the client's store, for [actors.NodeHealth.AddLeaseGroup] and [actors.WaitsOn].
	Store *actors.Store
}

// Open opens a client for endpoints such as "etcd-0:2379,etcd-1:2379". It does not wait for the cluster.
func Open(h *actors.NodeHealth, name, endpoints string, opts ...backends.Option) (*Client, error) {
	list, err := connstring.Parse(endpoints, connstring.List(checkEndpoint))
	if err != nil {
		return nil, fmt.Errorf("etcd %q: %w", name, err)
	}
	return OpenConfig(h, name, clientv3.Config{Endpoints: list}, opts...)
}

// OpenConfig is [Open] for the config of [clientv3.New]. If the config has a user name, the cluster must answer, as it
// must for clientv3.New. A DialKeepAliveTime of zero becomes ten seconds, and a negative one turns gRPC's pings off.
func OpenConfig(h *actors.NodeHealth, name string, config clientv3.Config, opts ...backends.Option) (*Client, error) {
	if config.DialKeepAliveTime == 0 {
		config.DialKeepAliveTime, config.DialKeepAliveTimeout = pingAfter, cmp.Or(config.DialKeepAliveTimeout, pingTimeout)
	}
	cluster, calls := &cluster{config: config}, &interceptor{}
	wired := wiring.Apply(append([]backends.Option{backends.AsLeaseStore()}, opts...))
	wired.Audit = func(context.Context) error { return cluster.audit(calls) }
	store, err := wired.AddStore(h, name, probe.New(cluster.routes))
	if err != nil {
		return nil, fmt.Errorf("etcd: %w", err)
	}
	calls.store = store
	config.DialOptions = append(slices.Clip(config.DialOptions),
		grpc.WithChainUnaryInterceptor(calls.unary), grpc.WithChainStreamInterceptor(calls.stream))
	client, err := clientv3.New(config)
	if err != nil {
		store.Remove()
		return nil, fmt.Errorf("etcd %q: %w", name, err)
	}
	cluster.host.Store(client)
	go watchAlarms(client, calls, h)
	return &Client{Client: client, Store: store}, nil
}

// Close takes the client out of the health report, and closes the client and the probe's connection.
func (c *Client) Close() error {
	c.Store.Remove()
	return c.Client.Close()
}

func checkEndpoint(address string) error {
	switch {
	case strings.HasPrefix(address, "unix:"), strings.HasPrefix(address, "unixs:"):
		return nil
	case strings.Contains(address, "@"):
		return errors.New("an endpoint takes no credentials: give Username and Password to OpenConfig")
	case strings.Contains(address, "://"):
		parsed, err := url.Parse(address)
		if err != nil {
			return err
		}
		if parsed.Scheme != "http" && parsed.Scheme != "https" {
			return fmt.Errorf("scheme %q is not http, https, unix or unixs", parsed.Scheme)
		}
		address = parsed.Host
	}
	return connstring.CheckHostPort(address)
}
