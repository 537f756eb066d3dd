package page_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/benbjohnson/clock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/testkit/node"
	"github.com/nodehealth/nodehealth/messages"
)

func TestARowStaysAsItWasLeftWhenItsFaultClears(t *testing.T) {
	t.Parallel()
	n := node.Start(t, "node-1")
	var last *actors.Condition // which is beyond the rows that are shown, once it is well
	for i := range 15 {
		last = must(n.AddCondition(fmt.Sprintf("cache-%02d", i)))(t)
		require.NoError(t, last.Set(messages.Verdict{Status: messages.Up}))
	}
	require.NoError(t, last.Set(messages.Verdict{Status: messages.Degraded, Reason: "warming"}))
	n.Break(errors.New("disk on fire"))
	p := show(t, n)
	p.press(`[data-key="open:conditions/cache-14"]`)
	p.press(`[data-key="open:stores"]`)

	require.NoError(t, last.Set(messages.Verdict{Status: messages.Up}))
	n.Restore()
	p.sees("#causes", "None")
	p.sees("#tree", `cache-09 \S+ cache-14 \S+ required no Show 4 more`)
	assert.NotContains(t, p.text("#tree"), "events", "what was closed stays closed")
}

func TestTheFilterFindsWhatIsOnTheScreenAndWhatHasPassed(t *testing.T) {
	t.Parallel()
	n, _ := busyNode(t)
	n.Break(errors.New("disk on fire"))
	n.Restore()
	p := show(t, n)
	p.sees("#lag", "falling behind")
	p.sees("#supervisors", "no servers")
	for words, want := range map[string]string{
		"lost_contact fire":   "stores/events",                      // a past reason, and a past error
		"Falling  behind":     "subscriptions/projections/balances", // its panel
		"should own":          "ownership/accounts",
		"3 failed runs":       "supervisors/ingest",
		"servers available":   "supervisors/ingest",
		"pool":                "liveness",        // a clock
		"READING topics":      "topics/payments", // a detail
		"secondary":           "secondaryStores", // a section with nothing in it
		"fire falling_behind": "",
	} {
		p.filter(words)
		p.sees("#tree .name", "^"+want+"$")
	}
	p.filter("lost_contact stores")
	p.sees("#tree .hint", `^DOWN lost_contact at .*\d\d:\d\d:\d\d`)
	p.sees("#timeline .changes", "^stores/events DOWN lost_contact "+spell)
}

func TestACauseShowsNoErrorOfAnEarlierTrouble(t *testing.T) {
	t.Parallel()
	options := node.Options()
	options.LagDegradedAt = 1
	n := node.Start(t, "node-1", actors.WithOptions(options))
	failures := make(chan error, 1)
	failures <- errors.New("broker away")
	must(n.AddSubscription("views", "balances", func(context.Context) (reading messages.SubscriptionReading, err error) {
		select {
		case err = <-failures:
		default:
		}
		return messages.SubscriptionReading{Partitions: []messages.PartitionReading{{Lag: 5}}}, err
	}))(t)
	n.Until(func(report *messages.Report) bool {
		found := report.Find("subscriptions/views/balances")
		return found != nil && found.Reason == messages.ReasonLagging
	})
	p := show(t, n)
	p.press(`[data-key="open:subscriptions/views/balances"]`)
	p.sees("#tree .details", `last error \(cleared\) broker away .*Cleared in read`)
	p.sees("#causes", "balances DEGRADED lagging")
	assert.NotContains(t, p.text("#causes"), "broker away")
}

func TestAServerListsItsWorstRouteFirstAndUnderItsOwnName(t *testing.T) {
	t.Parallel()
	n := node.Start(t, "node-1", actors.WithOptions(actors.DefaultOptions()))
	server := must(n.AddRoutes("api"))(t)
	for i := range 50 {
		require.NoError(t, server.Do(t.Context(), fmt.Sprintf("GET /%d", i), func(*actors.Request) error { return nil }))
	}
	for range 3 {
		require.Error(t, server.Do(t.Context(), "PUT /user_names/{userID}", func(*actors.Request) error { return errors.New("no table") }))
	}
	p := show(t, n)
	p.sees("#causes", "routes/api DEGRADED mostly_failing .*no table")
	p.press(`[data-key="open:routes/api"]`)
	p.sees("#tree dl", `^in flight 0 PUT /user_names/\{userID\} DEGRADED mostly_failing: .* requests 3 · failed 3 · failure share 100% GET /0 requests 1`)
}

func TestMovesWithinOneMillisecondAreListedNewestFirst(t *testing.T) {
	t.Parallel()
	n := node.Start(t, "node-1", actors.WithClock(clock.NewMock()))
	leases := must(n.AddLeaseStore("leases", func(context.Context) error { return nil }))(t)
	group := must(n.AddLeaseGroup("accounts", 3, leases))(t)
	for _, owned := range [][]int{{0}, {0, 1}, {0, 1, 2}} {
		require.NoError(t, group.SetOwned(owned))
		must(n.Health(t.Context()))(t) // so that each is a move of its own
	}
	show(t, n).seesChange("owns 3 .*owns 2 .*owns 1 ")
}
