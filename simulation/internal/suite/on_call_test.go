package suite_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/internal/testkit/plain"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/runner"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// night is what someone on call sees of one node at the default options: its report at each second.
type night []*messages.Report

func watch(t *testing.T, steps string) (n night) {
	const node = "name: on call\nnode: {stores: [events], actors: [{name: accounts, critical: true}], supervisors: [ingest]}\nsteps:"
	scenarios, err := scenario.Parse("night.yaml", []byte(node+steps))
	require.NoError(t, err)
	n = night{nil}
	failures, err := runner.Run(t.Context(), scenarios[0], runner.Config{AfterTick: func(s *runner.Session) {
		report, err := s.Report(t.Context())
		require.NoError(t, err)
		if len(n)%10 == 0 {
			plain.CheckReport(t, report)
		}
		n = append(n, report)
	}})
	require.NoError(t, err)
	require.Empty(t, failures)
	return n
}

func (n night) time(second int) string { return n[second].At.UTC().Format(time.RFC3339) }

func (n night) firstNotLive() *messages.Report {
	for _, report := range n[1:] {
		if !report.Live {
			return report
		}
	}
	return &messages.Report{}
}

func TestACallWithNoAnswerSaysWhetherToRestartAndWhenLivenessFails(t *testing.T) {
	n := watch(t, `
  - {at: 5s, do: actor.block, target: accounts, waits: network}
  - {at: 31m, expect: {live: false}}`)
	d := n[120].Diagnosis
	assert.Contains(t, d.Summary, "waits on the network")
	assert.Contains(t, d.Summary, "If the call has not returned by "+d.RestartAt.Format(time.RFC3339)+", liveness fails")
	assert.Equal(t, "Do not restart the node yet. Check the server that the work calls, and the network between.", d.NextStep)
	assert.WithinDuration(t, n.firstNotLive().At, d.RestartAt, 3*time.Second)
}

func TestWorkThatIsStillAndNotJudgedAllowsNoFirmClaim(t *testing.T) {
	n := watch(t, `
  - {at: 1s, do: supervisor.run, target: ingest, result: ok}
  - {at: 10s, do: dispatcher.wedge}
  - {at: 25s, do: supervisor.task, target: ingest, result: failed}
  - {at: 26s, do: supervisor.task, target: ingest, result: failed}
  - {at: 27s, do: supervisor.task, target: ingest, result: failed}
  - {at: 4m, expect: {live: false}}`)
	clock := n[24].Find("liveness").Details.(*messages.LivenessDetails).Clocks[0]
	assert.Equal(t, n[11].At, clock.Since, "the report says so before anything is DEGRADED")
	require.Equal(t, messages.ReasonTasksFailing, n[41].Find("supervisors/ingest").Reason)
	assert.Contains(t, n[41].Diagnosis.Summary, `The dispatcher "main" has run nothing for 30s`)
	for _, report := range n[29:190] {
		assert.Equal(t, messages.RestartHelpsUnknown, report.Diagnosis.RestartHelps)
		assert.NotContains(t, report.Diagnosis.String(), "ingest")
		assert.WithinDuration(t, n.firstNotLive().At, report.Diagnosis.RestartAt, 2*time.Second)
	}
}

func TestAnOutageThatHasEndedIsDatedAndHidesNoStillWork(t *testing.T) {
	n := watch(t, `
  - {at: 0s, do: supervisor.suspend, target: ingest}
  - {at: 19s, do: store.fail, target: events}
  - {at: 20s, do: store.call, target: events, operation: append, result: fail}
  - {at: 44s, do: store.heal, target: events}
  - {at: 55s, do: actor.block, target: accounts, waits: lock}
  - {at: 2m30s, expect: {live: true}}`)
	assert.Contains(t, n[54].Diagnosis.Summary, `The store "events" answers again. It had failures from `+n.time(20)+" until "+n.time(50)+", and its errors have cleared.")
	assert.Equal(t, n[50].At, n[54].Find("stores/events").Details.(*messages.StoreDetails).TroubleEnded)
	for _, report := range n[67:100] {
		require.Equal(t, messages.ReasonRecentFailures, report.Find("stores/events").Reason)
		assert.Regexp(t, `^An actor of "accounts" has not moved`, report.Diagnosis.Summary)
		assert.Equal(t, messages.RestartHelpsUnknown, report.Diagnosis.RestartHelps)
	}
}

func TestTheStartOfAnOutageStaysWhileCallsFailAndTheProbePasses(t *testing.T) {
	for _, every := range []string{"1s", "7s", "25s"} {
		n := watch(t, `
  - {at: 0s, do: supervisor.suspend, target: ingest}
  - {at: 5s, do: store.calls, target: events, operation: append, result: fail, every: `+every+`}
  - {at: 10m, expect: {live: true}}`)
		since := n[40].Diagnosis.Since
		for _, report := range n[40:] {
			require.Equal(t, since, report.Diagnosis.Since, "with a call each %s: %s", every, report.Diagnosis)
			require.Contains(t, report.Diagnosis.Summary, "failing since "+since.Format(time.RFC3339))
		}
	}
}

func TestADeadlockAndAnOutageAreBothTold(t *testing.T) {
	for outageAt, live := range map[string]string{"30s": "true", "100s": "true", "200s": "false"} {
		n := watch(t, `
  - {at: 0s, do: supervisor.suspend, target: ingest}
  - {at: 5s, do: actor.block, target: accounts, waits: lock}
  - {at: `+outageAt+`, do: store.fail, target: events}
  - {at: 5m, expect: {live: `+live+`}}`)
		for _, part := range []string{`(?i)an actor of "accounts" has not moved since ` + n.time(6), `The store "events" (is down|has not answered)`, `(?i)a restarted node would be unready`} {
			assert.Regexp(t, part, n[299].Diagnosis.Summary)
		}
		assert.NotContains(t, n[299].Find("liveness").Message, "stores answer")
	}
}

func TestNoSentenceOfAStallHasADurationThatGoesStale(t *testing.T) {
	n := watch(t, `
  - {at: 0s, do: supervisor.suspend, target: ingest}
  - {at: 5s, do: actor.block, target: accounts, waits: lock}
  - {at: 5s, do: commands.begin}
  - {at: 4m, expect: {live: false}}`)
	for _, report := range n[70:] {
		assert.True(t, n[6].At.Equal(report.Diagnosis.Since))
		for path, component := range report.All() {
			assert.NotRegexp(t, `\b\d+(m|s)`, component.Message+report.Diagnosis.Summary, path)
		}
	}
}
