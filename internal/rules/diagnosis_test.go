package rules

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/internal/testkit/plain"
	"github.com/nodehealth/nodehealth/messages"
)

var night = time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)

func trouble(path string, kind messages.Kind, status messages.Status, reason messages.Reason, details messages.Details) Trouble {
	return Trouble{Path: path, Kind: kind, Verdict: messages.Verdict{Status: status, Reason: reason, Message: "It says so."}, Details: details, Began: night}
}

func (t Trouble) gating() Trouble  { t.Gates = true; return t }
func (t Trouble) symptom() Trouble { t.Symptom = true; return t }
func (t Trouble) older() Trouble   { t.Since -= time.Hour; return t }

// stall is the trouble of liveness. Its clocks hold if the reason says so, and are otherwise suspected.
func stall(reason messages.Reason, clocks ...messages.StallClock) Trouble {
	details, status := &messages.LivenessDetails{Clocks: clocks}, messages.Degraded
	for _, c := range clocks {
		details.HeldBy = append(details.HeldBy, c.HeldBy...)
		if reason == messages.ReasonStalled || reason == messages.ReasonPutOff {
			details.Stalls = append(details.Stalls, c.Kind)
		} else {
			details.Suspected = append(details.Suspected, c.Kind)
		}
	}
	if reason == messages.ReasonStalled {
		status = messages.Down
	}
	return trouble(messages.PathLiveness, messages.KindLiveness, status, reason, details)
}

func diagnose(evidence []messages.Evidence, troubles ...Trouble) *Diagnosis {
	return Diagnose(&messages.Report{
		Ready:    !slices.ContainsFunc(troubles, Trouble.blocksReadiness),
		Live:     !slices.ContainsFunc(troubles, func(t Trouble) bool { return t.Path == messages.PathLiveness && t.Status == messages.Down }),
		Evidence: evidence,
	}, troubles)
}

var (
	outage    = trouble("stores/events", messages.KindStore, messages.Down, messages.ReasonLostContact, &messages.StoreDetails{FailingSince: night.Add(-time.Minute)}).gating()
	recovered = trouble("stores/events", messages.KindStore, messages.Degraded, messages.ReasonRecentFailures, &messages.StoreDetails{TroubleSince: night.Add(-time.Minute), TroubleEnded: night}).gating()
	refusing  = trouble("stores/events", messages.KindStore, messages.Degraded, messages.ReasonRecentFailures, &messages.StoreDetails{FailingOperations: []string{"append"}}).gating()
	noLeases  = trouble("ownership/accounts", messages.KindLeaseGroup, messages.Down, messages.ReasonLeaseStoreDown, &messages.LeaseGroupDetails{}).gating()
	stuckView = trouble("subscriptions/views/balances", messages.KindSubscription, messages.Degraded, messages.ReasonStuck, &messages.SubscriptionDetails{StuckPartitions: []int{3, 5}})
	lagging   = trouble("subscriptions/views/audit", messages.KindSubscription, messages.Degraded, messages.ReasonLagging, nil)
	stuckOne  = trouble("actors/accounts", messages.KindActors, messages.Degraded, messages.ReasonStuck, &messages.ActorsDetails{WorstPID: "accounts/42"})
	noCommand = trouble("executor", messages.KindExecutor, messages.Degraded, messages.ReasonContextStuck, &messages.ExecutorDetails{StuckContext: "accounts"})
	joining   = trouble("topics/payments", messages.KindTopic, messages.Down, messages.ReasonJoining, nil).gating()

	deadlock = messages.StallClock{
		Kind: messages.StallActor, Source: "accounts", Since: night, Finding: messages.FindingInside, Fact: "it waits on a mutex at account.go:88", Place: "account.go:88",
		Chain: []messages.Link{{Wait: messages.WaitLock, Line: &messages.Frame{File: "/src/account.go", Line: 88}, Sure: true}},
	}
	kernel = messages.StallClock{Kind: messages.StallKernel, Finding: messages.FindingUnknown}
	held   = messages.StallClock{Kind: messages.StallKernel, Finding: messages.FindingOutside, HeldBy: []string{"events"}}
	seen   = messages.Evidence{
		At: night, Stall: messages.StallActor, Source: "accounts", Line: &messages.Frame{File: "/src/account.go", Line: 88},
		Summary: "accounts/42 has been in Deposit for 3m, at account.go:88, waiting on a mutex",
	}
)

func inState(state messages.State) Trouble {
	return trouble(messages.PathNode, messages.KindNode, messages.Down, messages.ReasonNotRunning, &messages.NodeDetails{State: state})
}

