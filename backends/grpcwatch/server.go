// Package grpcwatch watches both ends of gRPC, unary and streaming: the methods that a node serves, and the
// services that it calls.
//
//	options, err := grpcwatch.Server(health, "api")
//	server := grpc.NewServer(options...)
//
//	payments, err := grpcwatch.Client(health, "payments")
//	conn, err := grpc.NewClient(target, append(payments.DialOptions, credentials)...)
//
// Calls of the health service, grpc.health.v1, are not recorded at either end.
package grpcwatch

import (
	"context"
	"fmt"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/kinds/routes"
)

// Server returns the options that have a server watched under the path "routes/NAME". Each method is a route, and is
// judged alone:
//
//   - A method that is deadlocked fails liveness. A stream that is quiet does not.
//   - A method whose calls mostly end in a server error or a panic is DEGRADED. The panic is not recovered.
//
// The returned options are chained interceptors. Give them before your own interceptors, so that yours are watched too.
// Server takes the options of [actors.NodeHealth.AddRoutes].
func Server(health *actors.NodeHealth, name string, options ...actors.ComponentOption) ([]grpc.ServerOption, error) {
	if health == nil {
		return nil, fmt.Errorf("server %q: the health runtime is nil", name)
	}
	added, err := health.AddRoutes(name, options...)
	if err != nil {
		return nil, err
	}
	s := server{added}
	return []grpc.ServerOption{grpc.ChainUnaryInterceptor(s.unary), grpc.ChainStreamInterceptor(s.stream)}, nil
}

type server struct{ routes *actors.Routes }

func (s server) unary(ctx context.Context, message any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (reply any, err error) {
	if isHealthCheck(info.FullMethod) {
		return handler(ctx, message)
	}
	_ = s.routes.Do(ctx, info.FullMethod, func(request *actors.Request) error { // the caller gets what the handler gave
		noteCaller(ctx, request)
		reply, err = handler(ctx, message)
		return judgeServed(ctx, request, err)
	})
	return reply, err
}

func (s server) stream(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) (err error) {
	if isHealthCheck(info.FullMethod) {
		return handler(service, stream)
	}
	route := info.FullMethod
	if service == nil && info.IsClientStream && info.IsServerStream {
		route = "" // grpc.UnknownServiceHandler takes any name that a caller makes up
	}
	_ = s.routes.Do(stream.Context(), route, func(request *actors.Request) error {
		noteCaller(stream.Context(), request)
		if info.IsServerStream { // from the start, since a watch may have nothing to send for hours
			request.Streaming()
		}
		err = handler(service, serverStream{stream, request})
		return judgeServed(stream.Context(), request, err)
	})
	return err
}

// noteCaller records the caller's address. A client in this same process, such as a gateway, only waits for the
// request, and the runtime must not take it for the cause of a stall.
func noteCaller(ctx context.Context, request *actors.Request) {
	if caller, known := peer.FromContext(ctx); known && caller.Addr != nil {
		(*routes.Request)(request).CalledFrom(caller.Addr.String())
	}
}

// serverStream tells the request of each message.
type serverStream struct {
	grpc.ServerStream
	request *actors.Request
}

func (s serverStream) SendHeader(header metadata.MD) error {
	s.request.Moved()
	return s.ServerStream.SendHeader(header)
}

func (s serverStream) SendMsg(message any) error {
	s.request.Moved()
	return s.ServerStream.SendMsg(message)
}

func (s serverStream) RecvMsg(message any) error {
	err := s.ServerStream.RecvMsg(message)
	if err == nil { // a loop that spins on an error is not moving
		s.request.Moved()
	}
	return err
}
