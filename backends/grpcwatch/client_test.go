package grpcwatch_test

import (
	"context"
	"errors"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	testpb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/nodehealth/nodehealth/backends"
	"github.com/nodehealth/nodehealth/backends/grpcwatch"
	"github.com/nodehealth/nodehealth/internal/testkit/drill"
	"github.com/nodehealth/nodehealth/messages"
)

const payments = "secondaryStores/payments"

func (r *rig) dependOn(work func(context.Context) error, options ...backends.Option) *grpc.Server {
	dependency, err := grpcwatch.Client(r.NodeHealth, "payments", options...)
	require.NoError(r.t, err)
	return r.connect(work, nil, dependency.DialOptions)
}

// blamesPayments runs a job, which passes no context of its own on.
func (r *rig) blamesPayments(reason messages.Reason, work func(context.Context) error) {
	r.t.Helper()
	r.StayLive()
	job, err := r.AddJob("billing")
	require.NoError(r.t, err)
	r.work.Go(func() { _ = job.Do(r.ctx, func(context.Context) error { return work(r.ctx) }) })
	r.Await("liveness", messages.Degraded, reason)
	r.Outlast(drill.StallTimeout)
	drill.Eventually(r.t, func(c *assert.CollectT) {
		report := r.Report(c)
		require.Contains(c, report.Causes, payments)
		require.Contains(c, report.Find("liveness").Message, "payments")
	})
	assert.True(r.t, r.Ready())
}

func TestAWatchedClient(t *testing.T) {
	sideBySide(t, map[string]func(*rig){
		"troubles nothing before its first call, and its failures lapse": func(r *rig) {
			r.dependOn(nil).Stop()
			require.Equal(r.t, messages.Up, r.Report(r.t).Find(payments).Status)
			assert.Equal(r.t, codes.Unavailable, status.Code(r.call(r.ctx)))
			assert.Equal(r.t, codes.Unavailable, status.Code(r.watch(r.ctx, 0)))
			r.AwaitFailing(payments, "grpc.testing.TestService.EmptyCall", "grpc.testing.TestService.StreamingOutputCall")
			r.Await(payments, messages.Up, "")
		},
		"judges each code": func(r *rig) {
			r.dependOn(nil)
			for code := range codes.Unauthenticated + 1 {
				r.ask(code)
			}
			r.AwaitCalls(payments, messages.CallCounts{Succeeded: 7, Doubtful: 4, Failed: 6})
		},
		"counts its own bad input and health checks for nothing": func(r *rig) {
			r.dependOn(nil)
			_, err := r.UnaryCall(r.ctx, &testpb.SimpleRequest{ResponseSize: 1000}, grpc.MaxCallSendMsgSize(1))
			assert.Error(r.t, err)
			assert.Error(r.t, r.conn.Invoke(r.ctx, methods+"UnaryCall", "no message", &testpb.Empty{}))
			_, err = healthpb.NewHealthClient(r.conn).Check(r.ctx, &healthpb.HealthCheckRequest{})
			assert.NoError(r.t, err)
			r.AwaitCalls(payments, messages.CallCounts{Cancelled: 2})
		},
		"counts a call that gRPC refuses to send for nothing": func(r *rig) {
			r.dependOn(nil)
			for _, pair := range [][]string{{"bad key", "value"}, {"user", "line\nbreak"}, {"", "value"}} {
				ctx := metadata.AppendToOutgoingContext(r.ctx, pair...)
				assert.Equal(r.t, codes.Internal, status.Code(r.call(ctx)))
				assert.Equal(r.t, codes.Internal, status.Code(r.watch(ctx, 0)))
			}
			_, err := r.UnaryCall(r.ctx, &testpb.SimpleRequest{}, grpc.UseCompressor("unknown"))
			assert.Equal(r.t, codes.Internal, status.Code(err))
			r.AwaitCalls(payments, messages.CallCounts{Cancelled: 7})
			assert.Equal(r.t, messages.Up, r.Report(r.t).Find(payments).Status)
		},
		"counts a stream's messages, and how it ends": func(r *rig) {
			endings := make(chan error, 3)
			endings <- nil
			endings <- errors.New("a bug")
			endings <- errors.New("a bug")
			r.dependOn(func(context.Context) error { return <-endings })
			assert.ErrorIs(r.t, r.watch(r.ctx, 2), io.EOF)
			assert.ErrorContains(r.t, r.watch(r.ctx, 0), "a bug")
			assert.ErrorContains(r.t, r.send(r.ctx), "a bug")
			r.AwaitCalls(payments, messages.CallCounts{Succeeded: 3, Failed: 2})
		},
		"takes a quiet stream, and its deadline, for no trouble": func(r *rig) {
			r.dependOn(r.hang)
			// To connect and to open the stream are calls under way, which a busy machine makes long. The quiet comes after.
			_, err := healthpb.NewHealthClient(r.conn).Check(r.ctx, &healthpb.HealthCheckRequest{})
			require.NoError(r.t, err)
			ctx, cancel := context.WithTimeout(r.ctx, drill.StallTimeout)
			defer cancel()
			stream, err := r.StreamingOutputCall(ctx, &message{})
			require.NoError(r.t, err)
			r.Await(payments, messages.Up, "")
			r.Never("it was in trouble", func(change messages.Change) bool { return change.Path == payments && change.Status != messages.Up })
			_, err = stream.Recv()
			assert.Equal(r.t, codes.DeadlineExceeded, status.Code(err))
			r.AwaitCalls(payments, messages.CallCounts{})
		},
		"makes a job that hangs in it unclear": func(r *rig) {
			r.dependOn(r.hang)
			r.blamesPayments(messages.ReasonUnclear, r.call)
		},
		"and one that waits for the reply to an upload": func(r *rig) {
			r.dependOn(r.hang)
			r.blamesPayments(messages.ReasonUnclear, r.send)
		},
		"holds a job that retries it": func(r *rig) {
			r.dependOn(nil).Stop()
			r.blamesPayments(messages.ReasonHeld, func(ctx context.Context) error {
				for ctx.Err() == nil && r.call(ctx) != nil {
					time.Sleep(200 * time.Millisecond)
				}
				return nil
			})
		},
		"holds a job that hangs in it while its probe fails": func(r *rig) {
			r.dependOn(r.hang, backends.WithProbe(func(context.Context) error { return errors.New("not serving") }))
			r.blamesPayments(messages.ReasonHeld, r.call)
		},
	})
}
