package incidents

import (
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/internal/incidents/testdata/shop/plan"
	"github.com/nodehealth/nodehealth/internal/testkit"
)

func TestDrawnIncidents(t *testing.T) {
	t.Parallel()
	sample := 24
	if testkit.UnderRace {
		sample = 6
	}
	first, cases := setting(t, "NODEHEALTH_INCIDENTS_FROM", 1), setting(t, "NODEHEALTH_INCIDENTS", sample)
	replayed := setting(t, "NODEHEALTH_INCIDENT", 0)
	if replayed > 0 {
		first, cases = replayed, 1
	}
	program, servers, timeout := buildShop(t, ""), startServers(t), stallTimeout(t)

	var (
		lock    sync.Mutex
		results []result
	)
	incidents := newSubtests(t)
	for seed := first; seed < first+cases; seed++ {
		incidents.start(strconv.Itoa(seed), func(incident *testing.T) {
			p := draw(seed, timeout)
			p.Servers, p.Verbose = servers, replayed > 0
			p, o := runFairly(incident, program, p, flawless)
			require.Empty(incident, flaw(p, o), describe(p))

			got, wrong := restartIn(p, o), mistake(p, o)
			switch {
			case wrong != "":
				t.Errorf("seed %d: %s: %s | %s", seed, wrong, describe(p), o.Diagnosis.Summary)
			case p.Verbose, endsInBug.has(p) && got != onTime:
				t.Logf("seed %d: restarted %s: %s | %s", seed, got, describe(p), o.Diagnosis.Summary)
			}
			lock.Lock()
			defer lock.Unlock()
			results = append(results, result{p, got, wrong != ""})
		})
	}
	incidents.wait()

	t.Log("restarts:\n" + scoreTable(results))
	bugs := count(results, endsInPlainBug)
	// One is allowed in any sample, since in a small one it is already more than 3%.
	assert.LessOrEqual(t, bugs.cases-bugs.restarts[onTime], max(1, bugs.cases*3/100), "of %d bugs, over 3%% did not restart on time", bugs.cases)
	if all := count(results, endsInBug); all.cases >= 500 { // a smaller sample varies too much
		assert.GreaterOrEqual(t, 100*all.restarts[onTime], 95*all.cases, "of all %d bugs, under 95%% restarted on time", all.cases)
	}
}

func flawless(p plan.Plan, o plan.Outcome) bool {
	return flaw(p, o) == "" && mistake(p, o) == "" && (!endsInPlainBug.has(p) || restartIn(p, o) == onTime)
}

func TestPlantedMistakesAreCaught(t *testing.T) {
	if testkit.UnderRace {
		t.Skip("the drawn incidents put the same code under the race detector")
	}
	t.Parallel()
	program, servers := buildShop(t, ""), startServers(t)
	incidents := newSubtests(t)
	for want, p := range map[string]plan.Plan{
		"false restart":              {Ending: plan.HungHTTP, NoStacks: true},
		"names no line of the chain": {Ending: plan.LeakedLock, NoStacks: true},
		"missed stall":               {Ending: plan.LeakedLock, ObserveOnly: true},
	} {
		incidents.start(want, func(t *testing.T) {
			p.Work, p.Package, p.EndingPackage = plan.Actor, plan.Orders, plan.Orders
			p.StallTimeout, p.Servers = stallTimeout(t)/2, servers
			caught := func(p plan.Plan, o plan.Outcome) bool { return strings.Contains(mistake(p, o), want) }
			assert.Contains(t, mistake(runFairly(t, program, p, caught)), want)
		})
	}
	incidents.wait()
}
