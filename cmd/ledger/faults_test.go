package main

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/internal/testkit/ledger"
	"github.com/nodehealth/nodehealth/messages"
)

// stallTimeout is that of ledger.ShortOptions.
const stallTimeout = 3 * time.Second

func requireProbes(t *testing.T, l *ledger.Ledger, ready, live int) {
	t.Helper()
	status, answer := l.Get("/readyz?verbose")
	require.Equal(t, ready, status, answer)
	status, answer = l.Get("/livez?verbose")
	require.Equal(t, live, status, answer)
}

// requireLiveThroughout watches for twice as long as a stall would take to show.
func requireLiveThroughout(t *testing.T, ledgers ...*ledger.Ledger) {
	t.Helper()
	testkit.Stays(t, func() bool {
		return !slices.ContainsFunc(ledgers, func(l *ledger.Ledger) bool {
			status, _ := l.Get("/livez")
			return status != http.StatusOK
		})
	}, 2*stallTimeout, 10*pollGap, "all are live")
}

func TestAnOutageTakesTheNodeOutAndNeverRestartsIt(t *testing.T) {
	t.Parallel()
	sideBySide(t, map[string]struct{}{"store-outage": {}, "store-hang": {}}, func(t *testing.T, fault string, _ struct{}) {
		l := ledger.Start(t, ledger.Config{})
		customers := startCustomers(t, l)

		l.SetFault(fault)
		l.AwaitReason("stores/events", messages.ReasonLostContact)
		l.AwaitReason("ownership/accounts", messages.ReasonLeaseStoreDown)
		requireLiveThroughout(t, l)
		requireProbes(t, l, 503, 200)
		l.Must(http.MethodGet, "/startupz")

		l.ClearFault(fault)
		awaitWell(l)
		customers.audit(l)
		requireAlwaysLive(t, l)
	})
}

var stalls = map[string]messages.StallKind{
	"dispatcher-wedge": messages.StallDispatcher,
	"drivers-wedge":    messages.StallDrivers,
	"reconcile-hang":   messages.StallReconcile,
	"command-hang":     messages.StallKernel,
	"actor-deadlock":   messages.StallActor,
}

func awaitStall(t *testing.T, l *ledger.Ledger, kind messages.StallKind) {
	t.Helper()
	l.AwaitStatus("/livez/"+string(kind), http.StatusServiceUnavailable)
	liveness := l.AwaitReport("the stall in the report", func(report *messages.Report) bool {
		return slices.Contains(details[*messages.LivenessDetails](report, "liveness").Stalls, kind)
	}).Find("liveness")
	require.Equal(t, messages.ReasonStalled, liveness.Reason)
	require.Equal(t, kind, liveness.Details.(*messages.LivenessDetails).Stalled)
}

func TestAStallFailsLivenessUntilTheWorkMoves(t *testing.T) {
	t.Parallel()
	sideBySide(t, stalls, func(t *testing.T, fault string, kind messages.StallKind) {
		l := ledger.Start(t, ledger.Config{Options: steadyOptions})
		customers := startCustomers(t, l)
		requireAlwaysLive(t, l)

		l.SetFault(fault)
		awaitStall(t, l, kind)
		requireProbes(t, l, 200, 503)
		switch kind {
		case messages.StallReconcile:
			changes := history(t, l)
			overdue := slices.IndexFunc(changes, func(c messages.Change) bool { return c.Reason == messages.ReasonReconcileOverdue })
			require.GreaterOrEqual(t, overdue, 0)
			require.True(t, changes[overdue].Live, "the reconcile is overdue before it is a stall")
		case messages.StallActor:
			customers.awaitDeposits()
			require.Equal(t, []messages.StallKind{kind}, details[*messages.LivenessDetails](l.Report(), "liveness").Stalls)
		}

		l.ClearFault(fault)
		awaitWell(l)
		customers.audit(l)
	})
}

func TestAStallShowsOnALedgerThatNobodyUses(t *testing.T) {
	t.Parallel()
	sideBySide(t, stalls, func(t *testing.T, fault string, kind messages.StallKind) {
		l := ledger.Start(t, ledger.Config{Args: []string{"--traffic", "0"}})
		l.SetFault(fault)
		awaitStall(t, l, kind)

		l.Terminate()
		require.NoError(t, l.Wait(), "a stalled ledger still drains")
	})
}

func TestOverloadOnlyDegradesTheNode(t *testing.T) {
	t.Parallel()
	l := ledger.Start(t, ledger.Config{Options: steadyOptions})
	customers, since := startCustomers(t, l), time.Now()

	l.SetFault("overload")
	report := l.AwaitReason("liveness", messages.ReasonOverloaded)
	require.Equal(t, messages.Degraded, report.Status)
	require.Contains(t, details[*messages.LivenessDetails](report, "liveness").Overloaded, "accounts")
	requireLiveThroughout(t, l)
	customers.awaitDeposits()
	requireProbes(t, l, 200, 200)

	l.ClearFault("overload")
	awaitWell(l)
	customers.audit(l)
	requireAlwaysLive(t, l)
	requireReadySince(t, l, since)
}

