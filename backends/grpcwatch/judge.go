package grpcwatch

import (
	"context"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends/internal/wiring"
)

// meaning is what a status code says of a method that this node serves, and of a service that it calls.
type meaning struct{ served, called wiring.Outcome }

// meanings has every code that gRPC defines. Any other is a failure.
var meanings = map[codes.Code]meaning{
	codes.OK: {wiring.Answer, wiring.Answer},

	// The server did its job, and said no.
	codes.InvalidArgument:    {wiring.Answer, wiring.Answer},
	codes.NotFound:           {wiring.Answer, wiring.Answer},
	codes.AlreadyExists:      {wiring.Answer, wiring.Answer},
	codes.FailedPrecondition: {wiring.Answer, wiring.Answer},
	codes.Aborted:            {wiring.Answer, wiring.Answer},
	codes.OutOfRange:         {wiring.Answer, wiring.Answer},

	// Any stranger can make a server return these. A client that gets nothing else has the wrong credentials or
	// version.
	codes.Unauthenticated:  {wiring.Answer, wiring.Doubtful},
	codes.PermissionDenied: {wiring.Answer, wiring.Doubtful},
	codes.Unimplemented:    {wiring.Answer, wiring.Doubtful},

	// One caller's quota, or a server that is full. The work that is refused must wait either way.
	codes.ResourceExhausted: {wiring.Doubtful, wiring.Failure},
	// The caller has not given up, so something else was cancelled, or its connection was closed.
	codes.Canceled: {wiring.Doubtful, wiring.Doubtful},

	codes.Unknown:          {wiring.Failure, wiring.Failure},
	codes.Internal:         {wiring.Failure, wiring.Failure},
	codes.Unavailable:      {wiring.Failure, wiring.Failure},
	codes.DataLoss:         {wiring.Failure, wiring.Failure},
	codes.DeadlineExceeded: {wiring.Failure, wiring.Failure},
}

func isHealthCheck(method string) bool { return strings.HasPrefix(method, "/grpc.health.v1.Health/") }

// judgeServed returns the error to record for a method that this node served. A route is judged by its share of
// failures, so a doubtful request is left out of that share.
func judgeServed(ctx context.Context, request *actors.Request, err error) error {
	switch outcome := meanings[status.Code(err)].served; {
	case outcome == wiring.Answer:
		return nil
	case outcome == wiring.Doubtful, wiring.Over(ctx): // the deadline is the caller's, and may be too short for any server
		request.Ignore()
		return nil
	default:
		return err
	}
}

// isRefusal takes the error of a call that never got a stream, and reports whether gRPC itself refused the call,
// as it does for invalid metadata or an unknown compressor. A server that cannot be reached gives another code.
func isRefusal(err error) bool { return status.Code(err) == codes.Internal }

// judgeCalled returns the error to record for a call.
func judgeCalled(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	switch reply := status.Convert(err); {
	case reply.Code() == codes.Canceled && wiring.Cancelled(ctx):
		return context.Canceled
	case reply.Code() == codes.DeadlineExceeded && wiring.Over(ctx):
		return context.DeadlineExceeded // an operation that is meant to block does not count this as a failure
	case reply.Code() == codes.ResourceExhausted && strings.Contains(reply.Message(), "larger than max"),
		reply.Code() == codes.Internal && strings.HasPrefix(reply.Message(), "grpc: error while marshaling"):
		return wiring.ErrRuined
	default:
		return meanings[reply.Code()].called.Of(err)
	}
}
