package incidents

import (
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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
	program, servers := buildShop(t, ""), startServers(t)

	var (
		lock    sync.Mutex
		results []result
	)
	incidents := newSubtests(t)
	for seed := first; seed < first+cases; seed++ {
		incidents.start(strconv.Itoa(seed), func(incident *testing.T) {
			p := draw(seed)
			p.Servers, p.Verbose = servers, replayed > 0
			o := run(incident, program, p)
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
	bugs := count(results, endsInBug)
	// One is allowed in any sample, since in a small one it is already more than 5%.
	assert.LessOrEqual(t, bugs.cases-bugs.restarts[onTime], max(1, bugs.cases/20), "of %d bugs, over 5%% did not restart on time", bugs.cases)
}