func TestAHungDependencyIsUnclearAndThenATrial(t *testing.T) {
	t.Parallel()
	const trialAfter = 2 * stallTimeout
	// With traffic every worker of the dispatcher hangs, and the other actors wait behind them.
	sideBySide(t, map[string]string{"one account": "0", "every worker": "50"}, func(t *testing.T, _, traffic string) {
		l := ledger.Start(t, ledger.Config{Options: steadyOptions + "trialAfter: " + trialAfter.String(), Args: []string{"--traffic", traffic}})
		awaitWell(l)

		since := time.Now()
		l.SetFault("dependency-hang")
		// Work that waits behind the accounts may reach its checkpoint before they do.
		report := l.AwaitReport("the line that waits to be unclear", func(report *messages.Report) bool {
			liveness := report.Find("liveness")
			return liveness.Reason == messages.ReasonUnclear && strings.Contains(liveness.Message, "dependency.go")
		})
		require.True(t, report.Ready && report.Live)

		report = l.AwaitReason("liveness", messages.ReasonStalled)
		require.True(t, details[*messages.LivenessDetails](report, "liveness").Trial, report.Find("liveness").Message)
		for _, change := range history(t, l) {
			require.True(t, change.Live || change.At.Sub(since) >= trialAfter, "liveness failed early, at %+v", change)
		}

		l.ClearFault("dependency-hang")
		awaitWell(l)
		startCustomers(t, l).audit(l)
	})
}

func TestALockHeldAcrossAHungCallIsUnclear(t *testing.T) {
	t.Parallel()
	l := ledger.Start(t, ledger.Config{Options: steadyOptions})
	awaitWell(l)

	l.SetFault("lock-across-call")
	l.AwaitReport("a chain from the account to the call", func(report *messages.Report) bool {
		return slices.ContainsFunc(details[*messages.LivenessDetails](report, "liveness").Clocks, func(clock messages.StallClock) bool {
			return clock.Kind == messages.StallActor && clock.Finding == messages.FindingUnclear && len(clock.Chain) == 2 &&
				clock.Chain[0].Doing == "waits on a mutex" && strings.HasSuffix(clock.Chain[1].Line.File, "dependency.go")
		})
	})
	requireLiveThroughout(t, l)

	l.ClearFault("lock-across-call")
	awaitWell(l)
	requireAlwaysLive(t, l)
}

func TestALongExportIsNoTrouble(t *testing.T) {
	t.Parallel()
	l := ledger.Start(t, ledger.Config{Options: steadyOptions + "trialAfter: " + stallTimeout.String()})
	awaitWell(l)

	l.SetFault("long-export")
	requireLiveThroughout(t, l)
	l.AwaitReport("a run that is under way and UP", func(report *messages.Report) bool {
		return report.Find("jobs/export").Status == messages.Up && details[*messages.JobDetails](report, "jobs/export").Running == 1
	})

	l.ClearFault("long-export")
	l.AwaitReport("the end of the run", func(report *messages.Report) bool {
		return details[*messages.JobDetails](report, "jobs/export").Runs == 1
	})
	requireAlwaysLive(t, l)
}

func TestAStuckProjectionOnlyDegradesTheNode(t *testing.T) {
	t.Parallel()
	l := ledger.Start(t, ledger.Config{Options: steadyOptions})
	customers, since := startCustomers(t, l), time.Now()

	l.SetFault("subscription-stuck")
	report := l.AwaitReason("subscriptions/accounts/balances", messages.ReasonStuck)
	require.Equal(t, messages.Degraded, report.Status)
	require.Positive(t, details[*messages.SubscriptionDetails](report, "subscriptions/accounts/balances").Lag)
	customers.awaitDeposits()
	requireProbes(t, l, 200, 200)

	l.ClearFault("subscription-stuck")
	awaitWell(l)
	customers.audit(l)
	requireAlwaysLive(t, l)
	requireReadySince(t, l, since)
}

func TestAPanicInALoopIsFatalForGood(t *testing.T) {
	t.Parallel()
	l := ledger.Start(t, ledger.Config{})
	customers := startCustomers(t, l)

	l.SetFault("loop-panic")
	report := l.AwaitReason("liveness", messages.ReasonFatal)
	require.Equal(t, "projection", details[*messages.LivenessDetails](report, "liveness").Fatal.Task)
	l.ClearFault("loop-panic")
	customers.awaitDeposits()
	requireProbes(t, l, 503, 503)

	l.Kill()
	l.Restart()
	awaitWell(l)
	customers.audit(l)
}
