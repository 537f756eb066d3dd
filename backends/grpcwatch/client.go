package grpcwatch

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/peer"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends"
	"github.com/nodehealth/nodehealth/backends/internal/wiring"
)

// Dependency is a service that the node calls.
type Dependency struct {
	// DialOptions are for each connection to the service. Give them after your own interceptors, so that each retry is
	// recorded. They turn keep-alives on, at an interval that every server allows. To set another interval, give your
	// own option after them.
	DialOptions []grpc.DialOption
	// Store is for [actors.WaitsOn], and for marking an operation as required or as meant to block.
	Store *actors.Store
}

// Client watches a service as a secondary store that needs no probe. Work that hangs in a call to the service is not
// mistaken for a deadlock. Calls are recorded under their method, as in "shop.Payments.Charge", or under the name given
// to [backends.WithOperation]. The options are [backends.WithProbe], [backends.AsPrimary] and [backends.StoreOptions].
func Client(health *actors.NodeHealth, name string, options ...backends.Option) (*Dependency, error) {
	store, err := wiring.AddDependency(health, name, options)
	if err != nil {
		return nil, err
	}
	c := client{store, &pulse{health: health}}
	dialOptions := []grpc.DialOption{
		grpc.WithChainUnaryInterceptor(c.unary), grpc.WithChainStreamInterceptor(c.stream), grpc.WithKeepaliveParams(keepAlive),
	}
	return &Dependency{dialOptions, store}, nil
}

type client struct {
	store *actors.Store
	pulse *pulse
}

// operation replaces the slashes in the method, because the name of an operation may not have any.
func (c client) operation(ctx context.Context, method string) *actors.Operation {
	return c.store.Operation(wiring.Operation(ctx, strings.ReplaceAll(strings.TrimPrefix(method, "/"), "/", ".")))
}

func (c client) unary(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) (err error) {
	if isHealthCheck(method) {
		return invoke(ctx, method, request, reply, conn, options...)
	}
	_ = c.operation(ctx, method).Do(ctx, func(ctx context.Context) error { // the caller gets what gRPC gave
		var reached peer.Peer // gRPC fills it in once the call has a stream
		err = invoke(ctx, method, request, reply, conn, append(slices.Clip(options), grpc.Peer(&reached))...)
		if reached.Addr == nil && isRefusal(err) {
			return wiring.ErrRuined
		}
		return c.pulse.explain(conn, judgeCalled(ctx, err))
	})
	return err
}

func (c client) stream(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, options ...grpc.CallOption) (grpc.ClientStream, error) {
	if isHealthCheck(method) || wiring.Over(ctx) {
		return open(ctx, desc, conn, method, options...)
	}
	operation := c.operation(ctx, method)
	call := operation.Begin()
	defer call.Discard() // a stream opens before the server has answered, so opening is not a success
	stream, err := open(ctx, desc, conn, method, options...)
	switch {
	case isRefusal(err):
		call.End(wiring.ErrRuined)
		return nil, err
	case err != nil:
		call.End(c.pulse.explain(conn, judgeCalled(ctx, err)))
		return nil, err
	}
	return &clientStream{ClientStream: stream, ctx: ctx, operation: operation, oneReply: !desc.ServerStreams, pulse: c.pulse, conn: conn}, nil
}

// clientStream counts each message that comes as a success, and then how the stream ends.
type clientStream struct {
	grpc.ClientStream
	ctx       context.Context // the caller's, since the stream's own ends with the stream
	operation *actors.Operation
	pulse     *pulse
	conn      *grpc.ClientConn
	oneReply  bool
	ended     bool // only RecvMsg uses it, and gRPC allows one RecvMsg at a time
}

// SendMsg is a call under way, because it waits while the server does not read. Its error is not recorded, because
// RecvMsg returns the cause.
func (s *clientStream) SendMsg(message any) error {
	call := s.operation.Begin()
	defer call.Discard()
	return s.ClientStream.SendMsg(message)
}

func (s *clientStream) RecvMsg(message any) error {
	switch {
	case s.ended:
		return s.ClientStream.RecvMsg(message)
	case s.oneReply:
		s.ended = true
		call := s.operation.Begin()
		defer call.Discard()
		err := s.ClientStream.RecvMsg(message)
		call.End(s.pulse.explain(s.conn, judgeCalled(s.ctx, err)))
		return err
	}
	// A stream may be quiet for hours. So this wait is not a call under way, and a caller that ends the wait has seen
	// no failure.
	err := s.ClientStream.RecvMsg(message)
	s.ended = err != nil
	switch {
	case err == nil, errors.Is(err, io.EOF):
		s.operation.Record(nil)
	case !wiring.Over(s.ctx):
		s.operation.Record(judgeCalled(s.ctx, err))
	}
	return err
}
