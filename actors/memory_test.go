package actors_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/sim/engine"
	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/messages"
)

const folder = "postmortem"

// firstWait is node-1's trialAfter, with the default options.
var firstWait = rules.TrialAfter("node-1", 0, 3*time.Minute)

// runs are those of one node, each on simulated time of its own. One that is not drained ends as with kill -9.
type runs struct {
	t    *testing.T
	last *world
}

func (r *runs) next(options ...actors.Option) *world {
	e := newEngine(r.t, 1)
	if r.last != nil {
		e.Remember(folder, r.last.engine.Recall(folder))
	}
	r.last = worldOn(r.t, e, append(options, actors.WithPostMortem(folder))...)
	return r.last
}

// stuck begins a run in which a command of this context never ends.
func (r *runs) stuck(context string, options ...actors.Option) *world {
	w := r.next(options...)
	must(w.AddCommands(context, actors.Critical())).Begin()
	w.run()
	return w
}

func TestAStallThatComesBackWaitsForTrialAfter(t *testing.T) {
	for name, stick := range everyStall(t) {
		r := runs{t: t}
		w := r.next()
		w.run()
		stick(w, actors.ComponentOption{})
		onTime := w.failsLivenessAt(time.Hour)
		require.Less(t, onTime, 185*time.Second, name)
		require.NoError(t, w.Drain(t.Context(), 30*time.Second))

		w = r.next()
		w.run()
		stick(w, actors.ComponentOption{})
		w.staysLiveUntil(onTime+firstWait-time.Millisecond, name)
		assert.InDelta(t, onTime+firstWait, w.failsLivenessAt(time.Hour), float64(time.Second), name)
	}
}

func TestTheWaitDoublesUpToItsCapAndNeverBecomesForGood(t *testing.T) {
	options := changed(func(o *actors.Options) { o.TrialAfter, o.NoTrials = 2*time.Hour, true })
	r := runs{t: t}
	require.Equal(t, 3*time.Minute, r.stuck("accounts", options).failsLivenessAt(time.Hour))
	for restarts, hours := range []time.Duration{2, 4, 6, 6} {
		w := r.stuck("accounts", options)
		w.until(3 * time.Minute)
		details, due := w.liveness(), 3*time.Minute+rules.TrialAfter("node-1", hours*time.Hour, 0)
		assert.Equal(t, &messages.PutOff{By: messages.ByMemory, Since: engine.Epoch.Add(3 * time.Minute), Until: engine.Epoch.Add(due)}, details.PutOff)
		assert.Equal(t, []messages.RememberedStall{{Kind: messages.StallKernel, Source: "accounts", Restarts: restarts + 1}}, details.Remembered)
		require.Equal(t, due, w.failsLivenessAt(24*time.Hour))
	}
}

func TestRunsThatEndForOtherReasonsHandTheMemoryOnUnchanged(t *testing.T) {
	r := runs{t: t}
	r.stuck("accounts").until(4 * time.Minute)
	r.stuck("accounts").until(5 * time.Minute) // killed while it waits
	r.next()                                   // and before it has started
	r.stuck("accounts").Fatal(messages.Origin{}, errRefused)
	require.Equal(t, 3*time.Minute, r.stuck("orders").failsLivenessAt(time.Hour), "another stall is restarted on time")
	assert.Equal(t, 3*time.Minute+firstWait, r.stuck("accounts").failsLivenessAt(time.Hour))
}

func TestOnlyAStallThatFailedLivenessAtTheEndIsRemembered(t *testing.T) {
	r := runs{t: t}
	r.stuck("accounts", observeOnly).until(4 * time.Minute)
	r.stuck("accounts").until(2 * time.Minute)

	w := r.next()
	commands := must(w.AddCommands("accounts", actors.Critical()))
	commands.Begin()
	w.run()
	require.Equal(t, 3*time.Minute, w.failsLivenessAt(time.Hour))
	commands.End()
	w.until(4 * time.Minute)
	assert.Equal(t, 3*time.Minute, r.stuck("accounts").failsLivenessAt(time.Hour))
}

func TestANewStallEndsTheWaitAndOneThatFollowedLastTimeDoesNot(t *testing.T) {
	r := runs{t: t}
	stuckAlsoAt := func(at time.Duration) *world {
		w := r.stuck("accounts")
		w.until(at)
		must(w.AddPool("drivers", func(context.Context, func()) error { return nil }))
		return w
	}
	require.Equal(t, 3*time.Minute, stuckAlsoAt(time.Minute).failsLivenessAt(time.Hour))
	assert.Equal(t, 3*time.Minute+firstWait, stuckAlsoAt(time.Minute).failsLivenessAt(time.Hour))

	w := r.stuck("accounts")
	w.until(5 * time.Minute)
	must(w.AddCommands("orders", actors.Critical())).Begin()
	assert.Equal(t, 8*time.Minute, w.failsLivenessAt(time.Hour))
}

