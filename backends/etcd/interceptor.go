package etcd

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/connectivity"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends/internal/wiring"
)

const authenticate = "/etcdserverpb.Auth/Authenticate"

// operations names the methods that need a quorum. Other methods are not recorded, because their success would hide a
// lost quorum.
var operations = map[string]string{
	"/etcdserverpb.KV/Range":             "get",
	"/etcdserverpb.KV/Put":               "put",
	"/etcdserverpb.KV/DeleteRange":       "delete",
	"/etcdserverpb.KV/Txn":               "txn",
	"/etcdserverpb.KV/Compact":           "compact",
	"/etcdserverpb.Lease/LeaseGrant":     "grant",
	"/etcdserverpb.Lease/LeaseRevoke":    "revoke",
	"/etcdserverpb.Lease/LeaseKeepAlive": "keepalive",
	authenticate:                         "authenticate",
}

// interceptor records the host's calls. It sits inside the driver's retries, so it sees each attempt.
type interceptor struct {
	store *actors.Store

	// lastFailed is the operation of the latest failure, until some call succeeds.
	lastFailed atomic.Pointer[actors.Operation]
	succeeded  atomic.Bool // a call has succeeded since watchAlarms last looked
	usedClosed atomic.Bool // a call was made on a connection that is closed for good
}

// operation returns nil for a call that is not recorded.
func (i *interceptor) operation(ctx context.Context, method string, conn *grpc.ClientConn) *actors.Operation {
	name, ok := operations[method]
	if !ok || wiring.Over(ctx) {
		return nil
	}
	if conn.GetState() == connectivity.Shutdown {
		i.usedClosed.Store(true)
		i.store.Operation(wiring.Operation(ctx, name)).Record(errClosed)
		return nil
	}
	return i.store.Operation(wiring.Operation(ctx, name))
}

func (i *interceptor) unary(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) (err error) {
	operation := i.operation(ctx, method, conn)
	switch {
	case operation == nil, serializable(request):
		return invoke(ctx, method, request, reply, conn, opts...)
	case method == authenticate:
		call := operation.Begin()
		defer call.Discard()
		err = invoke(ctx, method, request, reply, conn, opts...)
		if outcomeOf(err) != wiring.Doubtful { // doubtful here means that the cluster needs no login
			i.endUpkeep(operation, &call, judge(ctx, err))
		}
	default:
		_ = operation.Do(ctx, func(ctx context.Context) error {
			err = invoke(ctx, method, request, reply, conn, opts...)
			return i.note(operation, judge(ctx, err))
		})
	}
	return err
}

func (i *interceptor) note(operation *actors.Operation, recorded error) error {
	if recorded == nil {
		i.lastFailed.Store(nil)
		i.succeeded.Store(true)
	} else if !errors.Is(recorded, context.Canceled) {
		i.lastFailed.Store(operation)
	}
	return recorded
}

// endUpkeep ends a login or a keep-alive. Both go on working while etcd refuses every write, so their success must not
// end a run of another operation's failures.
func (i *interceptor) endUpkeep(operation *actors.Operation, call *actors.Call, recorded error) {
	if other := i.lastFailed.Load(); recorded == nil && other != nil && other != operation {
		call.Discard()
		return
	}
	call.End(i.note(operation, recorded))
}

// serializable reports whether a member answers request from its own copy.
func serializable(request any) bool {
	switch request := request.(type) {
	case *etcdserverpb.RangeRequest:
		return request.GetSerializable()
	case *etcdserverpb.TxnRequest:
		needsQuorum := func(op *etcdserverpb.RequestOp) bool { return !op.GetRequestRange().GetSerializable() }
		return !slices.ContainsFunc(request.GetSuccess(), needsQuorum) && !slices.ContainsFunc(request.GetFailure(), needsQuorum)
	}
	return false
}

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

	mu   sync.Mutex
	call actors.Call // zero unless a reply is awaited
}

func (s *keepAlives) SendMsg(message any) error {
	s.mu.Lock()
	if s.call == (actors.Call{}) {
		s.call = s.operation.Begin()
	}
	s.mu.Unlock()
	err := s.ClientStream.SendMsg(message)
	if err != nil { // the error says only that the stream has ended, and RecvMsg may never be called
		call := s.take()
		call.Discard()
	}
	return err
}

func (s *keepAlives) RecvMsg(message any) error {
	err := s.ClientStream.RecvMsg(message)
	call := s.take()
	if call == (actors.Call{}) {
		if err != nil && wiring.Over(s.ctx) {
			return err // the host is done with a stream that owed it nothing
		}
		call = s.operation.Begin()
	}
	s.calls.endUpkeep(s.operation, &call, judge(s.ctx, err))
	return err
}

func (s *keepAlives) take() actors.Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	call := s.call
	s.call = actors.Call{}
	return call
}
