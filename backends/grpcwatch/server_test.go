package grpcwatch_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	testpb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/grpc/status"

	"github.com/nodehealth/nodehealth/backends/grpcwatch"
	"github.com/nodehealth/nodehealth/internal/testkit/drill"
	"github.com/nodehealth/nodehealth/messages"
)

const (
	api     = "routes/api"
	methods = "/grpc.testing.TestService/"
)

func (r *rig) serve(work func(context.Context) error, outer ...grpc.ServerOption) {
	options, err := grpcwatch.Server(r.NodeHealth, "api")
	require.NoError(r.t, err)
	r.connect(work, append(outer, options...), nil)
}

func (r *rig) routes(t require.TestingT) *messages.RoutesDetails {
	return drill.Details[*messages.RoutesDetails](t, r.Node, api)
}

func (r *rig) awaitInFlight(count int64) {
	drill.Eventually(r.t, func(c *assert.CollectT) { require.Equal(c, count, r.routes(c).InFlight) })
}

func (r *rig) awaitCounts(method string, requests, failed uint64) {
	r.t.Helper()
	drill.Eventually(r.t, func(c *assert.CollectT) {
		route := r.routes(c).Routes[method]
		require.Equal(c, []uint64{requests, failed}, []uint64{route.Requests, route.Failed})
	})
}

// leave gives up on a call once it has arrived.
func (r *rig) leave(call func(context.Context) error) {
	ctx, leave := context.WithCancel(r.ctx)
	defer leave()
	before := r.routes(r.t).InFlight
	r.work.Go(func() { _ = call(ctx) })
	r.awaitInFlight(before + 1)
}

func (r *rig) stallsWith(sentence string) {
	r.t.Helper()
	r.Await("liveness", messages.Down, messages.ReasonStalled)
	drill.Eventually(r.t, func(c *assert.CollectT) { require.Regexp(c, sentence, fmt.Sprint(r.Report(c).Evidence)) })
}

func TestAWatchedServer(t *testing.T) {
	sideBySide(t, map[string]func(*rig){
		"stalls on a lock, while other methods work": func(r *rig) {
			r.serve(r.deadlock)
			r.work.Go(func() { _ = r.call(r.ctx) })
			r.ask(codes.OK)
			r.stallsWith(methods + `EmptyCall" .* at rig_test.go:\d+, waiting on a mutex`)
			assert.Equal(r.t, messages.Up, r.routes(r.t).Routes[methods+"UnaryCall"].Status)
		},
		"and on a lock in a stream": func(r *rig) {
			r.serve(r.deadlock)
			r.work.Go(func() { _ = r.watch(r.ctx, 1) })
			r.stallsWith(methods + `StreamingOutputCall" .* waiting on a mutex`)
		},
		"and on a channel, once the caller has left": func(r *rig) {
			r.serve(r.hang)
			r.leave(r.call)
			r.stallsWith(methods + `EmptyCall" .* waiting on a channel receive`)
		},
		"and so does an upload": func(r *rig) {
			r.serve(r.hang)
			r.leave(r.send)
			r.stallsWith(methods + "StreamingInputCall")
		},
		"takes nothing that is long on purpose for a stall": func(r *rig) {
			arrived := make(chan struct{}, 4)
			r.serve(func(ctx context.Context) error { arrived <- struct{}{}; return r.hang(ctx) })
			r.Never("a route was in trouble", func(change messages.Change) bool { return change.Path == api && change.Status != messages.Up })
			// A stream is in flight before its first message is read. If its caller left then, the handler would never run.
			watching, leave := context.WithCancel(r.ctx)
			r.work.Go(func() { _ = r.watch(watching, 0) })
			<-arrived
			leave()
			r.work.Go(func() { _ = r.call(r.ctx) })
			r.work.Go(func() { _ = r.send(r.ctx) })
			r.work.Go(func() { _ = r.watch(r.ctx, 1) })
			r.awaitInFlight(4)
			r.Outlast(3 * drill.StallTimeout / 2)
			assert.True(r.t, r.Live())
		},
		"counts the server's errors, and not the callers'": func(r *rig) {
			r.serve(nil)
			for code := range codes.Unauthenticated + 1 {
				r.ask(code)
			}
			r.awaitCounts(methods+"UnaryCall", 15, 5)
			r.Await(api, messages.Up, "")
		},
		"is degraded by a method that fails, unary or not": func(r *rig) {
			r.serve(func(context.Context) error { return errors.New("no such table") })
			for range 3 {
				assert.ErrorContains(r.t, r.call(r.ctx), "no such table")
				assert.ErrorContains(r.t, r.watch(r.ctx, 1), "no such table")
			}
			r.Await(api, messages.Degraded, messages.ReasonMostlyFailing)
			r.awaitCounts(methods+"StreamingOutputCall", 3, 3)
			assert.True(r.t, r.Ready() && r.Live())
		},
		"holds no caller's deadline against a method": func(r *rig) {
			r.serve(func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() })
			r.ask(codes.OK)
			for range 3 {
				brief, cancel := context.WithTimeout(r.ctx, 50*time.Millisecond)
				assert.Equal(r.t, codes.DeadlineExceeded, status.Code(r.call(brief)))
				cancel()
			}
			r.awaitInFlight(0)
			assert.NotContains(r.t, r.routes(r.t).Routes, methods+"EmptyCall")
		},
		"lets a panic go on": func(r *rig) {
			r.serve(func(context.Context) error { panic("a bug") },
				grpc.ChainUnaryInterceptor(func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (_ any, err error) {
					defer func() { err = fmt.Errorf("recovered %v", recover()) }()
					return handler(ctx, request)
				}))
			assert.ErrorContains(r.t, r.call(r.ctx), "recovered a bug")
			r.awaitCounts(methods+"EmptyCall", 1, 1)
			r.awaitInFlight(0)
		},
		"counts the health service for nothing": func(r *rig) {
			r.serve(nil)
			health := healthpb.NewHealthClient(r.conn)
			_, err := health.Check(r.ctx, &healthpb.HealthCheckRequest{})
			require.NoError(r.t, err)
			watch, err := health.Watch(r.ctx, &healthpb.HealthCheckRequest{})
			require.NoError(r.t, err)
			_, err = watch.Recv()
			require.NoError(r.t, err)
			assert.Equal(r.t, &messages.RoutesDetails{Routes: map[string]messages.RouteDetails{}}, r.routes(r.t))
		},
		"takes no name that a caller made up": func(r *rig) {
			r.serve(nil, grpc.UnknownServiceHandler(func(any, grpc.ServerStream) error { return status.Error(codes.NotFound, "no") }))
			assert.Error(r.t, r.conn.Invoke(r.ctx, "/made.Up/Name", &testpb.Empty{}, &testpb.Empty{}))
			r.awaitCounts("other", 1, 0)
		},
		"refuses a mistake in its wiring": func(r *rig) {
			_, err := grpcwatch.Server(nil, "api")
			assert.ErrorContains(r.t, err, "runtime is nil")
			_, err = grpcwatch.Server(r.NodeHealth, "a/b")
			assert.ErrorContains(r.t, err, "with no /")
			_, err = grpcwatch.Client(nil, "payments")
			assert.ErrorContains(r.t, err, "runtime is nil")
		},
	})
}
