//go:build unix

package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/nodehealth/nodehealth/internal/testkit"
)

// fleet is etcd and its members. They are child processes built without -race, which the cluster's providers fail.
type fleet struct {
	etcd    *testkit.Process
	client  *clientv3.Client
	members []*testkit.Process
	addrs   []string
}

func startFleet(t *testing.T, members int, flags ...string) (f fleet) {
	program, err := testkit.Build(".")
	require.NoError(t, err)
	endpoint, peer := testkit.FreeAddr(t), "http://"+testkit.FreeAddr(t)
	f.etcd = testkit.Start(t, exec.Command(testkit.Program(t, "etcd", "sudo apt-get install etcd-server"), "--data-dir", t.TempDir(),
		"--listen-client-urls", "http://"+endpoint, "--advertise-client-urls", "http://"+endpoint,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer))
	f.client, err = clientv3.New(clientv3.Config{Endpoints: []string{endpoint}})
	require.NoError(t, err)
	t.Cleanup(func() { f.client.Close() })

	for range members {
		addr := testkit.FreeAddr(t)
		f.members = append(f.members, testkit.Start(t, exec.Command(program, append(flags, "-etcd", endpoint, "-http", addr)...)))
		f.addrs = append(f.addrs, addr)
		await(t, "GET", addr+"/readyz", http.StatusOK, "")
	}
	for i, addr := range f.addrs { // one grain, wherever it is asked for
		require.Equal(t, fmt.Sprintln(i+1), await(t, "POST", addr+"/counters/visits", http.StatusOK, ""))
	}
	return f
}

func (f fleet) awaitListed(t *testing.T, members int64) {
	t.Helper()
	require.Eventually(t, func() bool {
		listed, err := f.client.Get(t.Context(), "/protoactor", clientv3.WithPrefix())
		return err == nil && listed.Count == members
	}, time.Minute, 50*time.Millisecond)
}

// stayLive fails the test if a member asks for a restart within d.
func (f fleet) stayLive(t *testing.T, d time.Duration) {
	t.Helper()
	for end := time.Now().Add(d); time.Now().Before(end); time.Sleep(100 * time.Millisecond) {
		for _, addr := range f.addrs {
			status, body := ask(t.Context(), t, "GET", addr+"/livez")
			require.Equal(t, http.StatusOK, status, body)
		}
	}
}

func TestDrillEvictionIsFatalOnThatMemberAlone(t *testing.T) {
	t.Parallel()
	f := startFleet(t, 3, "-lease", "6s")

	// A pause past its lease in etcd has the others drop a member. It learns of that when it wakes.
	f.members[0].Pause()
	f.awaitListed(t, 2)
	f.members[0].Resume()

	await(t, "GET", f.addrs[0]+"/livez", http.StatusServiceUnavailable, "fatal")
	for _, addr := range f.addrs[1:] {
		await(t, "POST", addr+"/counters/visits", http.StatusOK, "")
		await(t, "GET", addr+"/readyz", http.StatusOK, "")
		await(t, "GET", addr+"/livez", http.StatusOK, "") // a fatal is for good, so there was none
	}
}

func TestDrillEtcdIsFrozenForEightSeconds(t *testing.T) {
	t.Parallel()
	f := startFleet(t, 3)
	f.etcd.Pause()
	f.stayLive(t, 8*time.Second)
	f.etcd.Resume()

	f.stayLive(t, time.Second) // etcd looks for expired leases twice a second
	f.awaitListed(t, 3)
	for i, addr := range f.addrs {
		await(t, "GET", addr+"/readyz", http.StatusOK, "")
		require.Equal(t, fmt.Sprintln(i+4), await(t, "POST", addr+"/counters/visits", http.StatusOK, ""), "the grain has lived on")
	}
}

func TestDrillEtcdIsFrozenForLongerThanTheLeases(t *testing.T) {
	t.Parallel()
	f := startFleet(t, 3, "-lease", "3s")
	f.etcd.Pause()
	f.stayLive(t, 4*time.Second)
	f.etcd.Resume()

	// A member may renew its entry just before etcd expires it, so this makes sure that none is spared.
	_, err := f.client.Delete(t.Context(), "/protoactor", clientv3.WithPrefix())
	require.NoError(t, err)
	for _, addr := range f.addrs {
		await(t, "GET", addr+"/readyz", http.StatusServiceUnavailable, "evicted")
	}
	f.stayLive(t, time.Second) // each goes later, at a time of its own
}

func TestDrillAGrainIsBroken(t *testing.T) {
	t.Parallel()
	f := startFleet(t, 2, "-stall-timeout", "3s")
	const counters, system = "/health/actors/main.counter", "/health/actors/system"
	for _, addr := range f.addrs {
		await(t, "GET", addr+system, http.StatusOK, `"UP"`) // the cluster's own actors raise no alarm
	}

	await(t, "POST", f.addrs[0]+"/counters/visits/faults/mute", http.StatusOK, "")
	var visitors sync.WaitGroup
	for _, addr := range slices.Repeat(f.addrs, 4) {
		visitors.Go(func() {
			status, _ := ask(t.Context(), t, "POST", addr+"/counters/visits")
			assert.Equal(t, http.StatusServiceUnavailable, status)
		})
	}
	visitors.Wait()
	owner, other := f.addrs[0], f.addrs[1]
	require.Eventually(t, func() bool {
		owner, other = other, owner
		_, body := ask(t.Context(), t, "GET", owner+counters)
		return strings.Contains(body, "unanswered")
	}, time.Minute, 50*time.Millisecond)
	await(t, "GET", other+system, http.StatusOK, "unanswered")
	f.stayLive(t, time.Second)

	await(t, "POST", other+"/counters/visits/faults/deadlock", http.StatusOK, "")
	visitors.Go(func() { ask(t.Context(), t, "POST", other+"/counters/visits") })
	await(t, "GET", owner+"/livez/actor", http.StatusServiceUnavailable, "")
	visitors.Wait()
	await(t, "GET", other+"/livez", http.StatusOK, "")
}

func ask(ctx context.Context, t require.TestingT, method, url string) (status int, body string) {
	request, err := http.NewRequestWithContext(ctx, method, "http://"+url, nil)
	require.NoError(t, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	read, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(read)
}

func await(t *testing.T, method, url string, status int, text string) (body string) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		var got int
		got, body = ask(t.Context(), c, method, url)
		require.Equal(c, status, got, body)
		require.Contains(c, body, text)
	}, time.Minute, 50*time.Millisecond)
	return body
}
