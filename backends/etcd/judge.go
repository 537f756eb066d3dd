package etcd

import (
	"context"
	"strings"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/nodehealth/nodehealth/backends/internal/wiring"
)

// outcomes has every error of etcd's that a recorded call can get, as a test checks. The errors' gRPC codes mislead: a
// refused password and an empty key share one code, and so do "not leader" and "lease exists".
var outcomes = wiring.Table[error]{
	// The quorum has taken the request, and its data says no.
	wiring.Answer: {
		rpctypes.ErrGRPCKeyNotFound, rpctypes.ErrGRPCCompacted, rpctypes.ErrGRPCFutureRev,
		rpctypes.ErrGRPCLeaseNotFound, rpctypes.ErrGRPCLeaseExist, rpctypes.ErrGRPCLeaseTTLTooLarge,
	},
	// A member refuses these on sight, with or without a quorum.
	wiring.Ruined: {
		rpctypes.ErrGRPCEmptyKey, rpctypes.ErrGRPCValueProvided, rpctypes.ErrGRPCLeaseProvided, rpctypes.ErrGRPCTooManyOps,
		rpctypes.ErrGRPCDuplicateKey, rpctypes.ErrGRPCInvalidSortOption, rpctypes.ErrGRPCRequestTooLarge,
	},
	wiring.Failure: {
		// Full, overrun or damaged
		rpctypes.ErrGRPCNoSpace, rpctypes.ErrGRPCRequestTooManyRequests, rpctypes.ErrGRPCCorrupt,
		// No quorum, or a member that cannot serve
		rpctypes.ErrGRPCNoLeader, rpctypes.ErrGRPCNotLeader, rpctypes.ErrGRPCLeaderChanged, rpctypes.ErrGRPCNotCapable,
		rpctypes.ErrGRPCStopped, rpctypes.ErrGRPCUnhealthy, rpctypes.ErrGRPCNotSupportedForLearner, rpctypes.ErrGRPCClusterIDMismatch,
		rpctypes.ErrGRPCTimeout, rpctypes.ErrGRPCTimeoutDueToLeaderFail, rpctypes.ErrGRPCTimeoutDueToConnectionLost,
		rpctypes.ErrGRPCTimeoutWaitAppliedIndex, rpctypes.ErrGRPCCanceled, rpctypes.ErrGRPCDeadlineExceeded,
		// It will not work for this node
		rpctypes.ErrGRPCAuthFailed, rpctypes.ErrGRPCUserEmpty, rpctypes.ErrGRPCUserNotFound, rpctypes.ErrGRPCPermissionDenied,
		rpctypes.ErrGRPCInvalidClientAPIVersion,
	},
	wiring.Doubtful: {
		// The driver fetches a new token and tries again, so these matter only if that never helps.
		rpctypes.ErrGRPCInvalidAuthToken, rpctypes.ErrGRPCAuthOldRevision,
		// A user name was given, and the cluster asks for none.
		rpctypes.ErrGRPCAuthNotEnabled,
	},
}

func outcomeOf(err error) wiring.Outcome {
	reply := status.Convert(err)
	// An error is found by its text, as the driver does, because versions of etcd give one error different codes.
	if outcome, listed := outcomes.Find(func(known error) bool { return rpctypes.ErrorDesc(known) == reply.Message() }); listed {
		return outcome
	}
	switch reply.Code() {
	case codes.ResourceExhausted:
		if strings.Contains(reply.Message(), "larger than max") { // gRPC's own limit on a message, at either end
			return wiring.Ruined
		}
	case codes.InvalidArgument, codes.OutOfRange, codes.NotFound, codes.AlreadyExists, codes.FailedPrecondition:
		return wiring.Doubtful
	}
	return wiring.Failure
}

// judge returns what to record for a call that ended with err.
func judge(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	return outcomeOf(err).Of(clientv3.ContextError(ctx, err))
}
