package fleet_test

import (
	"fmt"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/simulation/internal/fleet"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const s = time.Second

// plan has every node stall at 10s, with a stallTimeout of 9s and so a notice of 3s and a trialAfter of 45s. A node
// is killed as it fails liveness, and is ready 4s later. The last to go needs no notice.
func plan(nodes int, change func(*fleet.Plan)) fleet.Plan {
	p := fleet.Plan{
		Seed: 1, Length: 2 * time.Minute, Options: actors.DefaultOptions(), Nodes: slices.Repeat([]fleet.Node{{StallsAt: 10 * s}}, nodes),
		Kubelet: fleet.Kubelet{Period: time.Millisecond, FailureThreshold: 1, Down: 2 * s, StartUp: 2 * s},
		Network: &fleet.Network{Delay: 10 * time.Millisecond, Detect: 5 * s, Find: 10 * time.Millisecond},
	}
	p.Options.StallTimeout = 9 * s
	change(&p)
	return p
}

func play(t *testing.T, p fleet.Plan, what fleet.What) []fleet.Event {
	events, err := fleet.Play(t.Context(), p)
	require.NoError(t, err)
	return slices.DeleteFunc(events, func(e fleet.Event) bool { return e.What != what })
}

func everyNode(p *fleet.Plan, change func(n int, node *fleet.Node)) {
	for n := range p.Nodes {
		change(n, &p.Nodes[n])
	}
}

func comesBack(p *fleet.Plan) { p.ComesBack, p.Length = true, 4*time.Minute }

func TestWhenNodesFailLiveness(t *testing.T) {
	for name, c := range map[string]struct {
		nodes   int
		change  func(*fleet.Plan)
		seconds []float64
	}{
		"a fleet of one":               {1, func(*fleet.Plan) {}, []float64{19}},
		"one of four":                  {4, func(p *fleet.Plan) { clear(p.Nodes[1:]) }, []float64{19}},
		"two":                          {2, func(*fleet.Plan) {}, []float64{19, 32}},
		"four":                         {4, func(*fleet.Plan) {}, []float64{19, 35, 42, 46}},
		"nine":                         {9, func(*fleet.Plan) {}, []float64{19, 35, 35, 42, 42, 49, 49, 56, 56}},
		"no peers":                     {4, func(p *fleet.Plan) { p.Network = nil }, []float64{19, 19, 19, 19}},
		"other names after a restart":  {4, func(p *fleet.Plan) { p.Renames = true }, []float64{19, 35, 43, 48}},
		"the first never returns":      {4, func(p *fleet.Plan) { p.Lost = 1 }, []float64{19, 54, 70, 74}},
		"the only peer never returns":  {2, func(p *fleet.Plan) { p.Lost = 1 }, []float64{19, 51}},
		"no restart helps":             {4, comesBack, []float64{19, 80, 186}},
		"none helps, and none recalls": {4, func(p *fleet.Plan) { comesBack(p); everyNode(p, func(_ int, n *fleet.Node) { n.Forgets = true }) }, []float64{19, 80, 186}},
		"alone, with no memory": {4, func(p *fleet.Plan) {
			p.Nodes[0].Forgets, p.ComesBack, p.Length = true, true, 50*s
			clear(p.Nodes[1:])
		}, []float64{19, 32, 45}},
		"a partition that heals": {4, func(p *fleet.Plan) {
			comesBack(p)
			p.Network.Partition = fleet.Partition{Span: fleet.Span{From: s, To: 50 * s}, First: 2}
		}, []float64{19, 19, 80, 186}},
		"no peer in reach": {2, func(p *fleet.Plan) {
			p.Network.Partition = fleet.Partition{Span: fleet.Span{From: s, To: time.Hour}, First: 1}
		}, []float64{19, 19}},
		"all but one only observe": {4, func(p *fleet.Plan) { everyNode(p, func(i int, n *fleet.Node) { n.ObserveOnly = i != 1 }) }, []float64{19}},
		"one is in maintenance":    {2, func(p *fleet.Plan) { p.Nodes[0].NoRestart = fleet.Span{From: s, To: 60 * s} }, []float64{19, 60}},
		"the other is":             {2, func(p *fleet.Plan) { p.Nodes[1].NoRestart = fleet.Span{From: s, To: 60 * s} }, []float64{19, 60}},
	} {
		for _, rulesOnly := range []bool{false, true} {
			t.Run(fmt.Sprint(name, "/rules only ", rulesOnly), func(t *testing.T) {
				p := plan(c.nodes, c.change)
				p.RulesOnly = rulesOnly
				var seconds []float64
				for _, e := range play(t, p, fleet.Fails) {
					seconds = append(seconds, e.At.Seconds())
				}
				require.Len(t, seconds, len(c.seconds), seconds)
				assert.InDeltaSlice(t, c.seconds, seconds, 0.9, seconds)
			})
		}
	}
}

func TestStallsThatBeginApartAreOneStall(t *testing.T) {
	for seed := range uint64(8) {
		p := plan(4, func(p *fleet.Plan) {
			everyNode(p, func(i int, n *fleet.Node) { n.StallsAt += time.Duration(i) * 2 * s })
			p.Seed, p.ComesBack, p.Length = seed, true, 70*s
		})
		failed := play(t, p, fleet.Fails)
		require.Len(t, failed, 1)
		assert.LessOrEqual(t, failed[0].At, 23*s, "within a notice of its time")
	}
}

func TestEachTrialIsOfAnotherNode(t *testing.T) {
	tried := map[int]bool{}
	for _, e := range play(t, plan(3, comesBack), fleet.Fails) {
		tried[e.Node] = true
	}
	assert.Len(t, tried, 3)
}

func TestPeersPutARestartOffOnlyForSoLongAndNotAllToOneMoment(t *testing.T) {
	failed := play(t, plan(8, func(p *fleet.Plan) { p.ComesBack, p.MaxDelay, p.Length = true, 40*s, 60*s }), fleet.Fails)
	require.Len(t, failed, 8)
	assert.GreaterOrEqual(t, failed[1].At, 49*s)
	assert.Greater(t, failed[7].At-failed[1].At, 3*s)
}

func TestBothSidesReportANodeThatIsCutOff(t *testing.T) {
	reported := make([][]string, 3)
	for _, e := range play(t, plan(3, func(p *fleet.Plan) {
		clear(p.Nodes)
		p.Network.Partition = fleet.Partition{Span: fleet.Span{From: s, To: 50 * s}, First: 1}
	}), fleet.Reports) {
		reported[e.Node] = append(reported[e.Node], e.Detail)
	}
	assert.Contains(t, reported[0], "isolated")
	assert.Empty(t, reported[0][len(reported[0])-1])
	assert.Equal(t, [][]string{{"peer_unreachable", ""}, {"peer_unreachable", ""}}, reported[1:])
}

func TestALongLineOfRulesComesToWhatWholeRuntimesDo(t *testing.T) {
	summary := func(rulesOnly bool) fleet.Summary {
		p := plan(24, func(p *fleet.Plan) { p.RulesOnly, p.Length = rulesOnly, 70*s })
		events, err := fleet.Play(t.Context(), p)
		require.NoError(t, err)
		found := fleet.Summarise(p, events)
		found.AllCured = found.AllCured.Round(s)
		return found
	}
	assert.Equal(t, fleet.Summary{Restarts: 24, LeastServing: 18, AllCured: 60 * s}, summary(false))
	assert.Equal(t, summary(false), summary(true))
}

func TestAFleetLeavesNoRuntimeInMemory(t *testing.T) {
	liveHeap := func() int64 {
		runtime.GC()
		runtime.GC() // the first only sets the pooled actor system aside
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before := liveHeap()
	play(t, plan(3, func(*fleet.Plan) {}), fleet.Fails)
	assert.Less(t, liveHeap()-before, int64(1<<20), "a runtime that stayed would keep its actor system, of 3 MB")
}
