package telemetry_test

import (
	"context"
	"fmt"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/telemetry"
)

func parent(name string, verdict messages.Verdict, children ...messages.Component) messages.Component {
	return messages.Component{Name: name, Verdict: verdict, Components: children}
}

func leaf(name string, kind messages.Kind, verdict messages.Verdict, details messages.Details) messages.Component {
	return messages.Component{Name: name, Kind: kind, Verdict: verdict, Details: details}
}

func oneOfEach() *messages.Report {
	group := &messages.LeaseGroupDetails{Owned: []int{1}, Share: []int{1, 2}, LeaseStore: messages.LeaseStore{
		Name: "leases", StoreDetails: messages.StoreDetails{Calls: messages.CallCounts{Succeeded: 4}},
	}}
	return &messages.Report{Paused: 2.5, Components: messages.Components{
		parent("ownership", up, leaf("a", messages.KindLeaseGroup, up, group), leaf("b", messages.KindLeaseGroup, up, group)),
		parent("stores", lost, leaf("events", messages.KindStore, lost,
			&messages.StoreDetails{Calls: messages.CallCounts{Succeeded: 7, Failed: 2, Cancelled: 1}})),
		parent("subscriptions", up, parent("views", up,
			leaf("balances", messages.KindSubscription, up, &messages.SubscriptionDetails{Lag: 30, Parked: 3, SampledAt: second(0)}),
			leaf("unread", messages.KindSubscription, up, &messages.SubscriptionDetails{}))),
		leaf("executor", messages.KindExecutor, up, &messages.ExecutorDetails{CommandsInFlight: 9}),
		leaf("liveness", messages.KindLiveness, up, &messages.LivenessDetails{
			FatalErrors: 2, Clocks: []messages.StallClock{{Kind: messages.StallDrivers, Age: 61.5}, {Kind: messages.StallActor}},
		}),
		parent("supervisors", up, leaf("ingest", messages.KindSupervisor, up,
			&messages.SupervisorDetails{State: messages.SupervisorRunning, ErrorsTotal: 5})),
		parent("actors", up, leaf("accounts", messages.KindActors, up, &messages.ActorsDetails{Count: 5, DeepestMailbox: 12, Backlog: &messages.Backlog{Wait: 3}})),
	}}
}

func TestEveryMetric(t *testing.T) {
	r := newRig(t)
	r.report = oneOfEach()
	r.move(1, "stores/events", lost)
	r.Probe(telemetry.Probe{Store: "stores/events", Start: second(0), End: second(15), Outcome: telemetry.ProbeAbandoned})

	got := collect(t.Context(), t, r.reader)

	manual, err := os.ReadFile("../docs/reference/telemetry.md")
	require.NoError(t, err)
	for name := range got {
		assert.Contains(t, string(manual), "| `"+name+"` |")
	}
	assert.Subset(t, got["nodehealth.component.status"], series{
		"stores node-1 DOWN": 1, "stores node-1 UP": 0, "stores node-1 DEGRADED": 0,
		"stores/events node-1 DOWN": 1, "subscriptions/views/balances node-1 UP": 1,
	})
	assert.Subset(t, got["nodehealth.supervisor.status"], series{
		"supervisors/ingest node-1 RUNNING": 1, "supervisors/ingest node-1 UNHEALTHY": 0,
	})
	delete(got, "nodehealth.component.status")
	delete(got, "nodehealth.supervisor.status")
	assert.Equal(t, map[string]series{
		"nodehealth.ready":                 {"node-1": 0},
		"nodehealth.live":                  {"node-1": 1},
		"nodehealth.component.transitions": {"stores/events node-1 lost_contact DOWN": 1},
		"nodehealth.fatal.errors":          {"node-1": 2},
		"nodehealth.pause.time":            {"node-1": 2.5},
		"nodehealth.stall.age":             {"node-1 drivers": 61.5, "node-1 actor": 0},
		"nodehealth.store.calls": {
			"stores/events node-1 succeeded": 7, "stores/events node-1 failed": 2, "stores/events node-1 cancelled": 1,
			"leaseStores/leases node-1 succeeded": 4, "leaseStores/leases node-1 failed": 0, "leaseStores/leases node-1 cancelled": 0,
		},
		"nodehealth.store.probe.duration": {"stores/events node-1 abandoned": 1},
		"nodehealth.ownership.partitions": {
			"ownership/a node-1 owned": 1, "ownership/a node-1 share": 2, "ownership/b node-1 owned": 1, "ownership/b node-1 share": 2,
		},
		"nodehealth.subscription.lag":    {"subscriptions/views/balances node-1": 30},
		"nodehealth.subscription.parked": {"subscriptions/views/balances node-1": 3},
		"nodehealth.executor.in_flight":  {"node-1": 9},
		"nodehealth.actor.mailbox.depth": {"actors/accounts node-1": 12},
		"nodehealth.actor.mailbox.wait":  {"actors/accounts node-1": 3},
		"nodehealth.actors":              {"actors/accounts node-1": 5},
		"nodehealth.supervisor.errors":   {"supervisors/ingest node-1": 5},
	}, got)
}

