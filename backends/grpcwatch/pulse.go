package grpcwatch

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/kinds/store"
	"github.com/nodehealth/nodehealth/internal/rules"
)

// keepAlive makes gRPC replace a connection that has died. By default a server hangs up on a client that pings more
// often than every five minutes, or while it has no call under way.
var keepAlive = keepalive.ClientParameters{Time: 5 * time.Minute, Timeout: 20 * time.Second}

// pulse tells a dead connection from a service that is too slow, since calls time out in both cases. It sends a
// health check over the connection. Any reply shows that the connection lives, even one that says "unimplemented".
type pulse struct {
	health *actors.NodeHealth
	taking atomic.Bool
	dead   atomic.Pointer[grpc.ClientConn] // whose latest check got no reply
}

// explain takes the judged outcome of a call, and returns the outcome to record. A timeout starts a health check in the
// background. If an earlier check got no reply, the timeout is recorded as a dead connection.
func (p *pulse) explain(conn *grpc.ClientConn, outcome error) error {
	if !errors.Is(outcome, context.DeadlineExceeded) {
		if outcome == nil && p.dead.Load() == conn {
			p.dead.Store(nil)
		}
		return outcome
	}
	alreadyTaking := p.taking.Swap(true)
	if !alreadyTaking {
		go p.take(conn)
	}
	if p.dead.Load() == conn {
		return store.ErrDeadConnection
	}
	return outcome
}

// take sends the health check, with the timeout of a probe. The check runs the host's interceptors, so take contains
// their panics.
func (p *pulse) take(conn *grpc.ClientConn) {
	defer p.taking.Store(false)
	defer func() { _ = recover() }()
	ctx, cancel := context.WithTimeout(context.Background(), rules.ProbeTimeout(p.health.Options().StoreDownAfter))
	defer cancel()
	err := conn.Invoke(ctx, healthpb.Health_Check_FullMethodName, &healthpb.HealthCheckRequest{}, &healthpb.HealthCheckResponse{})
	if status.Code(err) == codes.DeadlineExceeded {
		p.dead.Store(conn)
	} else {
		p.dead.CompareAndSwap(conn, nil)
	}
}