func TestAGoodStretchOfWorkClearsTheMemory(t *testing.T) {
	for name, c := range map[string]struct {
		timeout, works time.Duration
		ready, cleared bool
	}{
		"five times stallTimeout":    {3 * time.Minute, 15 * time.Minute, true, true},
		"less":                       {3 * time.Minute, 13 * time.Minute, true, false},
		"while unready":              {3 * time.Minute, time.Hour, false, false},
		"less than slow work's five": {10 * time.Minute, 40 * time.Minute, true, false},
	} {
		r := runs{t: t}
		for run, works := range []time.Duration{0, c.works} {
			w := r.next()
			commands, warm := must(w.AddCommands("accounts", stallsAfter(c.timeout))), must(w.AddCondition("warm", actors.Required()))
			if c.ready {
				require.NoError(t, warm.Set(rules.Up))
			}
			w.run()
			w.until(works)
			commands.Begin()
			failed := w.failsLivenessAt(works + c.timeout + time.Second)
			assert.Equal(t, run == 0 || c.cleared, failed != 0, name)
		}
	}
}

func TestTheLongestReasonIsNamedAndObserveOnlyComesLast(t *testing.T) {
	r := runs{t: t}
	r.stuck("accounts").until(4 * time.Minute)
	w := r.stuck("accounts", observeOnly)
	require.NoError(t, w.BeginMaintenance(actors.Maintenance{For: 10 * time.Minute, Reason: "debugging", NoRestart: true}))
	w.until(4 * time.Minute)
	assert.Equal(t, messages.ByMemory, w.liveness().PutOff.By)
	require.NoError(t, w.BeginMaintenance(actors.Maintenance{For: time.Hour, Reason: "debugging", NoRestart: true}))
	assert.Equal(t, messages.ByMaintenance, w.liveness().PutOff.By)
	w.staysLiveUntil(70*time.Minute, "")
	assert.Equal(t, engine.Epoch.Add(64*time.Minute), w.liveness().WouldHaveRestarted)
}

// waitsLong has real runs tell a restart that is put off from one that is not, with no guess at the time.
var waitsLong = changed(func(o *actors.Options) { o.StallTimeout, o.TrialAfter = 300*time.Millisecond, time.Hour })

// stall has an actor of a real run wait, and returns what was decided.
func (r recorded) stall(wait func(*snag)) (*actors.NodeHealth, *messages.LivenessDetails) {
	h, s := r.run(waitsLong), newSnag(r.t)
	spawnAccounts(must(h.AddActors("accounts", actors.Critical())), actors.Labelled(), map[string]func(){"42": func() { wait(s) }})
	var details *messages.LivenessDetails
	eventually(r.t, func() bool {
		report := must(h.Health(r.t.Context()))
		details = report.Find("liveness").Details.(*messages.LivenessDetails)
		recalled := details.PutOff == nil || len(details.Remembered) > 0
		return details.Stalled != "" && recalled && report.Live == h.Live()
	}, "the stall")
	return h, details
}

func TestTheFolderRemembersAStallByItsPlace(t *testing.T) {
	testkit.Aside(t, func(t *testing.T) {
		r := newRecorded(t)
		h, details := r.stall((*snag).onLock)
		require.Nil(t, details.PutOff)
		require.Equal(t, messages.EndedStalled, r.end(h).Ending)

		for range 2 {
			h, details = r.stall((*snag).onLock)
			require.NotNil(t, details.PutOff)
			assert.Equal(t, []messages.RememberedStall{{Kind: messages.StallActor, Source: "accounts", Place: lockLine, Restarts: 1}}, details.Remembered)
			assert.Contains(t, awaitEvidence(t, h, messages.ReasonStalled, messages.StallActor).Summary, lockLine)
			assert.Equal(t, messages.EndedCleanly, r.end(h).Ending, "the node was live, so something else stopped it")
			assert.Empty(t, r.message())
		}

		_, details = r.stall((*snag).onChannel)
		assert.Nil(t, details.PutOff, "the same actors at another line")
	})
}

func TestAFolderWithNoGoodMemoryRestartsOnTime(t *testing.T) {
	testkit.Aside(t, func(t *testing.T) {
		for name, damage := range map[string]func(path string) error{
			"as the first release left it": os.Remove,
			"torn":                         func(path string) error { return os.Truncate(path, 20) },
		} {
			r := newRecorded(t)
			h, _ := r.stall((*snag).onLock)
			r.end(h)
			require.NoError(t, damage(filepath.Join(r.dir, "run-000001", "memory.json")))
			h, _ = r.stall((*snag).onLock)
			eventually(t, func() bool { return !h.Live() }, name)
		}
	})
}