func TestVerdictsAreExportedWhileTheAggregatorIsWedged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.report = nil
		want := map[string]series{"nodehealth.ready": {"node-1": 0}, "nodehealth.live": {"node-1": 1}}
		assert.Equal(t, want, collect(t.Context(), t, r.reader))

		hurried, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		defer cancel()
		assert.Equal(t, want, collect(hurried, t, r.reader))
	})
}

func TestRuntimesShareAProvider(t *testing.T) {
	r := newRig(t)
	r.config.Node = "node-2"
	neighbour := telemetry.NewRecorder(r.config)
	neighbour.Start()
	assert.Equal(t, series{"node-1": 1, "node-2": 1}, collect(t.Context(), t, r.reader)["nodehealth.live"])

	neighbour.Stop()
	assert.Equal(t, series{"node-1": 1}, collect(t.Context(), t, r.reader)["nodehealth.live"])

	neighbour.Start()
	neighbour.Start()
	r.report = oneOfEach()
	assert.Equal(t, series{"node-1": 9, "node-2": 9}, collect(t.Context(), t, r.reader)["nodehealth.executor.in_flight"])
}

func TestSeriesAreCappedWithTheUnhealthyFirst(t *testing.T) {
	const many = 3000
	r := newRig(t)
	stores, supervisors := parent("stores", lost), parent("supervisors", failing)
	for i := range many {
		name := fmt.Sprintf("%04d", i)
		stores.Components = append(stores.Components, leaf(name, messages.KindStore, up, &messages.StoreDetails{}))
		supervisors.Components = append(supervisors.Components, leaf(name, messages.KindSupervisor, failing, &messages.SupervisorDetails{}))
		r.move(i, "conditions/cache", messages.Verdict{Status: messages.Down, Reason: messages.Reason("own_" + name)})
		r.Probe(telemetry.Probe{Store: "stores/" + name, Outcome: telemetry.ProbeSucceeded})
	}
	stores.Components[many-1].Verdict = lost
	supervisors.Components[many-1].Verdict = lost
	r.report = &messages.Report{Components: messages.Components{stores, supervisors, parent("process", up)}}

	got := collect(t.Context(), t, r.reader)

	for name, s := range got {
		assert.LessOrEqual(t, len(s), 500, name)
	}
	status := got["nodehealth.component.status"]
	assert.Subset(t, status, series{"stores/2999 node-1 DOWN": 1, "supervisors/0000 node-1 DEGRADED": 1, "process node-1 UP": 1})
	assert.NotContains(t, status, "stores/0000 node-1 UP")
	assert.Contains(t, got["nodehealth.store.calls"], "stores/2999 node-1 failed")
	assert.Contains(t, got["nodehealth.supervisor.errors"], "supervisors/2999 node-1")
	assert.EqualValues(t, many-400, got["nodehealth.component.transitions"]["conditions/* node-1 other DOWN"])
	assert.EqualValues(t, many-150, got["nodehealth.store.probe.duration"]["other node-1 succeeded"])

	stores.Components[many-1].Verdict = up
	next := collect(t.Context(), t, r.reader)["nodehealth.component.status"]
	assert.NotContains(t, next, "stores/2999 node-1 DOWN", "a series that lost its place must not linger")
}

func TestAClockWithAFindingHasASeriesForIt(t *testing.T) {
	r := newRig(t)
	r.report = &messages.Report{Components: messages.Components{leaf("liveness", messages.KindLiveness, up, &messages.LivenessDetails{
		Clocks: []messages.StallClock{{Kind: messages.StallDrivers}, {Kind: messages.StallActor, Finding: messages.FindingUnclear}},
	})}}
	assert.Equal(t, series{"unclear node-1 actor": 1}, collect(t.Context(), t, r.reader)["nodehealth.stall.finding"])
}
