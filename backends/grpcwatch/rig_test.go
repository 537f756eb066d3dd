package grpcwatch_test

import (
	"context"
	"net"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	testpb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/grpc/status"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/internal/testkit/drill"
	"github.com/nodehealth/nodehealth/probes/grpchealth"
)

type (
	message = testpb.StreamingOutputCallRequest
	event   = testpb.StreamingOutputCallResponse
	upload  = grpc.ClientStreamingServer[testpb.StreamingInputCallRequest, testpb.StreamingInputCallResponse]
)

// service answers UnaryCall with the code that it is asked for. Its other methods do what a test says.
type service struct {
	testpb.UnimplementedTestServiceServer
	work func(context.Context) error
}

func (service) UnaryCall(_ context.Context, request *testpb.SimpleRequest) (*testpb.SimpleResponse, error) {
	return &testpb.SimpleResponse{}, status.Error(codes.Code(request.GetResponseStatus().GetCode()), "as asked")
}

func (s service) EmptyCall(ctx context.Context, _ *testpb.Empty) (*testpb.Empty, error) {
	return &testpb.Empty{}, s.work(ctx)
}

func (s service) StreamingOutputCall(request *message, stream grpc.ServerStreamingServer[event]) error {
	for range request.GetResponseParameters() {
		if err := stream.Send(&event{}); err != nil {
			return err
		}
	}
	return s.work(stream.Context())
}

func (s service) StreamingInputCall(stream upload) error { return s.work(stream.Context()) }

// rig is a running node, and a server. All that waits in it ends with the test.
type rig struct {
	*drill.Node
	testpb.TestServiceClient
	t    *testing.T
	ctx  context.Context
	addr string // of the server
	conn *grpc.ClientConn
	lock sync.Mutex // held until the test ends
	work sync.WaitGroup
}

// sideBySide gives each case a rig, in a process of its own.
func sideBySide(t *testing.T, cases map[string]func(*rig)) {
	t.Parallel()
	testkit.EachAlone(t, cases, func(t *testing.T, play func(*rig)) {
		r := &rig{t: t, ctx: t.Context(), Node: drill.NewNode(t, func(o *actors.Options) { o.NoTrials, o.FailureWindow = true, 2*drill.StallTimeout })}
		r.lock.Lock()
		context.AfterFunc(r.ctx, r.lock.Unlock)
		t.Cleanup(r.work.Wait)
		play(r)
	})
}

func (r *rig) connect(work func(context.Context) error, serverOptions []grpc.ServerOption, dialOptions []grpc.DialOption) *grpc.Server {
	listener, err := net.Listen("tcp", testkit.FreeAddr(r.t)) // so that no other server gets the port of one that has stopped
	require.NoError(r.t, err)
	server := grpc.NewServer(serverOptions...)
	testpb.RegisterTestServiceServer(server, service{work: work})
	grpchealth.Register(server, r.NodeHealth)
	r.work.Go(func() { _ = server.Serve(listener) })
	r.t.Cleanup(server.Stop)
	r.addr = listener.Addr().String()
	r.conn, err = grpc.NewClient("passthrough:///"+r.addr, append(dialOptions, grpc.WithTransportCredentials(insecure.NewCredentials()))...)
	require.NoError(r.t, err)
	r.t.Cleanup(func() { _ = r.conn.Close() })
	r.TestServiceClient = testpb.NewTestServiceClient(r.conn)
	return server
}

func (r *rig) deadlock(context.Context) error {
	r.lock.Lock()
	defer r.lock.Unlock()
	return nil
}

func (r *rig) hang(context.Context) error { <-r.ctx.Done(); return nil }

func (r *rig) ask(code codes.Code) {
	_, err := r.UnaryCall(r.ctx, &testpb.SimpleRequest{ResponseStatus: &testpb.EchoStatus{Code: int32(code)}})
	assert.Equal(r.t, code, status.Code(err))
}

func (r *rig) call(ctx context.Context) error {
	_, err := r.EmptyCall(ctx, &testpb.Empty{})
	return err
}

// watch reads a stream that starts with so many events, and returns what ends it.
func (r *rig) watch(ctx context.Context, events int) error {
	stream, err := r.StreamingOutputCall(ctx, &message{ResponseParameters: make([]*testpb.ResponseParameters, events)})
	for err == nil {
		_, err = stream.Recv()
	}
	return err
}

func (r *rig) send(ctx context.Context) error {
	stream, err := r.StreamingInputCall(ctx)
	if err == nil {
		_, err = stream.CloseAndRecv()
	}
	return err
}
