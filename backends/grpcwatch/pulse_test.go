package grpcwatch_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	testpb "google.golang.org/grpc/interop/grpc_testing"

	"github.com/nodehealth/nodehealth/backends"
	"github.com/nodehealth/nodehealth/backends/grpcwatch"
	"github.com/nodehealth/nodehealth/internal/testkit/drill"
	"github.com/nodehealth/nodehealth/messages"
)

// probeAfresh asks the server over a new connection.
func (r *rig) probeAfresh(ctx context.Context) error {
	conn, err := grpc.NewClient("passthrough:///"+r.addr, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = healthpb.NewHealthClient(conn).Check(ctx, &healthpb.HealthCheckRequest{})
	return err
}

// callThroughMiddlebox keeps calling a service whose method hangs, with trials on.
func (r *rig) callThroughMiddlebox(options ...backends.Option) *drill.Middlebox {
	thresholds := r.Options()
	thresholds.NoTrials, thresholds.TrialAfter = false, drill.StallTimeout
	require.NoError(r.t, r.SetOptions(thresholds))
	r.connect(r.hang, nil, nil)
	dependency, err := grpcwatch.Client(r.NodeHealth, "payments", options...)
	require.NoError(r.t, err)
	box := drill.NewMiddlebox(r.t, r.addr)
	conn, err := grpc.NewClient("passthrough:///"+box.Addr, append(dependency.DialOptions, grpc.WithTransportCredentials(insecure.NewCredentials()))...)
	require.NoError(r.t, err)
	r.t.Cleanup(func() { _ = conn.Close() })
	r.TestServiceClient = testpb.NewTestServiceClient(conn)
	r.ask(0)
	r.work.Go(func() {
		for r.ctx.Err() == nil {
			ctx, cancel := context.WithTimeout(r.ctx, 100*time.Millisecond)
			_ = r.call(ctx)
			cancel()
		}
	})
	return box
}

func (r *rig) staysLiveAndUnsure() {
	r.StayLive()
	r.Await(payments, messages.Down, messages.ReasonCallsFailing)
	r.Outlast(3 * drill.StallTimeout)
	assert.Equal(r.t, messages.RestartHelpsUnknown, r.Report(r.t).Diagnosis.RestartHelps)
}

func TestCallsThatAllTimeOut(t *testing.T) {
	sideBySide(t, map[string]func(*rig){
		"on a dead connection lead to a trial, if a probe passes": func(r *rig) {
			r.callThroughMiddlebox(backends.WithProbe(r.probeAfresh)).Forget()
			r.Await("liveness", messages.Down, messages.ReasonStalled)
			assert.True(r.t, drill.Details[*messages.LivenessDetails](r.t, r.Node, "liveness").Trial)
			assert.Contains(r.t, r.Report(r.t).Diagnosis.Summary, "connection carries nothing")
		},
		"on a dead connection restart nothing, with no probe": func(r *rig) {
			r.callThroughMiddlebox().Forget()
			r.staysLiveAndUnsure()
		},
		"on a live connection restart nothing": func(r *rig) {
			r.callThroughMiddlebox(backends.WithProbe(r.probeAfresh))
			r.staysLiveAndUnsure()
		},
	})
}
