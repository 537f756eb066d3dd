package rules

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/internal/waitgraph"
	"github.com/nodehealth/nodehealth/messages"
)

// forSeeds checks a property under many seeds. A failure names its seed, so that -run repeats it.
func forSeeds(t *testing.T, property func(t *testing.T, random *rand.Rand)) {
	for seed := range uint64(200) {
		if !t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) { property(t, rand.New(rand.NewPCG(seed, 0))) }) {
			return
		}
	}
}

func upTo(random *rand.Rand, seconds int) time.Duration {
	return time.Duration(random.IntN(seconds+1)) * time.Second
}

// timed is a rule that is driven by random events.
type timed struct {
	event    func(now time.Duration)
	verdict  func(now time.Duration) messages.Verdict
	deadline func(now time.Duration) time.Duration
}

func timedRules(random *rand.Rand) map[string]timed {
	store := &Store{DownAfter: upTo(random, 20), FailureWindow: time.Second + upTo(random, 60), SampleInterval: time.Second + upTo(random, 10)}
	group := &LeaseGroup[string]{HandoverGrace: upTo(random, 30), ReconcileTimeout: time.Second + upTo(random, 30)}
	topic := &Topic{HandoverGrace: upTo(random, 30), Required: random.IntN(2) == 0}
	subscription := &Subscription{LagDegradedAt: 5, ParkedDegradedAt: 5, StuckAfter: time.Second + upTo(random, 30), FailureWindow: time.Second + upTo(random, 30)}
	executor, commands := &Executor{MaxInFlight: 10, Saturation: 0.9}, &CommandGroup{Name: "c", StallTimeout: 3 * (time.Second + upTo(random, 20))}
	watched := &Actors{StallTimeout: commands.StallTimeout, FailureWindow: store.FailureWindow}
	var reconcile *Reconcile[string]
	var begun, ended uint64
	some := func() []int { return [][]int{{}, {0}, {1}, {0, 1}}[random.IntN(4)] }
	return map[string]timed{
		"store": {func(now time.Duration) { randomStoreEvent(random, store, now) }, store.Verdict, store.Deadline},
		"group": {func(now time.Duration) {
			group.Report(now, GroupFacts{Running: random.IntN(5) > 0, Owned: some(), Share: some()})
			group.EndReconcile(reconcile)
			if random.IntN(2) == 0 {
				reconcile = group.BeginReconcile(now, "")
			}
		}, func(now time.Duration) messages.Verdict { return group.Verdict(now, false, messages.Up) }, group.Deadline},
		"topic": {func(now time.Duration) {
			topic.SetState(now, []messages.TopicState{messages.TopicReading, messages.TopicRebalancing, messages.TopicStopped}[random.IntN(3)])
		}, func(now time.Duration) messages.Verdict { return topic.Verdict(now, false) }, topic.Deadline},
		"subscription": {func(now time.Duration) {
			subscription.Read(Stamp{At: now}, messages.SubscriptionReading{
				Parked: random.Int64N(6), Partitions: []messages.PartitionReading{{Position: random.Int64N(2), Lag: random.Int64N(6)}},
			})
		}, subscription.Verdict, subscription.Deadline},
		"executor": {func(now time.Duration) {
			begun, ended = begun+random.Uint64N(3), ended+random.Uint64N(2)
			executor.Observe(now, []*CommandGroup{commands}, commands.Count(now, begun, ended, 0))
		}, executor.Verdict, executor.Deadline},
		"actors": {func(now time.Duration) {
			watched.Stillest([]time.Duration{now, Never}[random.IntN(2)], "a")
			if random.IntN(3) == 0 {
				watched.Panicked(now, Crash{PID: "a"}, false)
			}
		}, func(now time.Duration) messages.Verdict { return watched.Verdict(now, false) }, watched.Deadline},
	}
}

func randomStoreEvent(random *rand.Rand, store *Store, now time.Duration) {
	operation := fmt.Sprint(random.IntN(2))
	switch choice := random.IntN(5); {
	case choice == 0:
		store.CallSucceeded(Stamp{At: now}, operation)
	case choice == 1:
		store.CallFailed(Stamp{At: now}, operation, 0)
	case choice == 4:
		store.CallDoubted(now, operation, 0)
	case !store.probe.set:
		store.ProbeStarted(Stamp{At: now})
	case choice == 2:
		store.ProbeSucceeded(Stamp{At: now})
	default:
		store.ProbeFailed(now, false)
	}
}

// An actor sleeps until its rule's deadline, so a verdict that changed before it would go unpublished.
func TestNoVerdictChangesBeforeItsDeadline(t *testing.T) {
	forSeeds(t, func(t *testing.T, random *rand.Rand) {
		all := timedRules(random)
		for _, name := range []string{"store", "group", "topic", "subscription", "executor", "actors"} {
			rule, now := all[name], time.Duration(0)
			for range 40 {
				rule.event(now)
				for wake := now + upTo(random, 40); ; {
					verdict, deadline := rule.verdict(now), rule.deadline(now)
					require.Greater(t, deadline, now, name)
					require.Equal(t, verdict, rule.verdict(min(deadline-1, now+time.Hour)), name)
					require.Equal(t, verdict.Status == messages.Up, verdict.Reason == "" && verdict.Message == "", name)
					now = min(deadline, wake)
					if now == wake {
						break
					}
				}
			}
		}
	})
}

