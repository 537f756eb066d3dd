//go:build unix

package etcd_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends"
	"github.com/nodehealth/nodehealth/backends/etcd"
	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/internal/testkit/drill"
	"github.com/nodehealth/nodehealth/messages"
)

func put(client *etcd.Client) func(context.Context) error {
	return func(ctx context.Context) error { return second(client.Put(ctx, "k", "v")) }
}

// keepCalling repeats call until the test ends.
func keepCalling(t *testing.T, call func(context.Context) error) {
	go func() {
		for ; t.Context().Err() == nil; time.Sleep(20 * time.Millisecond) {
			_ = call(t.Context())
		}
	}()
}

func TestDrillNoSpace(t *testing.T) {
	testkit.Aside(t, func(t *testing.T) {
		_, endpoints := startCluster(t, 1, "--quota-backend-bytes", "1000000")
		ctx, idle, reader, writer := t.Context(), drill.NewNode(t), drill.NewNode(t, drill.Patient), drill.NewNode(t)
		writer.StayLive()
		open(t, idle, endpoints, backends.AsPrimary())
		reads, writes := open(t, reader, endpoints, backends.AsPrimary()), open(t, writer, endpoints, backends.AsPrimary())
		lease, err := writes.Grant(ctx, 600)
		require.NoError(t, err)
		idle.AwaitReady(true)
		keepCalling(t, func(ctx context.Context) error { return second(reads.Get(ctx, "k")) })
		keepCalling(t, func(ctx context.Context) error { return second(writes.KeepAliveOnce(ctx, lease.ID)) })

		// It would pass the quota, and so is refused, and leaves room once the alarm is disarmed.
		require.ErrorIs(t, second(writes.Put(ctx, "large", strings.Repeat("x", 1_100_000))), rpctypes.ErrNoSpace)
		awaitSuccess := writer.Insist(put(writes))
		for _, node := range []*drill.Node{idle, reader} {
			drill.Eventually(t, func(c *assert.CollectT) {
				require.Contains(c, node.Store(c, path).LastError, "alarm NOSPACE on member")
			})
		}
		idle.AwaitReady(false)
		reader.Await(path, messages.Degraded, messages.ReasonRecentFailures)
		writer.AwaitReady(false) // although its keep-alives succeed
		writer.AwaitHeldBy("leases")

		require.NoError(t, second(writes.AlarmDisarm(ctx, &clientv3.AlarmMember{})))
		awaitSuccess()
		idle.Await(path, messages.Up, "")
		writer.Await(path, messages.Up, "")
		reader.AwaitFailing(path)
	})
}

func TestInputThatRuinsACallCountsAsNothing(t *testing.T) {
	t.Parallel()
	_, endpoints := startCluster(t, 1)
	ctx, node := t.Context(), drill.NewNode(t, drill.Patient)
	client := open(t, node, endpoints, backends.AsPrimary())
	roomy, err := etcd.OpenConfig(node.NodeHealth, "roomy", clientv3.Config{Endpoints: []string{endpoints}, MaxCallSendMsgSize: 8 << 20}, backends.AsPrimary())
	require.NoError(t, err)
	defer roomy.Close()
	node.AwaitReady(true)

	require.ErrorIs(t, second(client.Put(ctx, "k", strings.Repeat("x", 1600<<10))), rpctypes.ErrRequestTooLarge)
	require.ErrorContains(t, second(client.Put(ctx, "k", strings.Repeat("x", 3<<20))), "trying to send message larger than max")
	require.ErrorContains(t, second(roomy.Put(ctx, "k", strings.Repeat("x", 3<<20))), "received message larger than max")
	require.ErrorIs(t, second(client.Put(ctx, "", "v")), rpctypes.ErrEmptyKey)
	require.ErrorIs(t, second(client.Txn(ctx).Then(clientv3.OpPut("k", "a"), clientv3.OpPut("k", "b")).Commit()), rpctypes.ErrDuplicateKey)
	node.AwaitCalls(path, messages.CallCounts{Cancelled: 4})
	node.AwaitCalls("stores/roomy", messages.CallCounts{Cancelled: 1})
	node.Await(path, messages.Up, "")
}

func TestCallsThatDoNotReturnAreSeen(t *testing.T) {
	testkit.Aside(t, func(t *testing.T) {
		_, endpoints := startCluster(t, 1)
		box, node := drill.NewMiddlebox(t, endpoints), drill.NewNode(t, func(o *actors.Options) { o.FailureWindow = time.Hour })
		client := open(t, node, box.Addr, backends.AsPrimary())
		lease, err := client.Grant(t.Context(), 600)
		require.NoError(t, err)

		box.Forget()
		node.Insist(put(client))
		node.Await(messages.PathLiveness, messages.Degraded, messages.ReasonUnclear)

		short, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		require.Error(t, second(client.KeepAliveOnce(short, lease.ID)))
		node.AwaitFailing(path, "keepalive")
	})
}

// gRPC allows no ping sooner than ten seconds.
func TestSoakAConnectionThatDiedUnnoticedIsReplaced(t *testing.T) {
	testkit.OnlyInSoak(t)
	_, endpoints := startCluster(t, 1)
	box, node := drill.NewMiddlebox(t, endpoints), drill.NewNode(t, drill.Patient)
	client := open(t, node, box.Addr)
	require.NoError(t, put(client)(t.Context()))
	box.Forget()
	node.Insist(put(client))()
}

func TestAClientThatIsClosedForGoodNeedsARestartOnceEtcdAnswers(t *testing.T) {
	t.Parallel()
	members, endpoints := startCluster(t, 1)
	node := drill.NewNode(t)
	client := open(t, node, endpoints, backends.AsPrimary())
	node.AwaitReady(true)

	members[0].Pause()
	node.AwaitReady(false)
	require.NoError(t, client.Client.Close()) // as a library might that was given it
	short, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	require.Error(t, put(client)(short))
	node.Outlast(2 * node.Options().StoreDownAfter)
	require.True(t, node.Live())

	members[0].Resume()
	node.AwaitStall(messages.StallRestart)
}

func TestAUserWithFewRightsStillLearnsOfAnAlarm(t *testing.T) {
	t.Parallel()
	_, endpoints := startCluster(t, 1, "--quota-backend-bytes", "1000000", "--bcrypt-cost", "4")
	ctx, node := t.Context(), drill.NewNode(t, drill.Patient)
	admin := open(t, drill.NewNode(t, drill.Patient), endpoints)
	for _, user := range []string{"root", "app"} {
		require.NoError(t, second(admin.UserAdd(ctx, user, "hunter2")))
		require.NoError(t, second(admin.RoleAdd(ctx, user)))
		require.NoError(t, second(admin.UserGrantRole(ctx, user, user)))
	}
	require.NoError(t, second(admin.RoleGrantPermission(ctx, "app", "k", "", clientv3.PermissionType(clientv3.PermReadWrite))))
	require.NoError(t, second(admin.AuthEnable(ctx)))
	config := clientv3.Config{Endpoints: []string{endpoints}, Username: "app", Password: "hunter2"}
	client, err := etcd.OpenConfig(node.NodeHealth, "leases", config, backends.AsPrimary())
	require.NoError(t, err)
	defer client.Close()
	node.Outlast(2 * node.Options().SampleInterval)
	node.Await(path, messages.Up, "")

	require.ErrorIs(t, second(client.Put(ctx, "k", strings.Repeat("x", 1_100_000))), rpctypes.ErrNoSpace)
	drill.Eventually(t, func(c *assert.CollectT) { require.Contains(c, node.Store(c, path).LastError, "alarm NOSPACE") })
}
