package actors_test

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/messages"
)

// crowd adds so many components that a poll asks only every seventh of those that are unchanged.
func crowd(health *actors.NodeHealth) {
	for i := range 200 {
		must(health.AddTopic("idle-" + strconv.Itoa(i))).SetState(messages.TopicReading)
	}
}

// Two nodes are told the same. The small one asks every cell at each poll, so it shows what the crowded one must.
func TestACrowdedNodeReportsAllThatASmallOneDoes(t *testing.T) {
	type node struct {
		*world
		events       *fakeStore
		reads        *actors.Operation
		job          *actors.Job
		topic        *actors.Topic
		subscription *actors.Subscription
		cache        *actors.Condition
	}
	newNode := func() *node {
		w := newWorld(t, changed(func(o *actors.Options) { o.SampleInterval = 10 * time.Minute }))
		n := &node{world: w, events: w.fake(w.AddStore, "events"), job: must(w.AddJob("billing")), topic: must(w.AddTopic("payments")), cache: must(w.AddCondition("cache"))}
		n.reads = n.events.Operation("read")
		n.subscription = must(w.AddSubscription("projections", "balances", func(context.Context) (messages.SubscriptionReading, error) {
			return messages.SubscriptionReading{}, nil
		}))
		return n
	}
	small, crowded := newNode(), newNode()
	crowd(crowded.NodeHealth)
	wait := func(d time.Duration) func(*node) { return func(n *node) { n.until(n.engine.Monotonic() + d) } }
	steps := []func(*node){
		func(n *node) { n.run() },
		func(n *node) { n.topic.SetState(messages.TopicReading) },
		func(n *node) { require.NoError(t, n.cache.Set(messages.Verdict{Status: messages.Up})) },
		func(n *node) { n.reads.Record(nil) },
		wait(2 * time.Second),
		func(n *node) { n.reads.Record(context.Canceled) },
		wait(2 * time.Second),
		func(n *node) { _ = n.reads.Do(t.Context(), answers) },
		func(n *node) { n.reads.Record(errRefused); n.reads.Record(nil) },
		wait(20 * time.Second),
		func(n *node) { n.reads.Record(errRefused); n.reads.Record(nil) },
		wait(20 * time.Second), wait(20 * time.Second), wait(20 * time.Second), wait(20 * time.Second), // each leaves its window
		func(n *node) { n.reads.Record(actors.Doubtful(errors.New("no such table"))) },
		func(n *node) { _ = n.job.Do(t.Context(), answers) },
		func(n *node) { _ = n.job.Do(t.Context(), func(context.Context) error { return errRefused }) },
		func(n *node) { n.topic.JoinFailed(errRefused) },
		func(n *node) { n.topic.SetState(messages.TopicReading) },
		func(n *node) { n.subscription.Pause(3, "poison") },
		func(n *node) { n.subscription.Resume(3) },
		func(n *node) { n.SetStandby(true) },
		func(n *node) { n.SetStandby(false) },
		wait(11 * time.Minute), // past a sample
	}
	for i, step := range steps {
		step(small)
		step(crowded)
		crowded.report() // which may come before an error's text is read
		small.engine.Settle()
		crowded.engine.Settle()
		want, got := small.report(), crowded.report()
		for _, path := range []string{"stores/events", "jobs/billing", "topics/payments", "subscriptions/projections/balances", "conditions/cache"} {
			require.Equal(t, want.Find(path), got.Find(path), "%s after step %d", path, i)
		}
	}
}

func TestAPollAsksFewOfTheUnchangedAndEachInItsTurn(t *testing.T) {
	w := newWorld(t)
	crowd(w.NodeHealth)
	w.run()
	before, after := w.report().Find("topics").Components, w.report().Find("topics").Components
	asked := 0
	for i := range before {
		if before[i].Details != after[i].Details {
			asked++
		}
	}
	assert.InDelta(t, 30, asked, 2)

	w.engine.Hold("topics/idle-100", true)
	for range 7 {
		w.report()
	}
	assert.Equal(t, "DEGRADED unresponsive", w.finding("topics/idle-100"))
}

func TestAnIdleComponentThatHasChangedIsReadWithoutItsActor(t *testing.T) {
	w := newWorld(t)
	reads := w.fake(w.AddStore, "events").Operation("read")
	crowd(w.NodeHealth)
	w.run()
	w.engine.Hold("stores/events", true)
	for calls := range uint64(7) {
		reads.Record(nil)
		store := w.report().Find("stores/events")
		if store.Reason == messages.ReasonUnresponsive { // its turn for a spot check has come
			require.Positive(t, calls)
			return
		}
		assert.Equal(t, calls+1, store.Details.(*messages.StoreDetails).Calls.Succeeded)
	}
	t.Fatal("no spot check found the wedged actor")
}

func TestACallerSeesWhatItHasJustReportedInACrowd(t *testing.T) {
	health := realNode(t)
	crowd(health)
	health.Start()
	var callers sync.WaitGroup
	for caller := range 4 {
		name := strconv.Itoa(caller)
		reads, topic := must(health.AddStore(name, answers)).Operation("read"), must(health.AddTopic(name))
		callers.Go(func() {
			var want messages.CallCounts
			for i := range 90 {
				state := []messages.TopicState{messages.TopicReading, messages.TopicRebalancing}[i/2%2]
				topic.SetState(state)
				switch i % 3 {
				case 0:
					want.Succeeded++
					reads.Record(nil)
				case 1:
					want.Cancelled++
					reads.Record(context.Canceled)
				}
				report := must(health.Health(t.Context()))
				assert.Equal(t, want, report.Find("stores/"+name).Details.(*messages.StoreDetails).Calls)
				assert.Equal(t, state, report.Find("topics/"+name).Details.(*messages.TopicDetails).State)
			}
		})
	}
	callers.Wait()
}