func TestTheRootCauseIsPickedInAnyOrder(t *testing.T) {
	needsRestart := messages.StallClock{Kind: messages.StallRestart, Source: "stores/events"}
	for name, troubles := range map[string][]Trouble{ // the first is the one
		"a store before its lease group":      {outage, noLeases.older(), stall(messages.ReasonHeld, held).symptom(), stuckView.symptom()},
		"a store before a start that waits":   {outage, inState(messages.Starting).older()},
		"a start before what has not joined":  {inState(messages.Starting), joining.older()},
		"a drain before what it has left":     {inState(messages.Stopping), joining.older()},
		"a stall before its symptoms":         {stall(messages.ReasonStalled, kernel, deadlock), stuckOne.older(), noCommand.older(), outage.older()},
		"a suspicion before its symptoms":     {stall(messages.ReasonSuspected, deadlock).symptom(), stuckOne.older(), recovered.older()},
		"a broken client before its store":    {stall(messages.ReasonSuspected, needsRestart), outage.older()},
		"an actor before its commands":        {stuckOne, noCommand.older()},
		"what is going on before what ended":  {stuckView, recovered.older(), refusing.older()},
		"even if it passes for a symptom":     {stuckView.symptom(), recovered.older()},
		"a refusal before what it blocks":     {refusing, stuckView.symptom().older()},
		"a store that holds work, if mild":    {refusing, stall(messages.ReasonHeld, held).symptom(), stuckView.older()},
		"new harm before a lasting backlog":   {stuckView, lagging.older()},
		"what makes it unready before others": {joining, stuckView.older()},
	} {
		want := troubles[0].Path
		for range troubles {
			troubles = append(troubles[1:], troubles[0])
			assert.Equal(t, want, diagnose(nil, troubles...).About.Path, name)
		}
	}
}

func TestADiagnosisSaysWhatSinceWhenAndWithWhatEffect(t *testing.T) {
	snapshots := outage
	snapshots.Path = "stores/snapshots"
	assert.Equal(t, `The store "events" has not answered since 2030-01-02T03:03:05Z. The same goes for the store "snapshots". `+
		`The node is unready, so it gets no traffic. No automatic restart is due. A restart will not help. Do not restart the node. `+
		`If other nodes have this too, bring the store "events" back. If not, check this node's network. The node recovers by itself afterwards.`,
		diagnose(nil, outage, snapshots, noLeases).String())
	assert.Equal(t, `The subscription "views/balances" has been stuck on partitions 3 and 5 at least since 2030-01-02T03:04:05Z. `+
		`The node still takes traffic, but what the subscription feeds is out of date. No automatic restart is due.`, diagnose(nil, stuckView).Summary)
	assert.Equal(t, `The actor "accounts/42" has been handling Deposit since 2030-01-02T03:04:05Z, at account.go:88, waiting on a mutex. `+
		`The node still takes traffic, but whoever needs that actor waits. Liveness now fails, which should get the node restarted. A restart will help. `+
		`Let the node be restarted, or restart it now. Find the goroutine that keeps the lock which the code at account.go:88 waits for.`,
		diagnose([]messages.Evidence{seen}, stall(messages.ReasonStalled, kernel, deadlock)).String())
	assert.Contains(t, diagnose([]messages.Evidence{seen}, stuckOne).Summary, "since 2030-01-02T03:01:05Z, at account.go:88")
	assert.Contains(t, diagnose(nil, recovered).Summary, `"events" answers again`)
	assert.Contains(t, diagnose(nil, stall(messages.ReasonSuspected, deadlock), joining).Summary, `unready because of the topic "payments"`)
	assert.Nil(t, diagnose(nil))
}

func TestEvidenceThatHasEndedOrIsOfOtherWorkIsNotQuoted(t *testing.T) {
	ended, other := seen, seen
	ended.EndedAt, other.Source = night, "orders"
	d := diagnose([]messages.Evidence{ended, other}, stall(messages.ReasonStalled, messages.StallClock{Kind: messages.StallActor, Source: "accounts"}))
	assert.NotContains(t, d.String(), "account.go")
	assert.Contains(t, d.Summary, `An actor of "accounts" has not moved`)
}

