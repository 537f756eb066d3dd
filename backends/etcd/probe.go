package etcd

import (
	"context"
	"errors"
	"sync/atomic"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc/connectivity"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends/internal/probe"
)

// cluster dials the probe's connections.
type cluster struct {
	config clientv3.Config
	host   atomic.Pointer[clientv3.Client] // nil until the host's client exists
	raised atomic.Pointer[[]string]        // the alarms, as the probe that is running found them
}

func (c *cluster) routes() []probe.Dial {
	if host := c.host.Load(); host != nil {
		return probe.Routes(host.Endpoints(), c.dial) // the host's client may have learned of other members
	}
	return probe.Routes(c.config.Endpoints, c.dial)
}

// audit runs after a member has answered the probe. It fails the probe if an alarm is raised, or if the host's client
// is closed for good.
func (c *cluster) audit(calls *interceptor) error {
	raised := c.raised.Swap(nil)
	if raised != nil && len(*raised) > 0 {
		return alarmError(*raised)
	}
	if calls.usedClosed.Load() {
		return actors.NeedsRestart(errClosed)
	}
	return nil
}

func (c *cluster) dial(ctx context.Context, endpoint string) (probe.Conn, error) {
	life, end := context.WithCancel(context.Background())
	defer context.AfterFunc(ctx, end)() // ctx bounds the dial, and not the client
	config := c.config
	config.Endpoints, config.Context, config.Logger = []string{endpoint}, life, zap.NewNop()
	config.AutoSyncInterval, config.RejectOldCluster = 0, false
	client, err := clientv3.New(config)
	if err != nil {
		return nil, err
	}
	return probeConn{cluster: c, client: client}, nil
}

type probeConn struct {
	cluster *cluster
	client  *clientv3.Client
}

func (c probeConn) Ping(ctx context.Context) error {
	// The bare stub says at once that a dial failed, where the client's Get would wait in silence.
	_, err := etcdserverpb.NewKVClient(c.client.ActiveConnection()).
		Range(clientv3.WithRequireLeader(ctx), &etcdserverpb.RangeRequest{Key: []byte("health"), CountOnly: true})
	// A refused permission is an answer, because etcd checks it after the quorum has agreed to the read.
	err = clientv3.ContextError(ctx, err)
	if err != nil && !errors.Is(err, rpctypes.ErrPermissionDenied) {
		return err
	}
	// After a long outage gRPC waits up to two minutes between dials. Work that
	// waited so long on a store that answers would look like a stall.
	if host := c.cluster.host.Load(); host != nil && host.ActiveConnection().GetState() == connectivity.TransientFailure {
		host.ActiveConnection().ResetConnectBackoff()
	}
	// The probe has passed, even if this user may not read the alarms. An alarm is left for the audit: an error here
	// would make the prober dial every other member, only to find the same alarm.
	raised, err := readAlarms(ctx, c.client.ActiveConnection())
	if err == nil {
		c.cluster.raised.Store(&raised)
	}
	return nil
}

func (c probeConn) Close() { _ = c.client.Close() }
