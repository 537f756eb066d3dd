package actors_test

import (
	"context"
	"log/slog"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/messages"
)

func TestAGroupTakesItsShareFromTheHostOnceGiven(t *testing.T) {
	w := newWorld(t)
	group := must(w.AddLeaseGroup("accounts", 16, w.fake(w.AddLeaseStore, "leases").Store))
	w.run()
	group.SetRunning(true)
	group.SetMembers([]string{"node-3", "node-2", "node-3"})
	assert.Equal(t, []int{1, 2, 10, 12, 13}, group.Share())

	require.NoError(t, group.SetShare([]int{5, 4, 5}))
	require.NoError(t, group.SetOwned([]int{4, 5}))
	require.EqualError(t, group.SetOwned([]int{3, 16}), "ownership/accounts: partition 16 is not in 0 to 15")
	group.SetMembers([]string{"node-2"})
	w.until(time.Hour)

	details := detailsAt[*messages.LeaseGroupDetails](w, "ownership/accounts")
	assert.Equal(t, []int{4, 5}, details.Share)
	assert.Equal(t, []int{4, 5}, details.Owned)
	assert.Equal(t, []string{"node-1", "node-2"}, details.Members)
	assert.Equal(t, "leases", details.LeaseStore.Name)
	assert.True(t, w.Ready())
}

func TestAHandoverIsKeptAsMovesAndChangesNoStatus(t *testing.T) {
	var log strings.Builder
	w := newWorld(t, actors.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))
	group := must(w.AddLeaseGroup("accounts", 64, w.fake(w.AddLeaseStore, "leases").Store))
	group.SetRunning(true)
	w.run()
	changes := w.History()
	report := func(members []string, owned ...int) messages.Move {
		group.SetMembers(members)
		require.NoError(t, group.SetOwned(owned))
		w.engine.Settle()
		moves := w.Moves()
		return moves[len(moves)-1]
	}

	assert.Equal(t, `Joined the group: "node-2" and "node-3". The node took partitions 1-2.`, report([]string{"node-2", "node-3"}, 1, 2).Message)
	move := report([]string{"node-2"}, 2, 3, 4, 5, 9)
	assert.Equal(t, messages.Move{
		At: w.report().At, Path: "ownership/accounts", Gained: 4, Lost: 1, Owned: 5,
		Message: `Left the group: "node-3". The node took partitions 3-5, 9. The node gave up partition 1.`,
	}, move)
	assert.Contains(t, log.String(), strconv.Quote(move.Message))
	report([]string{"node-2"}, 2, 3, 4, 5, 9)
	assert.Len(t, w.Moves(), 2, "the same report again is no move")

	var scattered []int
	for partition := 20; partition < 64; partition += 2 {
		scattered = append(scattered, partition)
	}
	assert.Contains(t, report([]string{"node-2"}, scattered...).Message, "48, 50 and 6 more.")
	for i := range 1000 {
		report(nil, i%2)
	}
	assert.Len(t, w.Moves(), 200)
	assert.Equal(t, changes, w.History())
}

func TestAGroupWhoseLeaseStoreIsRemovedIsDown(t *testing.T) {
	w := newWorld(t)
	leases := w.fake(w.AddLeaseStore, "leases")
	group := must(w.AddLeaseGroup("accounts", 1, leases.Store))
	group.SetRunning(true)
	w.run()
	require.True(t, w.Ready())
	leases.Remove()
	assert.Equal(t, "DOWN lease_store_down", w.finding("ownership/accounts"))
	group.Remove()
	assert.True(t, w.report().Ready)
}

func TestTheHostIsToldOnceOfEachOverdueReconcile(t *testing.T) {
	w := newWorld(t)
	var toldAt []time.Duration
	group := must(w.AddLeaseGroup("accounts", 1, w.fake(w.AddLeaseStore, "leases").Store,
		actors.Override(func(o *actors.Options) { o.ReconcileTimeout = 2500 * time.Millisecond }),
		actors.OnReconcileOverdue(func(context.Context) {
			toldAt = append(toldAt, w.engine.Monotonic())
			panic("a callback with a bug")
		})))
	group.SetRunning(true)
	w.run()
	end := group.BeginReconcile()
	w.until(10 * time.Second)
	assert.Equal(t, "DEGRADED reconcile_overdue", w.finding("ownership/accounts"))
	end()
	end()
	assert.Equal(t, "UP", w.finding("ownership/accounts"))
	group.BeginReconcile()
	w.until(20 * time.Second)
	assert.Equal(t, []time.Duration{2500 * time.Millisecond, 12500 * time.Millisecond}, toldAt)
}

func TestATopicKeepsItsJoinErrorsUntilItReads(t *testing.T) {
	w := newWorld(t)
	topic := must(w.AddTopic("payments"))
	w.run()
	topic.JoinFailed(errRefused)
	w.engine.Settle()
	assert.Equal(t, &messages.TopicDetails{State: messages.TopicJoining, JoinFailures: 1, LastError: errRefused.Error()},
		detailsAt[*messages.TopicDetails](w, "topics/payments"))
	topic.SetState("reading")
	assert.Equal(t, "DOWN joining", w.finding("topics/payments"), "what is not known is never UP")
	topic.SetState(messages.TopicReading)
	assert.True(t, w.report().Ready)
	assert.False(t, w.Errors()[0].Errors[0].Ongoing)
}