func TestWhetherARestartHelps(t *testing.T) {
	trial, unclear := deadlock, deadlock
	trial.Trial, unclear.Finding = true, messages.FindingUnclear
	after := func(reason messages.Reason, by messages.PutOffBy, place string) Trouble {
		t := stall(reason, deadlock)
		details := t.Details.(*messages.LivenessDetails)
		details.Remembered = []messages.RememberedStall{{Kind: deadlock.Kind, Source: deadlock.Source, Place: place, Restarts: 1}}
		if by != "" {
			details.PutOff = &messages.PutOff{By: by, Since: night, Until: night.Add(time.Hour)}
		}
		return t
	}
	for name, test := range map[string]struct {
		Trouble
		want messages.RestartHelps
	}{
		"an outage":                  {outage, no},
		"held":                       {stall(messages.ReasonHeld, held), no},
		"overloaded":                 {stall(messages.ReasonOverloaded), no},
		"only suspected":             {stall(messages.ReasonSuspected, deadlock), unknown},
		"unclear":                    {stall(messages.ReasonUnclear, unclear), unknown},
		"a trial":                    {stall(messages.ReasonStalled, trial), unknown},
		"a deadlock":                 {stall(messages.ReasonStalled, deadlock), yes},
		"a stall that was not seen":  {stall(messages.ReasonStalled, kernel), yes},
		"only observed":              {after(messages.ReasonPutOff, messages.ByObserveOnly, "other.go:1"), yes},
		"back after a restart":       {after(messages.ReasonPutOff, messages.ByMemory, deadlock.Place), no},
		"back, and tried once more":  {after(messages.ReasonStalled, "", deadlock.Place), unknown},
		"after one for another line": {after(messages.ReasonStalled, "", "other.go:1"), yes},
	} {
		d := diagnose(nil, test.Trouble)
		assert.Equal(t, test.want, d.RestartHelps, name)
		plain.CheckDiagnosis(t, d.Diagnosis)
	}
}

func TestAFatalErrorThatComesBackMayNotBeCured(t *testing.T) {
	fatal := trouble(messages.PathLiveness, messages.KindLiveness, messages.Down, messages.ReasonFatal, &messages.LivenessDetails{})
	report := &messages.Report{Evidence: []messages.Evidence{{Trigger: messages.ReasonFatal, Summary: "a fatal error came, at journal.go:7"}}}
	assert.Equal(t, yes, Diagnose(report, []Trouble{fatal}).RestartHelps)
	report.PostMortem = &messages.PostMortem{Previous: &messages.PreviousRun{Cause: "a fatal error came, at journal.go:7: corrupt"}}
	assert.Equal(t, unknown, Diagnose(report, []Trouble{fatal}).RestartHelps)
	report.PostMortem.Previous.Cause = "a fatal error came, at journal.go:71: corrupt"
	assert.Equal(t, yes, Diagnose(report, []Trouble{fatal}).RestartHelps)
}

func TestEveryReasonHasARemedyWhoseWordsAreAllFilledIn(t *testing.T) {
	for _, info := range messages.Reasons() {
		kinds := info.Kinds
		if len(kinds) == 0 {
			kinds = []messages.Kind{messages.KindStore, messages.KindCondition}
		}
		for _, kind := range kinds {
			require.Equal(t, info.Reason, remedyFor(kind, info.Reason).Reason, "the catalogue lacks %s for %s", info.Reason, kind)
			stalls := messages.StallKinds()
			if kind != messages.KindLiveness {
				stalls = stalls[:1]
			}
			for _, stalled := range stalls {
				one := trouble("section/thing", kind, messages.Degraded, info.Reason, nil)
				if kind == messages.KindLiveness {
					one = stall(info.Reason, messages.StallClock{Kind: stalled, Source: "thing"})
				}
				d := diagnose(nil, one)
				plain.CheckDiagnosis(t, d.Diagnosis)
				assert.Contains(t, d.Summary, "2030-01-02T03:04:05Z")
			}
		}
	}
}

func TestAHostsOwnReasonAndWordsStayItsOwn(t *testing.T) {
	mimic := trouble("conditions/cache", messages.KindCondition, messages.Down, messages.ReasonFatal, nil)
	mimic.Message = "{name} is {cold"
	d := diagnose(nil, mimic)
	assert.Contains(t, d.Summary, `"cache", which the service sets itself, has not been met since 2030-01-02T03:04:05Z. {name} is {cold.`)
	assert.Equal(t, unknown, d.RestartHelps)
}

