package etcd

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/nodehealth/nodehealth/backends/internal/wiring"
)

// The driver keeps its list private, so this reads its source.
func TestEveryErrorOfEtcdIsInTheTableOnce(t *testing.T) {
	dir, err := exec.Command("go", "list", "-f", "{{.Dir}}", "go.etcd.io/etcd/api/v3/v3rpc/rpctypes").Output()
	require.NoError(t, err)
	source, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), "error.go"))
	require.NoError(t, err)
	var defined, listed []string
	for _, match := range regexp.MustCompile(`status\.Error\(codes\.\w+, "(.+)"\)`).FindAllStringSubmatch(string(source), -1) {
		defined = append(defined, match[1])
	}
	for _, errs := range append(outcomes[:], unrecorded) {
		for _, err := range errs {
			listed = append(listed, rpctypes.ErrorDesc(err))
		}
	}
	require.ElementsMatch(t, defined, listed)
}

func TestTheCodeAloneDecidesNothing(t *testing.T) {
	for err, want := range map[error]wiring.Outcome{
		rpctypes.ErrGRPCLeaseExist:             wiring.Answer,
		rpctypes.ErrGRPCNotLeader:              wiring.Failure,
		rpctypes.ErrGRPCNotSupportedForLearner: wiring.Failure,
		rpctypes.ErrGRPCAuthFailed:             wiring.Failure,
		rpctypes.ErrGRPCEmptyKey:               wiring.Ruined,
		rpctypes.ErrGRPCRequestTooManyRequests: wiring.Failure,
		context.DeadlineExceeded:               wiring.Failure,

		status.Error(codes.FailedPrecondition, "etcdserver: something new"):                       wiring.Doubtful,
		status.Error(codes.Unknown, "raft proposal dropped"):                                      wiring.Failure,
		status.Error(codes.ResourceExhausted, "a proxy's rate limit"):                             wiring.Failure,
		status.Error(codes.ResourceExhausted, "grpc: received message larger than max (9 vs. 8)"): wiring.Ruined,
	} {
		require.Equal(t, want, outcomeOf(err), err)
	}
}

// unrecorded belong to watches and administration, whose calls are not recorded. So the table leaves them out.
var unrecorded = []error{
	rpctypes.ErrGRPCWatchCanceled, rpctypes.ErrGRPCInvalidAuthMgmt,
	rpctypes.ErrGRPCMemberExist, rpctypes.ErrGRPCPeerURLExist, rpctypes.ErrGRPCMemberNotEnoughStarted, rpctypes.ErrGRPCMemberBadURLs,
	rpctypes.ErrGRPCMemberNotFound, rpctypes.ErrGRPCMemberNotLearner, rpctypes.ErrGRPCLearnerNotReady, rpctypes.ErrGRPCTooManyLearners,
	rpctypes.ErrGRPCBadLeaderTransferee, rpctypes.ErrGRPCRootUserNotExist, rpctypes.ErrGRPCRootRoleNotExist,
	rpctypes.ErrGRPCUserAlreadyExist, rpctypes.ErrGRPCRoleAlreadyExist, rpctypes.ErrGRPCRoleNotFound, rpctypes.ErrGRPCRoleEmpty,
	rpctypes.ErrGRPCPermissionNotGiven, rpctypes.ErrGRPCRoleNotGranted, rpctypes.ErrGRPCPermissionNotGranted,
	rpctypes.ErrGRPCWrongDowngradeVersionFormat, rpctypes.ErrGRPCInvalidDowngradeTargetVersion,
	rpctypes.ErrGRPCClusterVersionUnavailable, rpctypes.ErrGRPCDowngradeInProcess, rpctypes.ErrGRPCNoInflightDowngrade,
}