func TestASubscriptionWhoseReadHangsIsUnknown(t *testing.T) {
	w := newWorld(t)
	hangs := false
	balances := must(w.AddSubscription("projections", "balances", func(ctx context.Context) (messages.SubscriptionReading, error) {
		if hangs {
			return messages.SubscriptionReading{}, w.engine.Await(ctx, nil)
		}
		return messages.SubscriptionReading{}, nil
	}))
	w.run()
	hangs = true
	w.until(24 * time.Second)
	assert.Equal(t, "UP", w.finding("subscriptions/projections"))
	w.until(25 * time.Second)
	assert.Equal(t, "DEGRADED unknown", w.finding("subscriptions/projections"))

	balances.Pause(3, "password=hunter2 was refused")
	assert.Equal(t, "password=*** was refused", detailsAt[*messages.SubscriptionDetails](w, "subscriptions/projections/balances").Paused[0].Reason)
	balances.Remove()
	assert.Nil(t, w.report().Find("subscriptions/projections"))
	assert.Equal(t, "UP", w.finding("subscriptions"))
}

func TestOnlyARequiredConditionIsPartOfReadiness(t *testing.T) {
	w := newWorld(t)
	must(w.AddCondition("certificate"))
	w.run()
	assert.True(t, w.Ready())
	assert.Len(t, w.AppendReadyChecks(nil), 4)

	cache := must(w.AddCondition("cache", actors.Required()))
	require.ErrorContains(t, cache.Set(messages.Verdict{Status: "fine"}), `status "fine" is not`)
	require.ErrorContains(t, cache.Set(messages.Verdict{Status: messages.Down, Reason: "db at 10.0.0.1"}), "put text in the message")
	require.NoError(t, cache.Set(messages.Verdict{Status: messages.Down, Reason: "warming"}))
	outcome := must(w.Readiness(t.Context()))
	assert.Equal(t, "DOWN warming", findingOf(outcome.Verdict))
	assert.Equal(t, messages.Check{Name: "conditions", Reason: "warming"}, outcome.Checks[4])

	require.NoError(t, cache.Set(messages.Verdict{Status: messages.Degraded}))
	assert.Equal(t, messages.Up, must(w.Readiness(t.Context())).Status)
	assert.Equal(t, messages.Up, must(w.Liveness(t.Context())).Status)
}

func TestACheckedConditionIsDownWhenItsCheckGivesNoVerdict(t *testing.T) {
	w := newWorld(t)
	verdict, err := messages.Verdict{Status: messages.Up}, error(nil)
	must(w.AddCondition("certificate", actors.CheckedBy(func(context.Context) (messages.Verdict, error) { return verdict, err })))
	w.run()
	assert.Equal(t, "UP", w.finding("conditions/certificate"))
	err = errRefused
	w.until(10 * time.Second)
	assert.Equal(t, "DOWN check_failed", w.finding("conditions/certificate"))
	verdict, err = messages.Verdict{}, nil
	w.until(20 * time.Second)
	assert.Equal(t, "DOWN check_failed", w.finding("conditions/certificate"))
	assert.Contains(t, detailsAt[*messages.ConditionDetails](w, "conditions/certificate").LastError, "is not UP, DEGRADED or DOWN")
}

func TestOneContextCanBeStuckWhileTheKernelMoves(t *testing.T) {
	w := newWorld(t)
	orders, accounts := must(w.AddCommands("orders")), must(w.AddCommands("accounts"))
	w.engine.Every(time.Second, func() { accounts.Begin(); accounts.End() })
	w.run()
	orders.Begin()
	orders.AppendQueued()
	assert.Zero(t, w.failsLivenessAt(time.Hour))
	details := detailsAt[*messages.ExecutorDetails](w, "executor")
	assert.Equal(t, "orders", details.StuckContext)
	assert.Equal(t, messages.ContextDetails{CommandsInFlight: 1, AppendsQueued: 1}, details.Contexts["orders"])
	orders.Remove()
	assert.Equal(t, "UP", w.finding("executor"))
}

func TestAGroupThatSawAPassingOutageSeesItsEnd(t *testing.T) {
	w := newWorld(t)
	leases := w.fake(w.AddLeaseStore, "leases", actors.Override(func(o *actors.Options) { o.StoreDownAfter = 0 }))
	group, renewals := must(w.AddLeaseGroup("accounts", 1, leases.Store)), leases.Operation("renew")
	w.run()
	renewals.Record(errRefused)
	renewals.Record(nil)
	w.until(time.Second)

	w.engine.Hold("leaseStores/leases", true) // so that only the group sees it
	renewals.Record(errRefused)
	group.SetRunning(true)
	require.Equal(t, "DOWN lease_store_down", w.finding("ownership/accounts"))
	renewals.Record(nil)
	w.engine.Hold("leaseStores/leases", false)
	w.until(2 * time.Second)
	assert.Equal(t, "DEGRADED lease_store_failing", w.finding("ownership/accounts"))
}