func TestCausesComeRootThenGravestThenOldestAndLeaveOutSymptoms(t *testing.T) {
	suspected := stall(messages.ReasonSuspected, deadlock).symptom()
	assert.Equal(t, []string{suspected.Path, outage.Path, lagging.Path, stuckView.Path},
		Causes([]Trouble{stuckView, joining.symptom(), lagging.older(), suspected, outage}, suspected.Path))
	assert.Equal(t, []string{joining.Path, stuckView.Path}, Causes([]Trouble{stuckView.symptom(), joining.symptom()}, joining.Path))
}

func TestAStallThatIsAboutToHoldIsBlamedBeforeItsSymptom(t *testing.T) {
	stalled := stall(messages.ReasonStalled, messages.StallClock{Kind: messages.StallActor, Source: "accounts"})
	details := stalled.Details.(*messages.LivenessDetails)
	details.Suspected = []messages.StallKind{messages.StallDispatcher}
	details.Clocks = append(details.Clocks, messages.StallClock{Kind: messages.StallDispatcher, Source: "main", Checkpoints: 1, Finding: messages.FindingInside})
	assert.Contains(t, diagnose(nil, stalled).Summary, `An actor of "accounts"`)
	details.Clocks[1].Checkpoints = 2
	assert.Contains(t, diagnose(nil, stalled).Summary, `The dispatcher "main"`)
}

func TestTheNextStepFitsWhatTheWorkWaitsFor(t *testing.T) {
	at := func(line int, wait messages.Wait, sure bool) messages.Link {
		return messages.Link{Wait: wait, Line: &messages.Frame{File: "/src/a.go", Line: line}, Sure: sure}
	}
	for want, clock := range map[string]messages.StallClock{
		`A network call at a.go:1 has had no answer.*Check the server that the code at a.go:1 calls`: {
			Kind: messages.StallDispatcher, Finding: messages.FindingUnclear, Chain: []messages.Link{at(1, messages.WaitNetwork, true)},
		},
		`Check the disk.* a.go:2`: { // the holder of the lock
			Kind: messages.StallActor, Finding: messages.FindingUnclear, Chain: []messages.Link{at(1, messages.WaitLock, true), at(2, messages.WaitDisk, false)},
		},
		`what the code at a.go:1 is waiting for`: { // and not the guess, which may be its caller
			Kind: messages.StallKernel, Finding: messages.FindingInside, Chain: []messages.Link{at(1, messages.WaitChannel, true), at(2, messages.WaitChannel, false)},
		},
		`Read the actor's panic on the status page, under "actors/x"`: {
			Kind: messages.StallActor, Finding: messages.FindingUnclear, Chain: []messages.Link{{Wait: messages.WaitSupervisor, Sure: true}},
		},
		`Find out what the pool is busy with`: {Kind: messages.StallDrivers, Finding: messages.FindingUnknown},
	} {
		clock.Source, clock.Fact = "x", "it waits"
		d := diagnose(nil, stall(messages.ReasonSuspected, clock))
		assert.Regexp(t, want, d.String())
		assert.NotRegexp(t, `lock |connection|deadline`, d.NextStep)
	}
}

func TestACommandCanBePastedWhateverTheNames(t *testing.T) {
	for name, want := range map[string]string{
		"events":      "with `nodehealth errors http://localhost:8080 stores/events`",
		`it's "$(x)"`: "with `nodehealth errors http://localhost:8080 'stores/it'\\''s \"$(x)\"'`",
		"a`b":         "on the status page, under \"stores/a`b\"",
	} {
		d := diagnose(nil, trouble("stores/"+name, messages.KindStore, messages.Down, messages.ReasonNeverConnected, &messages.StoreDetails{}))
		assert.NotContains(t, d.NextStep, "nodehealth", "the runtime knows no address")
		assert.Contains(t, WithCommands(d.Diagnosis, "http://localhost:8080"), want)
	}
	report := &messages.Report{PostMortem: &messages.PostMortem{Folder: "/var/lib/my ledger"}}
	assert.Contains(t, Diagnose(report, []Trouble{stall(messages.ReasonStalled, deadlock)}).NextStep, "`nodehealth postmortem '/var/lib/my ledger'`")
}

func TestADependencyIsNotCalledAStore(t *testing.T) {
	for _, reason := range []messages.Reason{messages.ReasonLostContact, messages.ReasonCallsFailing, messages.ReasonCallsWaiting, messages.ReasonSlowProbe} {
		d := diagnose(nil, trouble("secondaryStores/payments", messages.KindStore, messages.Degraded, reason, &messages.StoreDetails{Dependency: true}))
		assert.Contains(t, d.Summary, `he dependency "payments"`)
		assert.NotRegexp(t, `\bstore\b`, d.String())
	}
}
