package actors_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/seam"
	"github.com/nodehealth/nodehealth/messages"
)

func TestTheTreeIsInOrder(t *testing.T) {
	w := newWorld(t)
	paths := func() (all []string) {
		for path := range w.report().All() {
			all = append(all, path)
		}
		return all
	}
	assert.Equal(t, []string{"node", "ownership", "stores", "secondaryStores", "topics", "subscriptions", "executor", "liveness"}, paths())

	must(w.AddCondition("cache"))
	must(w.AddActors("accounts"))
	w.fake(w.AddStore, "snapshots")
	w.fake(w.AddStore, "events")
	w.fake(w.AddLeaseStore, "leases")
	assert.Equal(t, []string{
		"node", "ownership", "stores", "stores/events", "stores/snapshots", "secondaryStores", "topics", "subscriptions",
		"executor", "liveness", "actors", "actors/accounts", "conditions", "conditions/cache",
	}, paths())
}

func TestCausesAreGravestThenOldestWhateverTheWallClockDoes(t *testing.T) {
	w := newWorld(t)
	w.run()
	for i, condition := range []struct {
		name   string
		status messages.Status
	}{{"d", messages.Degraded}, {"c", messages.Down}, {"b", messages.Degraded}, {"a", messages.Down}} {
		require.NoError(t, must(w.AddCondition(condition.name)).Set(messages.Verdict{Status: condition.status}))
		w.until(time.Duration(i+1) * time.Second)
		w.engine.StepClock(-time.Hour)
	}
	report := w.report()
	assert.Equal(t, []string{"conditions/c", "conditions/a", "conditions/d", "conditions/b"}, report.Causes)
	assert.Equal(t, messages.Degraded, report.Status, "a node that serves is not DOWN")
}

func TestAnOutageIsOneCauseHoweverMuchItBlocks(t *testing.T) {
	w := newWorld(t)
	events := w.fake(w.AddStore, "events")
	commands, accounts := must(w.AddCommands("accounts")), must(w.AddActors("accounts", actors.Critical()))
	must(w.AddSubscription("projections", "balances", func(ctx context.Context) (messages.SubscriptionReading, error) {
		return messages.SubscriptionReading{}, events.behaviour(ctx)
	}, actors.WaitsOn(events.Store)))
	w.run()
	events.fail()
	commands.Begin()
	w.send(w.spawn("account-1", accounts.Watch(), w.obedient), blockUntil{})
	w.until(10 * time.Minute)
	assert.Equal(t, "DEGRADED context_stuck", w.finding("executor"))
	assert.Equal(t, []string{"stores/events"}, w.report().Causes)

	events.heal()
	w.until(20 * time.Minute)
	assert.ElementsMatch(t, []string{"liveness", "actors/accounts", "executor"}, w.report().Causes)
}

func TestASilentActorShowsItsLastAnswer(t *testing.T) {
	w := newWorld(t)
	w.fake(w.AddStore, "events")
	must(w.AddCondition("cache"))
	w.run()
	last := w.report().Find("stores/events").Details
	w.engine.Hold("stores/events", true)
	w.engine.Hold("conditions/cache", true)

	report := w.report()
	assert.Equal(t, "DEGRADED unresponsive", findingOf(report.Find("stores").Verdict))
	assert.Equal(t, last, report.Find("stores/events").Details)
	assert.Equal(t, "DOWN unknown", w.finding("conditions/cache"))
	assert.Equal(t, time.Second, w.engine.Monotonic(), "only the first request waits")

	w.engine.Hold("stores/events", false)
	w.engine.Settle()
	assert.Equal(t, "UP", w.finding("stores"))
}

func TestConcurrentRequestsShareARound(t *testing.T) {
	w := newWorld(t)
	w.run()
	reports := map[*messages.Report]int{}
	w.engine.Hold("aggregator", true)
	for range 50 {
		w.engine.Go(func() { reports[must(w.Health(context.Background()))]++ })
	}
	w.engine.Settle()
	w.engine.Hold("aggregator", false)
	w.engine.Settle()
	require.Len(t, reports, 1)
	for _, callers := range reports {
		assert.Equal(t, 50, callers)
	}
}

func TestARecentReportIsReusedUntilATickOrAChange(t *testing.T) {
	w := newWorld(t)
	topic := must(w.AddTopic("payments"))
	w.run()
	recent := func() *messages.Report { return must(w.RecentHealth(t.Context())) }
	first := recent()
	w.until(time.Second - 1)
	assert.Same(t, first, recent())
	w.until(time.Second)
	assert.NotSame(t, first, recent())

	topic.SetState(messages.TopicReading)
	w.engine.Settle()
	assert.True(t, recent().Ready)
	w.SetState(messages.Stopping)
	assert.False(t, recent().Ready)
}

