package whatif_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/simulation/internal/whatif"
)

func TestTheRowsFollowTheOptionsAndTheKubelet(t *testing.T) {
	const s, never = time.Second, whatif.Never
	options := actors.DefaultOptions()
	options.StallTimeout, options.StoreDownAfter, options.HandoverGrace = 21*s, 3*s, 11*s
	rows, err := whatif.Table(t.Context(), options, whatif.Kubelet{Period: 2 * s, Timeout: 10 * s, FailureThreshold: 2})
	require.NoError(t, err)

	// The probes fall on even seconds, and the second that fails counts. In a pause each takes its timeout.
	assert.Equal(t, []whatif.Row{
		{Incident: "store blip of 5s", Leaves: never, Restarted: never, Back: never},
		{Incident: "store outage of 30m", Leaves: 6 * s, Restarted: never, Back: 1802 * s},
		{Incident: "process pause of 15s", Leaves: never, Restarted: never, Back: never},
		{Incident: "process pause of 2m", Leaves: 22 * s, Restarted: 22 * s, Back: never},
		{Incident: "rebalance of 30s", Leaves: 14 * s, Restarted: never, Back: 32 * s},
		{Incident: "rebalance of 5m", Leaves: 14 * s, Restarted: never, Back: 302 * s},
		{Incident: "overload of 30m", Leaves: never, Restarted: never, Back: never},
		{Incident: "crash loop of 30m", Leaves: never, Restarted: never, Back: never},
	}, rows[:8])
	assert.Equal(t, "hung dependency", rows[8].Incident)
	assert.GreaterOrEqual(t, rows[8].Restarted, 5*options.StallTimeout)
	assert.LessOrEqual(t, rows[8].Restarted, 10*options.StallTimeout+4*s)
	stalls := 0
	for _, row := range rows {
		if strings.HasSuffix(row.Incident, "stall") {
			stalls++
			assert.GreaterOrEqual(t, row.Restarted, options.StallTimeout+2*s, row.Incident)
			assert.LessOrEqual(t, row.Restarted, options.StallTimeout+5*options.Tick()+2*s, row.Incident)
		}
	}
	assert.Equal(t, 6, stalls)
	assert.Equal(t, whatif.Row{Incident: "fatal error", Leaves: 4 * s, Restarted: 4 * s, Back: never}, rows[len(rows)-1])
}

func TestWithTrialsOffAHungDependencyRestartsNothing(t *testing.T) {
	options := actors.DefaultOptions()
	options.NoTrials = true
	rows, err := whatif.Table(t.Context(), options, whatif.Kubelet{Period: 10 * time.Second, Timeout: time.Second, FailureThreshold: 3})
	require.NoError(t, err)
	assert.Contains(t, rows, whatif.Row{Incident: "hung dependency", Leaves: whatif.Never, Restarted: whatif.Never, Back: whatif.Never})
}

func TestThresholdsOutOfReachAreRefusedAtOnce(t *testing.T) {
	options, kubelet := actors.DefaultOptions(), whatif.Kubelet{Period: time.Second, Timeout: time.Second}
	_, err := whatif.Table(t.Context(), options, kubelet)
	require.ErrorContains(t, err, "failure threshold at least 1")

	options.StallTimeout, kubelet.FailureThreshold = math.MaxInt64, 3
	_, err = whatif.Table(t.Context(), options, kubelet)
	require.ErrorContains(t, err, "would pass the limit of 744h")

	options.StallTimeout = 50 * time.Hour
	_, err = whatif.Table(t.Context(), options, kubelet)
	require.ErrorContains(t, err, "a tick every 1s that passes the limit of 2500000")

	options = actors.DefaultOptions()
	options.SampleInterval = time.Nanosecond
	_, err = whatif.Table(t.Context(), options, kubelet)
	require.ErrorContains(t, err, "raise sampleInterval")
}
