package actors_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/sim/engine"
	"github.com/nodehealth/nodehealth/internal/testkit/peered"
	"github.com/nodehealth/nodehealth/internal/testkit/plain"
	"github.com/nodehealth/nodehealth/messages"
)

// peerWorld is a node with commands that can hang, and a store of each sort.
type peerWorld struct {
	*world
	commands       *actors.Commands
	events, leases *fakeStore
}

type threePeers struct {
	t      *testing.T
	engine *engine.Engine
	fleet  peered.Fleet
	nodes  [3]peerWorld
}

func newThreePeers(t *testing.T) *threePeers {
	p := &threePeers{t: t, engine: newEngine(t, 1)}
	p.engine.Every(500*time.Millisecond, p.fleet.Exchange)
	for n := range p.nodes {
		p.start(n)
	}
	return p
}

// start leaves the new process no memory.
func (p *threePeers) start(n int) {
	if old := p.nodes[n]; old.world != nil {
		require.NoError(p.t, old.Close())
	}
	w := &world{must(actors.New(fmt.Sprint("node-", n+1), actors.WithClock(p.engine), quiet)), p.t, p.engine}
	p.nodes[n] = peerWorld{w, must(w.AddCommands("accounts")), w.fake(w.AddStore, "events"), w.fake(w.AddLeaseStore, "leases")}
	group := must(w.AddLeaseGroup("accounts", 1, p.nodes[n].leases.Store))
	group.SetMembers([]string{w.ID()})
	require.NoError(p.t, group.SetOwned([]int{0}))
	group.SetRunning(true)
	p.fleet.Add(p.t, w.NodeHealth)
	w.run()
}

func (p *threePeers) liveAt(at time.Duration) (live [3]bool) {
	p.engine.AdvanceTo(at)
	for n, node := range p.nodes {
		live[n] = node.Live()
	}
	return live
}

func (p *threePeers) stallAll() {
	for _, node := range p.nodes {
		node.commands.Begin()
	}
	require.Equal(p.t, [3]bool{false, true, true}, p.liveAt(3*time.Minute+5*time.Second), "the first is on time")
}

func TestTheReportSaysWhomANodeWaitsForAndThatARestartHelped(t *testing.T) {
	p := newThreePeers(t)
	p.stallAll()
	last := p.nodes[2]
	assert.Equal(t, "DEGRADED put_off", last.finding("liveness"))
	liveness := detailsAt[*messages.LivenessDetails](last.world, "liveness")
	assert.Equal(t, messages.ByPeers, liveness.PutOff.By)
	assert.WithinDuration(t, liveness.PutOff.Since.Add(24*time.Hour), liveness.PutOff.Until, time.Second)
	first := messages.PeerList{Count: 1, Names: []string{"node-1"}}
	assert.Equal(t, &messages.SharedStall{Peers: 2, First: "node-1", Outcome: messages.OutcomePending, WaitsFor: first}, liveness.Shared)
	assert.Equal(t, first, detailsAt[*messages.PeersDetails](last.world, "peers").Restarting)
	assert.Contains(t, last.report().Diagnosis.Summary, `2 peers have the same trouble.`)
	assert.Contains(t, last.report().Diagnosis.Summary, `this one waits for "node-1".`)
	assert.Equal(t, messages.RestartHelpsUnknown, last.report().Diagnosis.RestartHelps)
	assert.Equal(t, messages.RestartHelpsYes, p.nodes[0].report().Diagnosis.RestartHelps)

	p.start(0)
	require.Equal(t, [3]bool{true, true, true}, p.liveAt(6*time.Minute+15*time.Second))
	require.Equal(t, [3]bool{true, false, true}, p.liveAt(6*time.Minute+25*time.Second))
	assert.Regexp(t, `a restart cured it on "node-1"\..* waits for "node-2"`, last.report().Diagnosis.Summary)
	assert.Equal(t, messages.RestartHelpsYes, last.report().Diagnosis.RestartHelps)
}