func TestSubscribersAndTheHistoryHaveEachChangeInOrder(t *testing.T) {
	w := newWorld(t)
	search := w.fake(w.AddSecondaryStore, "search")
	w.run()
	known := len(w.History())
	var told []string
	var changes []messages.Change
	unsubscribe := w.Subscribe(func(event messages.Event) {
		if event.Change == nil {
			told = append(told, "sample")
			return
		}
		changes = append(changes, *event.Change)
		told = append(told, fmt.Sprintf("%q %s to %s", event.Change.Path, event.Change.From, findingOf(event.Change.Verdict)))
	})
	search.fail()
	w.until(10 * time.Second)
	search.Remove()
	w.engine.Settle()
	assert.Equal(t, changes, w.History()[known:])
	unsubscribe()
	w.until(time.Minute)

	assert.Equal(t, []string{
		"sample",
		`"secondaryStores/search" UP to DEGRADED recent_failures`, `"secondaryStores" UP to DEGRADED recent_failures`, `"" UP to DEGRADED recent_failures`,
		`"secondaryStores/search" DEGRADED to `, `"secondaryStores" DEGRADED to UP`, `"" DEGRADED to UP`,
	}, told)
}

func TestASlowSubscriberLosesTheOldestAndIsToldHowMany(t *testing.T) {
	w := newWorld(t)
	w.run()
	released := make(chan struct{})
	var got []messages.Event
	w.Subscribe(func(event messages.Event) {
		got = append(got, event)
		_ = w.engine.Await(context.Background(), released)
	})
	w.until(2000 * 10 * time.Second)
	close(released)
	w.engine.Settle()
	require.Len(t, got, 1+1024)
	assert.Equal(t, 2000-1-1024, got[1].Lost)
	assert.Equal(t, w.engine.Now().UTC(), got[1024].Sample.End)
}

func TestTheHistoryKeepsTheLastThousand(t *testing.T) {
	w := newWorld(t)
	cache := must(w.AddCondition("cache"))
	for i := range 2000 {
		require.NoError(t, cache.Set(messages.Verdict{Status: messages.Down, Reason: messages.Reason(fmt.Sprint("r", i))}))
		w.engine.Settle()
	}
	history := w.History()
	require.Len(t, history, 1000)
	assert.Equal(t, messages.ReasonNotRunning, history[0].Reason, "the node has never started, and that lasts")
	assert.Equal(t, messages.Reason("r1600"), history[200].Reason)
	assert.Equal(t, messages.Reason("r1999"), history[999].Reason)
}

// A poll waits for its slowest cell, and the others go on meanwhile, whether they have answered or were passed over.
func TestDetailsAreNeverOlderThanTheirVerdict(t *testing.T) {
	for seed := range uint64(50) {
		w := worldOn(t, newEngine(t, seed))
		events := w.fake(w.AddStore, "events")
		topics := make([]*actors.Topic, 100) // too many for each to be asked
		for i := range topics {
			topics[i] = must(w.AddTopic(fmt.Sprint(i)))
			topics[i].SetState(messages.TopicReading)
		}
		w.run()
		w.report()

		require.True(t, w.engine.Hold(messages.PathNode, true))
		var report *messages.Report
		w.engine.Go(func() { report = w.report() })
		w.engine.Settle()
		w.Fatal(messages.Origin{}, errRefused)
		events.Operation("append").Record(errRefused)
		for _, topic := range topics {
			topic.SetState(messages.TopicStopped)
		}
		w.pass(time.Second)

		require.Equal(t, "DOWN fatal", findingOf(report.Find(messages.PathLiveness).Verdict))
		require.NotNil(t, report.Find(messages.PathLiveness).Details.(*messages.LivenessDetails).Fatal)
		require.Contains(t, report.Diagnosis.Summary, "A fatal error (*errors.errorString) came")
		require.NotEqual(t, messages.Up, report.Find("stores/events").Status)
		require.Equal(t, []string{"append"}, report.Find("stores/events").Details.(*messages.StoreDetails).FailingOperations)
		for _, topic := range report.Find("topics").Components {
			require.Equal(t, messages.ReasonStopped, topic.Reason)
			require.Equal(t, messages.TopicStopped, topic.Details.(*messages.TopicDetails).State)
		}
	}
}

// The aggregator reads a cell's latest verdict, which may be later than an answer that is still in its mailbox.
func TestAnAnswerThatWasOvertakenIsNotShown(t *testing.T) {
	w := newWorld(t)
	topic := must(w.AddTopic("payments"))
	w.run()
	w.engine.Hold("topics/payments", true)
	var report *messages.Report
	w.engine.Go(func() { report = w.report() })
	w.engine.Settle()

	w.engine.Hold(seam.AggregatorPath, true)
	topic.SetState(messages.TopicReading)
	w.engine.Hold("topics/payments", false)
	w.engine.Settle()
	topic.SetState(messages.TopicStopped)
	w.engine.Settle()
	w.engine.Hold(seam.AggregatorPath, false)
	w.engine.Settle()

	assert.Equal(t, messages.ReasonStopped, report.Find("topics/payments").Reason)
	assert.Equal(t, messages.TopicStopped, report.Find("topics/payments").Details.(*messages.TopicDetails).State)
}
