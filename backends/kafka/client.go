// Package kafka opens franz-go clients that the health runtime watches.
//
// A client is a store. Its probe is a metadata request on a connection of its own, through any broker that answers.
// Calls are recorded as "produce", "fetch", "commit" and "transaction". Refusals that the driver retries silently are
// recorded too. A member of a consumer group adds two more components for each topic that it is opened with: a topic
// that follows the group's state, and a subscription with the lag of the member's partitions.
package kafka

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends"
)

// Client is a franz-go client that the health runtime watches. Closing it
// takes it out of the health report, and closes the runtime's connections.
type Client struct {
	*kgo.Client
	// Store is the client's store, for [actors.WaitsOn].
	Store *actors.Store

	watch *watch
}

// Open opens a client for brokers such as "kafka-0:9092,kafka-1:9092". It does not wait for the brokers. The hooks,
// callbacks and logger among driverOpts keep working, and the driver still commits when partitions are revoked.
//
// A group's topics must be named: [kgo.ConsumeRegex] is refused, and topics
// that are added later are read without being watched.
func Open(h *actors.NodeHealth, name, brokers string, driverOpts []kgo.Opt, opts ...backends.Option) (*Client, error) {
	client, w, err := open(h, name, brokers, driverOpts, opts, kgo.NewClient)
	if err != nil {
		return nil, fmt.Errorf("kafka %q: %w", name, err)
	}
	return &Client{Client: client, Store: w.store, watch: w}, nil
}

// PollFetches is [kgo.Client.PollFetches], and records the errors among the fetches.
func (c *Client) PollFetches(ctx context.Context) kgo.Fetches { return c.PollRecords(ctx, 0) }

// PollRecords is [kgo.Client.PollRecords], and records the errors among the fetches.
func (c *Client) PollRecords(ctx context.Context, maxPollRecords int) kgo.Fetches {
	return c.watch.polled(c.Client.PollRecords(ctx, maxPollRecords))
}

// LeaveGroup is [kgo.Client.LeaveGroup], and reports the topics as stopped.
func (c *Client) LeaveGroup() {
	c.watch.group.stop()
	c.Client.LeaveGroup()
}

// LeaveGroupContext is [kgo.Client.LeaveGroupContext], and reports the topics as stopped.
func (c *Client) LeaveGroupContext(ctx context.Context) error {
	c.watch.group.stop()
	return c.Client.LeaveGroupContext(ctx)
}

// Session is a [Client] for a consumer that commits its offsets in transactions.
type Session struct {
	*kgo.GroupTransactSession
	// Store is the session's store, for [actors.WaitsOn].
	Store *actors.Store

	watch *watch
}

// OpenSession is [Open] for [kgo.NewGroupTransactSession].
func OpenSession(h *actors.NodeHealth, name, brokers string, driverOpts []kgo.Opt, opts ...backends.Option) (*Session, error) {
	session, w, err := open(h, name, brokers, driverOpts, opts, kgo.NewGroupTransactSession)
	if err != nil {
		return nil, fmt.Errorf("kafka %q: %w", name, err)
	}
	return &Session{GroupTransactSession: session, Store: w.store, watch: w}, nil
}

// PollFetches is [kgo.GroupTransactSession.PollFetches], and records the errors among the fetches.
func (s *Session) PollFetches(ctx context.Context) kgo.Fetches { return s.PollRecords(ctx, 0) }

// PollRecords is [kgo.GroupTransactSession.PollRecords], and records the errors among the fetches.
func (s *Session) PollRecords(ctx context.Context, maxPollRecords int) kgo.Fetches {
	return s.watch.polled(s.GroupTransactSession.PollRecords(ctx, maxPollRecords))
}
