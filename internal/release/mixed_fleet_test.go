//go:build unix

package release

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/actors/peers"
	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/internal/testkit/ledger"
	"github.com/nodehealth/nodehealth/messages"
)

const (
	lastRelease = "e85a5ff"
	// stallTimeout gives the gossip a third of its length to arrive, which is enough on a busy machine.
	stallTimeout = 9 * time.Second
	patience     = 3 * time.Minute
	pollGap      = 100 * time.Millisecond
)

// released is the ledger of the last release, built from the repository's history.
type released struct{ program, source string }

func buildReleased(t *testing.T) released {
	cache, err := os.UserCacheDir()
	require.NoError(t, err)
	// The folder is always the same, so that Go's build cache serves a later run.
	source := filepath.Join(cache, "nodehealth-tests", "release-"+lastRelease)
	require.NoError(t, os.MkdirAll(source, 0o755))
	r := released{program: filepath.Join(t.TempDir(), "ledger"), source: source}
	archive := filepath.Join(t.TempDir(), "source.tar")
	for _, args := range [][]string{
		{"git", "-C", "../..", "archive", "--output", archive, lastRelease},
		{"tar", "-xf", archive, "-C", source},
		{"go", "-C", source, "build", "-buildvcs=false", "-o", r.program, "./cmd/ledger"},
	} {
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Env = append(os.Environ(), "GOWORK=off")
		output, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s: %s", cmd, output)
	}
	return r
}

// deadlocksOnTheSameLine reports whether the fault actor-deadlock has the same place in both ledgers.
func (r released) deadlocksOnTheSameLine(t *testing.T) bool {
	lineIn := func(root string) int {
		source, err := os.ReadFile(filepath.Join(root, "cmd/ledger/internal/bank/account.go"))
		require.NoError(t, err)
		before, _, _ := strings.Cut(string(source), "a.frozen.Lock()")
		return strings.Count(before, "\n")
	}
	return lineIn(r.source) == lineIn("../..")
}

// start runs the released ledger as the node "old", and returns the address of its gossip.
func (r released) start(t *testing.T) (_ *ledger.Ledger, seed string) {
	seed = testkit.FreeGossipAddr(t).String()
	// Stalls on two different lines are two stalls, and wait for no turn. A stall with no line matches either.
	options := fmt.Sprintf("stallTimeout: %s\nnoStacks: %t", stallTimeout, !r.deadlocksOnTheSameLine(t))
	return ledger.Start(t, ledger.Config{Program: r.program, Options: options, Args: []string{"--id", "old", "--traffic", "0", "--gossip", seed}}), seed
}

func peersOf(report *messages.Report) *messages.PeersDetails {
	return report.Find(messages.PathPeers).Details.(*messages.PeersDetails)
}

func requireWellAmong(t *testing.T, l *ledger.Ledger, peers int) {
	t.Helper()
	report := l.AwaitReport("a node that is well and hears its peers", func(r *messages.Report) bool {
		return r.Ready && r.Find(messages.PathLiveness).Status == messages.Up && peersOf(r).InReach.Count == peers
	})
	for cause, count := range peersOf(report).Dropped {
		require.Zero(t, count, "%s dropped digests as %s", report.Node, cause)
	}
}

// takeTurns restarts each node that fails liveness. It returns their order, once each node has been restarted.
// With four nodes or fewer, only one may be down at a time.
func takeTurns(t *testing.T, count int, live func(n int) bool, restart func(n int)) (order []int) {
	failing := func() (nodes []int) {
		for n := range count {
			if !live(n) {
				nodes = append(nodes, n)
			}
		}
		return nodes
	}
	var firstIsBack time.Time
	for len(order) < count {
		var down []int
		require.Eventually(t, func() bool { down = failing(); return len(down) > 0 }, patience, pollGap, "no turn after %v", order)
		if len(order) == 1 {
			assert.Greater(t, time.Since(firstIsBack), stallTimeout/2, "the rest wait to see whether the first is cured")
		}
		// A node that is slow to be stopped keeps its turn.
		testkit.Stays(t, func() bool { return slices.Equal(failing(), down[:1]) }, stallTimeout/2, pollGap, "one node is down")
		require.NotContains(t, order, down[0], "a node that was cured fails again")
		order = append(order, down[0])
		restart(down[0])
		firstIsBack = time.Now()
	}
	return order
}

