package etcd

import (
	"context"
	"sync"

	"google.golang.org/grpc"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends/internal/wiring"
)

// stream records the stream of keep-alives, which is the only stream that needs a leader.
func (i *interceptor) stream(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, opts ...grpc.CallOption) (grpc.ClientStream, error) {
	operation := i.operation(ctx, method, conn)
	if operation == nil {
		return open(ctx, desc, conn, method, opts...)
	}
	opening := operation.Begin()
	defer opening.Discard()
	stream, err := open(ctx, desc, conn, method, opts...)
	if err != nil {
		i.endUpkeep(operation, &opening, judge(ctx, err))
		return nil, err
	}
	return &keepAlives{ClientStream: stream, ctx: ctx, calls: i, operation: operation}, nil
}

// keepAlives counts the time from a request to the next reply as a call under way. The driver sends and receives on
// different goroutines.
type keepAlives struct {
	grpc.ClientStream
	ctx       context.Context // the caller's, because any error cancels the stream's own context
	calls     *interceptor
	operation *actors.Operation

	mu      sync.Mutex
	call    actors.Call
	waiting bool // for a reply
}

func (s *keepAlives) SendMsg(message any) error {
	s.mu.Lock()
	if !s.waiting {
		s.call, s.waiting = s.operation.Begin(), true
	}
	s.mu.Unlock()
	err := s.ClientStream.SendMsg(message)
	if err != nil { // the error says only that the stream has ended, and RecvMsg may never be called
		call, _ := s.take()
		call.Discard()
	}
	return err
}

func (s *keepAlives) RecvMsg(message any) error {
	err := s.ClientStream.RecvMsg(message)
	call, waited := s.take()
	if !waited {
		if err != nil && wiring.Over(s.ctx) {
			return err // the host is done with a stream that owed it nothing
		}
		call = s.operation.Begin()
	}
	s.calls.endUpkeep(s.operation, &call, judge(s.ctx, err))
	return err
}

func (s *keepAlives) take() (call actors.Call, waited bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	call, waited = s.call, s.waiting
	s.call, s.waiting = actors.Call{}, false
	return call, waited
}
