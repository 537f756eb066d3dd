package etcd

import (
	"context"
	"errors"
	"slices"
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
	} else if !errors.Is(recorded, wiring.ErrMoot) {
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
