// Package redishealth opens go-redis clients that the health runtime watches.
// It is not called redis so that it can be imported beside the driver.
//
// Each client is a store, which is probed on a connection of its own. The stall "drivers" also watches the client's
// pool, so a pool that has leaked fails liveness. Calls are recorded under the command's name. Each command of a
// pipeline is recorded by itself.
package redishealth

import (
	"fmt"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends"
	"github.com/nodehealth/nodehealth/backends/internal/connstring"
)

// Client is a client of one server that the health runtime watches.
type Client struct {
	*redis.Client
	// Store is the client's store, for [actors.WaitsOn].
	Store *actors.Store

	watch *watch
}

// Open opens a client for a URL of [redis.ParseURL]. It does not wait for the server.
func Open(h *actors.NodeHealth, name, url string, opts ...backends.Option) (*Client, error) {
	config, err := connstring.Parse(url, redis.ParseURL)
	if err != nil {
		return nil, fmt.Errorf("redis %q: %w", name, err)
	}
	return OpenConfig(h, name, config, opts...)
}

// OpenConfig is [Open] for the options of [redis.NewClient].
func OpenConfig(h *actors.NodeHealth, name string, config *redis.Options, opts ...backends.Option) (*Client, error) {
	own := *config
	own.MaxRetries, own.DialerRetries, own.ReadTimeout = -1, 1, -1 // the runtime repeats a probe, and times it
	own.MinIdleConns, own.PipelinePoolSize = 0, -1
	own.Limiter, own.PushNotificationProcessor, own.ClientSideCache, own.ClientSideCacheConfig = nil, nil, nil, nil
	own.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	client := redis.NewClient(config)
	w, err := newWatch(h, name, opts, client, func() redis.UniversalClient { return redis.NewClient(&own) })
	if err != nil {
		return nil, err
	}
	return &Client{Client: client, Store: w.store, watch: w}, nil
}

// Close takes the client out of the health report, and closes the client and the probe's connection.
func (c *Client) Close() error {
	c.watch.pools.Remove()
	return c.Client.Close()
}

// UniversalClient is a watched client of a cluster, of a master that is found through Sentinel, or of one server.
type UniversalClient struct {
	redis.UniversalClient
	// Store is the client's store, for [actors.WaitsOn].
	Store *actors.Store

	watch *watch
}

// OpenUniversal is [Open] for the options of [redis.NewUniversalClient]. The
// probe of a cluster succeeds when every master answers, and none says that the
// cluster's state is fail.
func OpenUniversal(h *actors.NodeHealth, name string, config *redis.UniversalOptions, opts ...backends.Option) (*UniversalClient, error) {
	own := *config
	own.MaxRetries, own.DialerRetries, own.ReadTimeout = -1, 1, -1
	own.MinIdleConns, own.PipelinePoolSize = 0, -1
	own.PushNotificationProcessor, own.ClientSideCache, own.ClientSideCacheConfig = nil, nil, nil
	own.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	client := redis.NewUniversalClient(config)
	w, err := newWatch(h, name, opts, client, func() redis.UniversalClient { return redis.NewUniversalClient(&own) })
	if err != nil {
		return nil, err
	}
	return &UniversalClient{UniversalClient: client, Store: w.store, watch: w}, nil
}

// Close takes the client out of the health report, and closes the client and the probe's connections.
func (c *UniversalClient) Close() error {
	c.watch.pools.Remove()
	return c.UniversalClient.Close()
}