func TestAStoreIsNeverDownJustAfterASuccessfulCallNorUpBeforeAnAnswer(t *testing.T) {
	forSeeds(t, func(t *testing.T, random *rand.Rand) {
		store := &Store{DownAfter: time.Second + upTo(random, 20), FailureWindow: time.Minute, SampleInterval: 10 * time.Second}
		require.Equal(t, messages.Down, store.Verdict(0).Status)
		now := time.Duration(0)
		for range 20 {
			for range random.IntN(10) {
				now += upTo(random, 20)
				randomStoreEvent(random, store, now)
			}
			store.CallSucceeded(Stamp{At: now}, "append")
			if store.probe.set {
				store.ProbeFailed(now, false) // it began before the success, which stands
			}
			require.NotEqual(t, messages.Down, store.Verdict(now+time.Hour).Status)
		}
	})
}

func TestWatchedTimeNeverRunsBackAndLosesOnlyPauses(t *testing.T) {
	forSeeds(t, func(t *testing.T, random *rand.Rand) {
		timeline := Timeline{Tick: time.Second}.Switched(0, true)
		var monotonic, watched time.Duration
		for range 100 {
			gap := time.Duration(random.Int64N(int64(4 * time.Second)))
			between := timeline.At(monotonic + gap/2)
			monotonic += gap
			timeline = timeline.Ticked(monotonic)
			next := timeline.At(monotonic)
			require.True(t, watched <= between && between <= next)
			require.Equal(t, min(gap, 2*time.Second), next-watched)
			require.Equal(t, monotonic, next+timeline.Paused)
			require.True(t, gap <= 2*time.Second || timeline.Unsettled(monotonic))
			watched = next
		}
	})
}

func TestAStallHoldsOnlyAfterItsTimeoutAndThreeRoundsThatPassed(t *testing.T) {
	held := 0
	forSeeds(t, func(t *testing.T, random *rand.Rand) {
		stall := Stall[string]{StallLimits: StallLimits{Timeout: 30 * time.Second, Tick: time.Second, TrialAfter: Never}}
		var since time.Duration
		var round uint64
		var waiting []string
		passed, clean := 0, false
		for now := time.Duration(0); now < 5*time.Minute; now += time.Second {
			samples := uint64(now / (5 * time.Second))
			if random.IntN(200) == 0 {
				since, passed, waiting = now, 0, nil
			}
			stall.Track(now, []time.Duration{since})
			if stall.WantsRound(samples) {
				waiting, clean = []string{"events", "leases"}, true
				round = stall.BeginRound(now, waiting)
			}
			for len(waiting) > 0 && random.IntN(3) > 0 {
				ok := random.IntN(4) > 0
				stall.Answer(now, samples, round-1, waiting[0], true) // a stale answer counts for nothing
				stall.Answer(now, samples, round, waiting[0], ok)
				waiting, clean = waiting[1:], clean && ok
				if len(waiting) == 0 && clean {
					passed++
				}
			}
			stall.Decide(now, always(waitgraph.Finding{Kind: messages.FindingInside, Proved: time.Duration(random.IntN(60)) * time.Second}))
			reading := stall.Reading(now)
			require.LessOrEqual(t, reading.Checkpoints, passed)
			require.LessOrEqual(t, reading.Age, now-since)
			if reading.Holds() {
				held++
				require.GreaterOrEqual(t, now-since, stall.Timeout)
			}
		}
	})
	require.Positive(t, held)
}

func TestSharesCoverEachPartitionOnceAndALeaverMovesOnlyItsOwn(t *testing.T) {
	forSeeds(t, func(t *testing.T, random *rand.Rand) {
		var members []string
		for i := range 2 + random.IntN(6) {
			members = append(members, fmt.Sprint("node-", i, "-", random.IntN(1000)))
		}
		var covered []int
		for _, member := range members {
			share := Share(member, members, 32)
			covered = append(covered, share...)
			if member != members[0] {
				require.Subset(t, Share(member, members[1:], 32), share)
			}
		}
		slices.Sort(covered)
		require.Equal(t, Share("alone", nil, 32), covered)
	})
}

func TestAPacerBoundsTheProbesThatAreOut(t *testing.T) {
	forSeeds(t, func(t *testing.T, random *rand.Rand) {
		pacer, out := Pacer{Timeout: time.Second + upTo(random, 20)}, 0
		for now := time.Duration(0); now < 48*time.Hour; now += time.Second + upTo(random, 600) {
			switch {
			case pacer.Overdue(now):
				pacer.Abandon(now)
			case pacer.CanStart(now):
				pacer.Start(now)
				out++
			case !pacer.Running() && random.IntN(50) == 0:
				pacer.AbandonedReturned()
				out--
			}
			require.LessOrEqual(t, out, crawlAtAbandoned+1+int(now/crawlingBackOff))
			require.True(t, pacer.Running() || pacer.CanStart(now+crawlingBackOff))
			require.True(t, out >= crawlAtAbandoned || pacer.Running() || pacer.CanStart(now+maxBackOff))
		}
	})
}