func TestTheReportSaysThatARestartDidNotHelpAPeer(t *testing.T) {
	p := newThreePeers(t)
	p.stallAll()
	p.start(0)
	p.nodes[0].commands.Begin()
	require.Equal(t, [3]bool{true, true, true}, p.liveAt(21*time.Minute))
	for _, node := range p.nodes {
		diagnosis := node.report().Diagnosis
		assert.Equal(t, messages.RestartHelpsNo, diagnosis.RestartHelps, node.ID())
		assert.Contains(t, diagnosis.Summary, `a restart did not cure it on "node-1"; one more node is restarted at 2030-01-01T00:21:0`)
		plain.CheckReport(t, node.report())
	}
	require.Equal(t, [3]bool{true, false, true}, p.liveAt(21*time.Minute+30*time.Second))
	assert.Equal(t, messages.RestartHelpsUnknown, p.nodes[1].report().Diagnosis.RestartHelps)

	p.nodes[2].Fatal(messages.Origin{}, errRefused)
	assert.False(t, p.nodes[2].Live(), "a fatal error is never put off")
}

func TestAPeerThatDoesNotComeBackSaysNothingOfWhetherARestartHelps(t *testing.T) {
	p := newThreePeers(t)
	p.stallAll()
	p.engine.AdvanceTo(3*time.Minute + 10*time.Second)
	p.fleet.Kill("node-1")
	told := false
	for at := 4 * time.Minute; at < 70*time.Minute; at += 2 * time.Minute {
		p.engine.AdvanceTo(at)
		report := p.nodes[2].report()
		plain.CheckReport(t, report)
		assert.Equal(t, messages.RestartHelpsUnknown, report.Diagnosis.RestartHelps, report.Diagnosis.Summary)
		assert.NotRegexp(t, "did not (help|cure)", report.Diagnosis.Summary+report.Find("liveness").Message)
		told = told || strings.Contains(report.Diagnosis.Summary, `"node-1" has not come back from its restart, so nothing is known yet`)
	}
	assert.True(t, told)
}

func TestAStoreThatFailsForOneNodeIsThatNodesFault(t *testing.T) {
	for path, store := range map[string]func(peerWorld) *fakeStore{
		"stores/events":      func(w peerWorld) *fakeStore { return w.events },
		"leaseStores/leases": func(w peerWorld) *fakeStore { return w.leases },
	} {
		p := newThreePeers(t)
		store(p.nodes[0]).fail()
		p.engine.AdvanceTo(time.Minute)
		w := p.nodes[0].world
		assert.Equal(t, "DEGRADED fails_here", w.finding("peers"))
		assert.Equal(t, []string{path}, detailsAt[*messages.PeersDetails](w, "peers").FailingHere)
		assert.Contains(t, w.report().Diagnosis.Summary, "the fault is in this node or its network")
		assert.Equal(t, "UP", p.nodes[1].finding("peers"))

		store(p.nodes[1]).fail()
		p.engine.AdvanceTo(2 * time.Minute)
		assert.Equal(t, "UP", w.finding("peers"), "it is no longer alone")
	}
}

func TestAnOutageThatReachesTheNodesOneByOneBlamesNone(t *testing.T) {
	p := newThreePeers(t)
	options := actors.DefaultOptions()
	options.StoreDownAfter = 0 // so that the first is DOWN long before the others have looked
	for n, node := range p.nodes {
		p.engine.AdvanceTo(time.Duration(n) * 3 * time.Second)
		options.SampleInterval += time.Millisecond // which begins a new period
		require.NoError(t, node.SetOptions(options))
	}
	for i, change := range []func(*fakeStore){(*fakeStore).fail, (*fakeStore).heal} {
		for _, node := range p.nodes {
			change(node.events)
		}
		p.engine.AdvanceTo(time.Duration(i+1) * time.Minute)
		assert.Equal(t, i == 1, p.nodes[0].Ready())
	}
	for _, node := range p.nodes {
		for _, change := range node.History() {
			assert.NotEqual(t, messages.PathPeers, change.Path)
		}
	}
}
