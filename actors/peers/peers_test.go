package peers

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/memberlist"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/messages"
)

// three starts a fleet whose first node knows no seed, and has an address to come back at.
func three(t *testing.T) (nodes [3]*node, first Config) {
	first = Config{Bind: testkit.FreeGossipAddr(t).String(), Key: key}
	nodes[0] = startNode(t, "node-1", first, quick)
	nodes[1] = startNode(t, "node-2", Config{Join: []string{first.Bind}, Key: key + "\r\n"}, quick)
	nodes[2] = startNode(t, "node-3", Config{Join: []string{nodes[1].gossip.Addr()}, Key: key}, quick)
	awaitAll(nodes)
	return nodes, first
}

func awaitAll(nodes [3]*node) {
	for _, n := range nodes {
		n.awaitPeers(2)
	}
}

func (n *node) awaitUnreachable(name string) {
	n.t.Helper()
	n.await("to miss "+name, func(reason messages.Reason, d *messages.PeersDetails) bool {
		return reason == messages.ReasonPeerUnreachable && slices.Equal(d.Unreachable.Names, []string{name})
	})
}

func TestANodeThatRestartsIsFoundAgain(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func([3]*node){
		"before it is missed": func(nodes [3]*node) { nodes[0].kill() },
		"after that": func(nodes [3]*node) {
			nodes[0].kill()
			nodes[1].awaitUnreachable("node-1")
			nodes[2].awaitUnreachable("node-1")
		},
		"after it has left, which degrades nobody": func(nodes [3]*node) {
			nodes[0].SetState(messages.Stopping)
			nodes[1].awaitPeers(1)
			assert.NoError(t, nodes[0].gossip.Close())
			require.Eventually(t, func() bool { return !nodes[1].gossip.members.knows("node-1") }, time.Minute, 20*time.Millisecond)
			nodes[1].awaitPeers(1)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			nodes, first := three(t)
			end(nodes)
			nodes[0] = startNode(t, "node-1", first, quick)
			awaitAll(nodes)
		})
	}
}

func TestANodeMayComeBackAtAnotherAddress(t *testing.T) {
	t.Parallel()
	nodes, _ := three(t)
	nodes[0].kill()
	nodes[0] = startNode(t, "node-1", Config{Join: []string{nodes[2].gossip.Addr()}, Key: key}, quick)
	require.Eventually(t, func() bool {
		present, _ := nodes[1].gossip.members.addresses()
		return slices.Contains(present, nodes[0].gossip.address)
	}, time.Minute, 20*time.Millisecond)
	awaitAll(nodes)
	for _, change := range nodes[0].History() {
		assert.NotEqual(t, messages.ReasonDuplicateID, change.Reason, "its former address is no other node")
	}
}

func TestBothSidesReportANodeThatIsCutOff(t *testing.T) {
	t.Parallel()
	for _, bothWays := range []bool{true, false} {
		t.Run(fmt.Sprint("both ways ", bothWays), func(t *testing.T) {
			t.Parallel()
			nodes, _ := three(t)
			nodes[0].line.deaf.Store(true)
			nodes[0].line.mute.Store(bothWays)
			nodes[0].awaitReason(messages.ReasonIsolated)
			nodes[1].awaitUnreachable("node-1")
			assert.True(t, nodes[0].Ready() && nodes[0].Live())

			nodes[0].line.deaf.Store(false)
			nodes[0].line.mute.Store(false)
			awaitAll(nodes)
		})
	}
}

func (n *node) awaitError(text string) {
	n.t.Helper()
	require.EventuallyWithT(n.t, func(t *assert.CollectT) {
		assert.Contains(t, fmt.Sprint(n.Errors()), text)
	}, time.Minute, 20*time.Millisecond)
}

func TestANodeWithTheWrongKeyOrATakenIDSaysSo(t *testing.T) {
	t.Parallel()
	first := startNode(t, "node-1", Config{Key: key}, quick)
	seeds := []string{first.gossip.Addr()}
	for wrong, says := range map[string]string{"another " + key: "could decrypt", "": "encryption is not configured"} {
		stranger := startNode(t, "stranger", Config{Join: seeds, Key: wrong}, quick)
		stranger.awaitReason(messages.ReasonIsolated)
		stranger.awaitError(says)
	}
	first.awaitPeers(0)
	startNode(t, "node-1", Config{Join: seeds, Key: key}, quick).awaitError(`both have the id "node-1"`)
}

func TestNodesThatShareAnIDAreDegradedUntilOneIsLeft(t *testing.T) {
	t.Parallel()
	for _, seedID := range []string{"orders", "bystander"} {
		t.Run("joined through "+seedID, func(t *testing.T) {
			t.Parallel()
			nodes := []*node{startNode(t, seedID, Config{Key: key}, quick)}
			for range 3 {
				nodes = append(nodes, startNode(t, "orders", Config{Join: []string{nodes[0].gossip.Addr()}, Key: key}, quick))
			}
			nodes = slices.DeleteFunc(nodes, func(n *node) bool { return n.ID() != "orders" })
			for _, n := range nodes {
				require.EventuallyWithT(t, func(c *assert.CollectT) { // in one report, since the nodes are still finding each other
					report, err := n.Health(t.Context())
					require.NoError(c, err)
					assert.Equal(c, messages.ReasonDuplicateID, report.Find(messages.PathPeers).Reason)
					assert.Contains(c, report.Find(messages.PathPeers).Message, `id, "orders", is also in use at "127.0.0.1:`)
					assert.True(c, report.Ready && report.Live)
				}, time.Minute, 10*time.Millisecond)
			}
			for _, n := range nodes[1:] {
				n.kill()
			}
			nodes[0].awaitReason("")
		})
	}
}

