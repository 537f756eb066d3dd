package partition

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/internal/testkit/ledger"
	"github.com/nodehealth/nodehealth/messages"
)

// forgotten is longer than memberlist goes on calling a member that it has given up.
const forgotten = 40 * time.Second

// fleet is ledgers that share nothing but their gossip. The first knows no seed.
type fleet struct {
	t       *testing.T
	ledgers []*ledger.Ledger
}

func idOf(host int) string { return fmt.Sprint("ledger-", host) }

func startFleet(t *testing.T, n *network) fleet {
	f := fleet{t: t}
	for host := range n.hosts {
		args := []string{"--id", idOf(host), "--traffic", "0", "--gossip", addressOf(host) + ":7946"}
		if host > 0 {
			args = append(args, "--join", addressOf(0)+":7946")
		}
		f.ledgers = append(f.ledgers, ledger.Start(t, ledger.Config{
			Options: "stallTimeout: 6s", Args: args, Env: []string{"NODEHEALTH_GOSSIP_KEY=sixteen bytes or more"}, Host: n.host(host),
		}))
	}
	return f
}

// awaitSide waits until each of these hosts reaches just the others of them, and names the rest as unreachable.
func (f fleet) awaitSide(reason messages.Reason, side ...int) {
	var beyond []string
	for host := range f.ledgers {
		if !slices.Contains(side, host) {
			beyond = append(beyond, idOf(host))
		}
	}
	began := time.Now()
	for _, host := range side {
		// A node that hears nobody doubts itself, and takes about a minute to give up on its last peer.
		require.EventuallyWithT(f.t, func(t *assert.CollectT) {
			peers := f.ledgers[host].Report().Find(messages.PathPeers)
			details := peers.Details.(*messages.PeersDetails)
			assert.Equal(t, reason, peers.Reason)
			assert.Equal(t, len(side)-1, details.InReach.Count)
			assert.Equal(t, beyond, details.Unreachable.Names)
		}, 3*time.Minute, 200*time.Millisecond, idOf(host))
	}
	f.t.Logf("%v missed %v, with the reason %q, after %s", side, beyond, reason, time.Since(began).Round(100*time.Millisecond))
}

func (f fleet) allServe() bool {
	return !slices.ContainsFunc(f.ledgers, func(l *ledger.Ledger) bool { report := l.Report(); return !report.Ready || !report.Live })
}

func (f fleet) notLive(hosts []int) []int {
	return slices.DeleteFunc(slices.Clone(hosts), func(host int) bool {
		status, _ := f.ledgers[host].Get("/livez")
		return status != http.StatusServiceUnavailable
	})
}

// awaitTurn waits until some of these hosts fail liveness, and returns them.
func (f fleet) awaitTurn(hosts []int) (failing []int) {
	require.Eventually(f.t, func() bool { failing = f.notLive(hosts); return len(failing) > 0 }, 2*time.Minute, 100*time.Millisecond, "a turn among %v", hosts)
	return failing
}

func (f fleet) restart(host int) {
	f.ledgers[host].Kill()
	f.ledgers[host].Restart()
	f.ledgers[host].AwaitStatus("/readyz", http.StatusOK)
}

func TestSoakFiveLedgersThroughAPartition(t *testing.T) {
	testkit.OnlyInSoak(t)
	all, near, far := []int{0, 1, 2, 3, 4}, []int{0, 1, 2}, []int{3, 4}
	n := newNetwork(t, len(all))
	f := startFleet(t, n)
	f.awaitSide("", all...)

	t.Log("The seed is cut off for long, which takes nobody out of service.")
	n.cutOff(0)
	f.awaitSide(messages.ReasonIsolated, 0)
	f.awaitSide(messages.ReasonPeerUnreachable, 1, 2, 3, 4)
	testkit.Stays(t, f.allServe, forgotten, time.Second, "all are ready and live")
	n.heal()
	f.awaitSide("", all...)

	t.Log("All deadlock during a partition. One goes first on each side.")
	n.cutOff(far...)
	f.awaitSide(messages.ReasonPeerUnreachable, near...)
	f.awaitSide(messages.ReasonPeerUnreachable, far...)
	require.True(t, f.allServe())
	for _, l := range f.ledgers {
		l.SetFault("actor-deadlock")
	}
	first := slices.Concat(f.awaitTurn(near), f.awaitTurn(far))
	require.Len(t, first, 2)
	waiting := slices.DeleteFunc(slices.Clone(all), func(host int) bool { return slices.Contains(first, host) })
	for _, host := range waiting {
		f.ledgers[host].AwaitReason(messages.PathLiveness, messages.ReasonPutOff)
	}

	t.Log("The partition heals, and the rest follow one at a time.")
	n.heal()
	for _, host := range waiting {
		f.ledgers[host].AwaitReport("its four peers", func(report *messages.Report) bool {
			return report.Find(messages.PathPeers).Details.(*messages.PeersDetails).InReach.Count == 4
		})
	}
	require.ElementsMatch(t, first, f.notLive(all))
	for _, host := range first {
		f.restart(host)
	}
	for len(waiting) > 0 {
		turn := f.awaitTurn(waiting)
		require.Len(t, turn, 1)
		assert.Equal(t, turn, f.notLive(all))
		f.restart(turn[0])
		waiting = slices.DeleteFunc(waiting, func(host int) bool { return host == turn[0] })
	}
	f.awaitSide("", all...)
	assert.True(t, f.allServe())
}