func TestSoakALedgerOfTheLastReleaseAmongTodays(t *testing.T) {
	testkit.OnlyInSoak(t)
	r := buildReleased(t)

	// A node that stalls alone goes first, so that each release watches a trial of the other.
	for first, name := range []string{"the old ledger goes first", "a new ledger goes first"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			old, seed := r.start(t)
			fleet := []*ledger.Ledger{old}
			for n := range 2 {
				fleet = append(fleet, ledger.Start(t, ledger.Config{Options: "stallTimeout: " + stallTimeout.String(), Args: []string{
					"--id", fmt.Sprint("new-", n+1), "--traffic", "0", "--gossip", testkit.FreeGossipAddr(t).String(), "--join", seed,
				}}))
			}
			for _, l := range fleet {
				requireWellAmong(t, l, 2)
			}
			fleet[first].SetFault("actor-deadlock")
			fleet[first].AwaitStatus("/livez", http.StatusServiceUnavailable)
			others := slices.Delete(slices.Clone(fleet), first, first+1)
			for _, l := range others {
				l.SetFault("actor-deadlock")
			}
			for _, l := range others {
				liveness := livenessOf(l.AwaitReason(messages.PathLiveness, messages.ReasonPutOff))
				assert.Equal(t, messages.ByPeers, liveness.PutOff.By)
				assert.Contains(t, liveness.Shared.WaitsFor.Names, fleet[first].Report().Node)
			}

			order := takeTurns(t, len(fleet), func(n int) bool {
				status, _ := fleet[n].Get("/livez")
				return status == http.StatusOK
			}, func(n int) {
				fleet[n].Terminate()
				require.NoError(t, fleet[n].Wait())
				fleet[n].Restart()
			})
			assert.Equal(t, first, order[0])
			for _, l := range fleet {
				requireWellAmong(t, l, 2)
			}
		})
	}

	// The ledger wires none of the newer kinds of stall, so today's nodes are runtimes in this process.
	t.Run("the new nodes have a kind of stall that the old ledger does not know", func(t *testing.T) {
		t.Parallel()
		old, seed := r.start(t)
		nodes := make([]*node, 3)
		for n := range nodes {
			nodes[n] = &node{t: t, id: fmt.Sprint("new-", n+1), gossip: peers.Config{Bind: testkit.FreeGossipAddr(t).String(), Join: []string{seed}}}
			nodes[n].start()
		}
		requireWellAmong(t, old, 3)
		for _, n := range nodes {
			require.NoError(t, n.Loop("consumer", func() error { return nil }))
		}
		old.AwaitReport("the stalls of its peers", func(r *messages.Report) bool { return peersOf(r).Stalled.Count == 3 })
		requireWellAmong(t, old, 3)

		// The old ledger's own stall is another one, so the old ledger does not wait for the node that is down.
		old.SetFault("actor-deadlock")
		old.AwaitStatus("/livez", http.StatusServiceUnavailable)
		assert.NotContains(t, old.Must(http.MethodGet, "/debug/health/history"), `"put_off"`)

		takeTurns(t, len(nodes), func(n int) bool { return nodes[n].Live() }, func(n int) {
			assert.Contains(t, nodes[n].AppendLiveChecks(nil), messages.Check{Name: string(messages.StallLoop), Reason: messages.ReasonStalled})
			nodes[n].stop()
			nodes[n].start()
		})
		old.ClearFault("actor-deadlock")
		requireWellAmong(t, old, 3)
	})
}

// node is one of today's runtimes, with real gossip.
type node struct {
	*actors.NodeHealth
	t      *testing.T
	id     string
	gossip peers.Config
	stop   func()
}

func (n *node) start() {
	options := actors.DefaultOptions()
	options.StallTimeout = stallTimeout
	health, err := actors.New(n.id, actors.WithOptions(options), actors.WithLogger(slog.New(slog.DiscardHandler)))
	require.NoError(n.t, err)
	gossip, err := peers.Start(health, n.gossip)
	require.NoError(n.t, err)
	health.Start()
	health.SetState(messages.Running)
	n.NodeHealth, n.stop = health, sync.OnceFunc(func() {
		health.SetState(messages.Stopping)
		assert.NoError(n.t, errors.Join(gossip.Close(), health.Close()))
	})
	n.t.Cleanup(n.stop)
}
