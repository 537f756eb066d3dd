package redishealth

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"weak"

	"github.com/redis/go-redis/v9"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends"
	"github.com/nodehealth/nodehealth/backends/internal/pooled"
	"github.com/nodehealth/nodehealth/backends/internal/probe"
	"github.com/nodehealth/nodehealth/backends/internal/wiring"
	"github.com/nodehealth/nodehealth/messages"
)

// watch is one client's store and pools.
type watch struct {
	health      *actors.NodeHealth
	client      redis.UniversalClient
	cluster     bool
	store       *actors.Store
	pools       *pooled.Watch
	unanswered  *pooled.Unanswered
	refusal     atomic.Pointer[refusal] // the latest
	troubled    atomic.Bool             // a command has failed, and no work has succeeded since
	retryWithin time.Duration           // the longest time from the end of one attempt to the end of the next

	mu    sync.Mutex
	nodes []*node
}

// newWatch watches a client that has made no call yet. If that fails, it closes the client.
func newWatch(h *actors.NodeHealth, name string, opts []backends.Option, client redis.UniversalClient, forProbe func() redis.UniversalClient) (*watch, error) {
	w := &watch{client: client, health: h, unanswered: pooled.NewUnanswered(h)}
	routes := []probe.Dial{func(context.Context) (probe.Conn, error) { return &probeConn{client: forProbe()}, nil }}
	wired := wiring.Apply(opts)
	wired.Store = append([]actors.ComponentOption{actors.ExplainedBy(w.explain)}, wired.Store...)

	var err error
	w.store, err = wired.AddStore(h, name, probe.New(func() []probe.Dial { return routes }))
	if err == nil {
		w.pools, err = pooled.NewWatch(h, w.store, w.gauges, nil)
	}
	if err != nil {
		client.Close()
		return nil, fmt.Errorf("redis: %w", err)
	}

	switch client := client.(type) {
	case *redis.Client:
		w.retryWithin = time.Second + max(client.Options().ReadTimeout, 0) + client.Options().MaxRetryBackoff
		w.addNode(client)
	case *redis.ClusterClient:
		w.cluster, w.retryWithin = true, time.Second+max(client.Options().ReadTimeout, 0)+client.Options().MaxRetryBackoff
		client.AddHook(hook{watch: w})
		client.OnNewNode(w.addNode)
	}
	return w, nil
}

func (w *watch) addNode(client *redis.Client) {
	options := client.Options() // the client's own copy, and the only way to a limiter for a cluster or Sentinel
	n := &node{watch: w, client: weak.Make(client), limiter: options.Limiter, places: options.PoolSize}
	if options.MaxActiveConns > 0 {
		n.places = min(n.places, options.MaxActiveConns)
	}
	n.gauge, options.Limiter = pooled.NewGauge(n.read), n
	client.AddHook(hook{w, n})

	w.mu.Lock()
	defer w.mu.Unlock()
	w.nodes = append(slices.DeleteFunc(slices.Clone(w.nodes), func(n *node) bool { return n.client.Value() == nil }), n)
}

func (w *watch) allNodes() []*node {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.nodes // replaced, never changed in place
}

func (w *watch) gauges() (gauges []*pooled.Gauge) {
	for _, n := range w.allNodes() {
		gauges = append(gauges, n.gauge)
	}
	return gauges
}

// cutShort reports whether the queue of some pool has cut short a call that took so long.
func (w *watch) cutShort(took time.Duration) bool {
	return slices.ContainsFunc(w.allNodes(), func(n *node) bool { return n.gauge.Read().CutShort(took) })
}

func (w *watch) dialing() bool {
	return slices.ContainsFunc(w.allNodes(), func(n *node) bool { return n.dialing.Load() > 0 })
}

// closed reports whether the whole client is closed, and not just a Conn or a node. It pings with a context that has
// ended. The driver checks for a closed client before it looks at the context, so nothing is sent.
func (w *watch) closed() bool {
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	if cluster, ok := w.client.(*redis.ClusterClient); ok {
		return errors.Is(cluster.ForEachShard(ended, func(ctx context.Context, node *redis.Client) error { return node.Ping(ctx).Err() }), redis.ErrClosed)
	}
	return errors.Is(w.client.Ping(ended).Err(), redis.ErrClosed)
}

// explain asks the server nothing: the driver knows whether commands have a connection.
func (w *watch) explain(context.Context) (messages.Finding, string, error) {
	switch refused := w.refusal.Load(); {
	case slices.ContainsFunc(w.allNodes(), (*node).leaked):
		return messages.FindingInside, "they wait for the pool, whose connections this node holds and does not use", nil
	case refused != nil && time.Now().Before(refused.until):
		return messages.FindingOutside, "the driver is retrying them after: " + refused.err.Error(), nil
	default:
		return messages.FindingUnclear, "", nil
	}
}
