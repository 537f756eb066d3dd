//go:build unix

package etcd_test

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/nodehealth/nodehealth/backends"
	"github.com/nodehealth/nodehealth/backends/etcd"
	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/internal/testkit/drill"
	"github.com/nodehealth/nodehealth/messages"
)

const path = "stores/leases"

// startCluster returns the members, and their endpoints as one string.
func startCluster(t *testing.T, size int, flags ...string) (members []*drill.Process, endpoints string) {
	program := testkit.Program(t, "etcd", "sudo apt-get install etcd-server")
	var peers, initial, clients []string
	for i := range size {
		peers = append(peers, "http://"+testkit.FreeAddr(t))
		initial = append(initial, fmt.Sprintf("m%d=%s", i, peers[i]))
	}
	for i, peer := range peers {
		addr, dir := testkit.FreeAddr(t), t.TempDir()
		clients = append(clients, addr)
		members = append(members, drill.Serve(t, addr, func() *exec.Cmd {
			return exec.Command(program, append([]string{"--name", fmt.Sprint("m", i), "--data-dir", dir, "--initial-cluster", strings.Join(initial, ","),
				"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer,
				"--listen-client-urls", "http://" + addr, "--advertise-client-urls", "http://" + addr,
				"--heartbeat-interval", "50", "--election-timeout", "500"}, flags...)...)
		}))
	}
	return members, strings.Join(clients, ",")
}

func open(t *testing.T, node *drill.Node, endpoints string, opts ...backends.Option) *etcd.Client {
	client, err := etcd.Open(node.NodeHealth, "leases", endpoints, opts...)
	require.NoError(t, err)
	t.Cleanup(func() { client.Close() })
	return client
}

func second[T any](_ T, err error) error { return err }

func TestDrillOutages(t *testing.T) {
	testkit.Aside(t, func(t *testing.T) {
		members, endpoints := startCluster(t, 1)
		drill.Outages(t, members[0], func(t *testing.T, node *drill.Node) []drill.Client {
			client := open(t, node, endpoints, backends.AsPrimary())
			return []drill.Client{{
				Path: "stores/leases", Close: func() { client.Close() }, Connections: 2,
				Call: func(ctx context.Context) error { return second(client.Put(ctx, "k", "v")) },
			}}
		})
	})
}

func TestDrillLostQuorum(t *testing.T) {
	t.Parallel()
	members, endpoints := startCluster(t, 3)
	// A member listens at once, but serves no client until it has announced itself through a quorum. One that had not
	// done so before the quorum was lost would never answer.
	for _, member := range members {
		require.NoError(t, second(open(t, drill.NewNode(t, drill.Patient), member.Addr).Get(t.Context(), "k")))
	}
	node := drill.NewNode(t)
	node.StayLive()
	client := open(t, node, endpoints)
	group, err := node.AddLeaseGroup("bank", 1, client.Store)
	require.NoError(t, err)
	require.NoError(t, group.SetOwned([]int{0}))
	group.SetRunning(true)
	node.Await("ownership/bank", messages.Up, "")

	members[0].Pause()
	lost := time.Now()
	drill.Eventually(t, func(c *assert.CollectT) { // two of three are a quorum
		details := drill.Details[*messages.LeaseGroupDetails](c, node, "ownership/bank")
		require.True(c, details.LeaseStore.LastSuccess.After(lost.Add(time.Second)))
	})
	node.Await("ownership/bank", messages.Up, "")

	members[1].Kill()
	survivor, err := etcd.Open(node.NodeHealth, "survivor", members[2].Addr, backends.AsSecondary())
	require.NoError(t, err)
	defer survivor.Close()
	drill.Eventually(t, func(c *assert.CollectT) { // it goes on answering from its own copy, which must not hide the outage
		require.NoError(c, second(survivor.Get(t.Context(), "k", clientv3.WithSerializable())))
		require.Equal(c, messages.ReasonLeaseStoreDown, node.Report(c).Find("ownership/bank").Reason)
	})
	require.False(t, node.Ready())
	node.Await("secondaryStores/survivor", messages.Down, messages.ReasonNeverConnected)

	members[0].Resume()
	node.Await("ownership/bank", messages.Up, "")
	node.AwaitReady(true)
}

func TestAnswersAndFailures(t *testing.T) {
	t.Parallel()
	members, endpoints := startCluster(t, 1)
	node, ctx := drill.NewNode(t, drill.Patient), t.Context()
	client := open(t, node, endpoints, backends.AsPrimary())
	node.AwaitReady(true)

	lease, err := client.Grant(ctx, 60)
	require.NoError(t, err)
	require.NoError(t, second(client.KeepAliveOnce(ctx, lease.ID)))
	lost, err := client.Txn(ctx).If(clientv3.Compare(clientv3.Version("k"), "=", 7)).Then(clientv3.OpPut("k", "v")).Commit()
	require.NoError(t, err)
	require.False(t, lost.Succeeded)
	require.ErrorIs(t, second(client.Put(ctx, "k", "v", clientv3.WithLease(404))), rpctypes.ErrLeaseNotFound)
	require.ErrorIs(t, second(client.Get(ctx, "k", clientv3.WithRev(404))), rpctypes.ErrFutureRev)
	node.AwaitCalls(path, messages.CallCounts{Succeeded: 5})

	members[0].Kill()
	drill.Eventually(t, func(c *assert.CollectT) {
		short, cancel := context.WithTimeout(backends.WithOperation(ctx, "renew"), 100*time.Millisecond)
		defer cancel()
		require.Error(c, second(client.Put(short, "k", "v")))
		require.Equal(c, []string{"renew"}, node.Store(c, path).FailingOperations)
	})
}

func TestBadEndpointsAreRefusedWithoutTheirPassword(t *testing.T) {
	node := drill.NewNode(t)
	for bad, cause := range map[string]string{
		"":                                "missing port",
		"127.0.0.1":                       "missing port",
		"127.0.0.1:port":                  "invalid port",
		"grpc://127.0.0.1:1":              "scheme",
		"http://root:hunter2@127.0.0.1:1": "takes no credentials",
	} {
		_, err := etcd.Open(node.NodeHealth, "leases", bad)
		require.ErrorContains(t, err, cause)
		require.NotContains(t, err.Error(), "hunter2")
	}
}