// foreign is a member that says anything.
type foreign struct {
	memberlist.Delegate
	meta []byte
}

func (f foreign) NodeMeta(int) []byte { return f.meta }

func TestDigestsThatCannotBeUsedAreCounted(t *testing.T) {
	t.Parallel()
	first := startNode(t, "node-1", Config{}, quick)
	for name, meta := range map[string][]byte{"short": {1}, "long": bytes.Repeat([]byte{1}, 500), "later": {2}} {
		startNode(t, name, Config{Join: []string{first.gossip.Addr()}}, func(c *memberlist.Config) { c.Delegate = foreign{c.Delegate, meta} })
	}
	first.await("three drops", func(_ messages.Reason, d *messages.PeersDetails) bool {
		return d.Dropped["malformed"] > 0 && d.Dropped["oversized"] > 0 && d.Dropped["unknown_version"] > 0 && d.InReach.Count == 0
	})
}

func TestAfterCloseANodeDecidesAlone(t *testing.T) {
	t.Parallel()
	patient := Config{Bind: anyPort, ReturnWithin: time.Hour}
	var nodes [2]*actors.NodeHealth
	var gossips [2]*Gossip
	stall := func(n int) {
		work, err := nodes[n].AddCondition("work", actors.Critical())
		require.NoError(t, err)
		require.NoError(t, work.Set(messages.Verdict{Status: messages.Down}))
	}
	for n := range nodes {
		nodes[n] = newHealth(t, fmt.Sprint("node-", n+1))
		gossip, err := Start(nodes[n], patient)
		require.NoError(t, err)
		defer gossip.Close()
		gossips[n], patient.Join = gossip, []string{strings.Replace(gossip.Addr(), "127.0.0.1", "localhost", 1)}
	}
	_, err := Start(nodes[0], patient)
	require.ErrorContains(t, err, `"peers": the name is taken`)
	_, err = Start(newHealth(t, "node-3"), Config{Bind: gossips[0].Addr()})
	require.ErrorContains(t, err, gossips[0].Addr())

	stall(0)
	second := &node{NodeHealth: nodes[1], t: t}
	second.await("the first to restart", func(_ messages.Reason, d *messages.PeersDetails) bool { return d.Restarting.Count == 1 })
	stall(1)
	require.Eventually(t, func() bool {
		report, err := nodes[1].Health(t.Context())
		return err == nil && report.Find(messages.PathLiveness).Reason == messages.ReasonPutOff
	}, time.Minute, 20*time.Millisecond)
	require.NoError(t, gossips[1].Close())
	assert.False(t, nodes[1].Live())
}

func TestABadConfigIsRefusedWithItsCause(t *testing.T) {
	for says, config := range map[string]Config{
		`gossip on is ":7946": off loopback, gossip needs a key`: {Bind: ":7946"},
		`gossip on is "[::]:1": off loopback`:                    {Bind: "[::]:1", Key: " \n"},
		`advertise is "192.0.2.1:1": off loopback`:               {Advertise: "192.0.2.1:1"},
		`join is "peers.invalid:1": off loopback`:                {Join: []string{"peers.invalid:1"}},
		`has 6 bytes, and must have 16`:                          {Key: "secret"},
		`gossip on is "7946": want HOST:PORT`:                    {Bind: "7946"},
		`want an IP address`:                                     {Bind: "peers.invalid:1", Key: key},
		`want a port from 0 to 65535`:                            {Bind: "localhost:65536"},
		`join is "http://localhost:1": want HOST:PORT`:           {Join: []string{"http://localhost:1"}},
		`a port other than 0`:                                    {Join: []string{anyPort}},
		`MaxDelay is -1s`:                                        {MaxDelay: -time.Second},
	} {
		err := config.Validate()
		require.ErrorContains(t, err, says)
		assert.NotContains(t, err.Error(), "secret")
	}
	assert.NoError(t, Config{Bind: "[::1]:0", Join: []string{" localhost:1\r", "[127.0.0.2]:1"}}.Validate())
	_, err := Start(newHealth(t, "node-1"), Config{Bind: anyPort, Key: "short"})
	assert.ErrorContains(t, err, "must have 16")
}

func TestWithoutAKeyNothingIsSentOffLoopback(t *testing.T) {
	elsewhere := memberlist.Address{Addr: "192.0.2.1:7946"}
	assert.ErrorContains(t, (&transport{}).allow(elsewhere), "needs a key")
	assert.NoError(t, (&transport{keyed: true}).allow(elsewhere))
	assert.NoError(t, (&transport{}).allow(memberlist.Address{Addr: "[::1]:7946"}))
}
