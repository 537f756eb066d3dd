package peering

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/waitgraph"
	"github.com/nodehealth/nodehealth/messages"
)

// These are the cases that the simulator's fleets, with their one stall, do not have.

const timeout = 3 * time.Minute

type node struct {
	policy rules.Policy
	fleet  *Fleet
	stalls []rules.StallReport
	clock  time.Duration // its own, less the test's
}

func newNode(name string, run uint32) *node {
	return &node{policy: rules.Policy{Node: name, Options: rules.Options{StallTimeout: timeout}}, fleet: New(Config{Node: name, Run: run}, 0)}
}

func (n *node) decide(now time.Duration) rules.Decision {
	life := rules.Life(0).With(rules.Started, true).Entering(messages.Running)
	return n.policy.Decide(rules.Stamp{At: now + n.clock}, rules.Situation{Life: life, Ready: true, Stalls: n.stalls, Peers: n.fleet})
}

func stuck(kind messages.StallKind, place string) rules.StallReport {
	r := rules.StallReport{Kind: kind, Source: "accounts", Timeout: timeout, StallReading: rules.Unexcused(timeout, timeout)}
	r.Finding = waitgraph.Finding{Kind: messages.FindingInside, Place: place}
	return r
}

type group struct {
	nodes []*node
	now   time.Duration
}

// stalled returns nodes whose stalls hold from the same instant, with no warning.
func stalled(stalls ...[]rules.StallReport) *group {
	g := &group{}
	for i := range stalls {
		g.nodes = append(g.nodes, newNode(fmt.Sprint("node-", i+1), uint32(i)))
	}
	g.restarting(timeout)
	for i, n := range g.nodes {
		n.stalls = stalls[i]
	}
	return g
}

// restarting lets some time pass, and names by their numbers the nodes that then fail liveness.
func (g *group) restarting(after time.Duration) (numbers []int) {
	for end := g.now + after; g.now < end; {
		g.now, numbers = g.now+time.Second, nil
		for _, from := range g.nodes {
			for _, to := range g.nodes {
				to.fleet.Receive(g.now+to.clock, from.policy.Node, from.fleet.Digest().Encode())
			}
		}
		for i, n := range g.nodes {
			if n.decide(g.now).Restart {
				numbers = append(numbers, i+1)
			}
		}
	}
	return numbers
}

func each(stalls ...rules.StallReport) []rules.StallReport { return stalls }

func TestWhichStallsAreShared(t *testing.T) {
	actor, elsewhere, anywhere := stuck(messages.StallActor, "a.go:1"), stuck(messages.StallActor, "a.go:2"), stuck(messages.StallActor, "")
	kernel, pool := stuck(messages.StallKernel, ""), stuck(messages.StallDrivers, "")
	held := actor
	held.Checkpoints, held.Held = 2, true
	for name, c := range map[string]struct {
		first, second []rules.StallReport
		restarting    []int
	}{
		"one place":                 {each(actor), each(actor), []int{1}},
		"two places":                {each(actor), each(elsewhere), []int{1, 2}},
		"a place that is not known": {each(actor), each(anywhere), []int{1}},
		"two kinds":                 {each(actor), each(pool), []int{1, 2}},
		"one that may follow from the shared one": {each(actor), each(kernel, actor), []int{1}},
		"one that cannot":                         {each(actor), each(actor, pool), []int{2}},
		"work that waits for its store":           {each(held), each(actor), []int{2}},
	} {
		assert.Equal(t, c.restarting, stalled(c.first, c.second).restarting(time.Minute), name)
	}
}

func TestAStallThatMayFollowFromASharedOneRestartsNobodyOutOfTurn(t *testing.T) {
	named := func(source string) rules.StallReport {
		r := stuck(messages.StallActor, "")
		r.Source = source
		return r
	}
	nearly := func(r rules.StallReport) rules.StallReport {
		r.StallReading = rules.Unexcused(timeout-time.Second, timeout)
		return r
	}
	dispatcher, kernel, a, b := stuck(messages.StallDispatcher, ""), stuck(messages.StallKernel, ""), named("a"), named("b")
	for name, c := range map[string]struct {
		shared     rules.StallReport
		second     []rules.StallReport
		restarting []int
	}{
		"an actor holds before its dispatcher": {dispatcher, each(a, nearly(dispatcher)), []int{1}},
		"commands hold before their actor":     {a, each(kernel, nearly(a)), []int{1}},
		"an actor waits for another":           {a, each(a, b), []int{1}},
		"the other way round":                  {b, each(a, b), []int{1}},
		"more than a digest holds":             {dispatcher, each(a, b, named("c"), named("d"), named("e"), named("f"), nearly(dispatcher)), []int{1}},
		"its own pool is only suspected":       {a, each(a, nearly(dispatcher)), []int{1}},
		"its own pool is the cause":            {a, each(nearly(a), dispatcher), []int{1, 2}},
	} {
		g := stalled(each(c.shared), nil, each(c.shared))
		require.Equal(t, []int{1}, g.restarting(time.Minute), name)
		g.nodes[1].stalls = c.second
		assert.Equal(t, c.restarting, g.restarting(time.Minute), name)
	}

	g := stalled(each(nearly(dispatcher)), each(a, nearly(dispatcher)))
	g.nodes[0].policy.Options.ObserveOnly = true
	assert.Equal(t, []int{2}, g.restarting(time.Minute), "it takes its turn though the shared stall never holds")
	assert.True(t, g.nodes[1].fleet.Digest().Flags.has(Takes))
}

func TestAPeerThatSuspectsForEverHoldsNobodyBack(t *testing.T) {
	actor := stuck(messages.StallActor, "")
	unclear := actor
	unclear.Checkpoints, unclear.Finding.Kind, unclear.TrialIn = 2, messages.FindingUnclear, rules.Never
	assert.Equal(t, []int{2}, stalled(each(unclear), each(actor)).restarting(Notice(timeout)+time.Second))
}

func TestANodeThatNobodyRestartsIsPassedOver(t *testing.T) {
	actor := each(stuck(messages.StallActor, ""))
	g := stalled(actor, actor, actor)
	require.Equal(t, []int{1}, g.restarting(3*timeout))
	assert.Equal(t, []int{1, 2}, g.restarting(time.Minute))
}

func TestARestartByHandCountsAndClocksNeedNotAgree(t *testing.T) {
	actor := each(stuck(messages.StallActor, ""))
	g := stalled(actor, actor, actor)
	g.nodes[1].clock, g.nodes[2].clock = 1000*time.Hour, time.Hour
	for _, n := range g.nodes {
		n.policy.Options.ObserveOnly = true
	}
	require.Empty(t, g.restarting(time.Minute))
	g.nodes[0] = newNode("node-1", 100)
	g.nodes[0].stalls, g.nodes[0].clock = actor, -g.now
	g.nodes[1].policy.Options.ObserveOnly, g.nodes[2].policy.Options.ObserveOnly = false, false
	require.Empty(t, g.restarting(5*timeout))
	assert.Equal(t, []int{2}, g.restarting(time.Minute))
}

func TestAnOldCureSaysNothingOfTheNextTime(t *testing.T) {
	actor := each(stuck(messages.StallActor, ""))
	g := stalled(actor, nil, nil, nil, nil, nil, nil, nil, nil)
	require.Equal(t, []int{1}, g.restarting(time.Minute))
	g.nodes[0] = newNode("node-1", 100)
	require.Empty(t, g.restarting(timeout+time.Minute))
	for _, n := range g.nodes[1:] {
		n.stalls = actor
	}
	assert.Equal(t, []int{2}, g.restarting(time.Minute))
}

func TestTheDigestDoesNotGrowWithTheNodeAndHasNoText(t *testing.T) {
	n := newNode("self", 1)
	var stores []rules.StoreState
	for i := range 1000 {
		stall := stuck(messages.StallActor, "secret.go:1")
		stall.Source, stall.Finding.Fact = fmt.Sprint("secret", i), "secret"
		n.stalls, stores = append(n.stalls, stall), append(stores, rules.StoreState{Path: stall.Source, Down: true, FailedAt: 1})
	}
	n.fleet.CompareStores(0, stores)
	n.decide(0)
	assert.Len(t, n.fleet.Digest().Encode(), MaxSize-4*maxStores)
	assert.NotContains(t, string(n.fleet.Digest().Encode()), "secret")
}

func TestPeersAreBounded(t *testing.T) {
	f := New(Config{Node: "self"}, 0)
	for i := range MaxPeers + 1 {
		f.Hear(0, fmt.Sprint(i), &Digest{})
	}
	f.Lose(0, "7")
	f.Hear(0, "late", &Digest{})
	_, details := f.Verdict(0)
	assert.Equal(t, MaxPeers, details.InReach.Count)
	assert.Len(t, details.InReach.Names, namesShown)
	assert.Zero(t, details.Unreachable.Count)
}

func TestAPeerThatFellSilentShowsForAnHourOrUntilItIsReplaced(t *testing.T) {
	n := newNode("self", 1)
	reasonAt := func(now time.Duration) messages.Reason {
		n.decide(now)
		verdict, _ := n.fleet.Verdict(now)
		return verdict.Reason
	}
	for name, flags := range map[string]Flags{"a": 0, "b": 0, "drained": Leaving} {
		n.fleet.Hear(0, name, &Digest{Flags: flags})
	}
	n.fleet.Lose(0, "drained")
	assert.Empty(t, reasonAt(0))
	n.fleet.Lose(0, "a")
	assert.Equal(t, messages.ReasonPeerUnreachable, reasonAt(time.Hour-1))
	assert.Empty(t, reasonAt(time.Hour))
	n.fleet.Lose(time.Hour, "b")
	assert.Equal(t, messages.ReasonIsolated, reasonAt(KeepAbsent))
	assert.Empty(t, reasonAt(time.Hour+KeepAbsent))

	now := 2 * KeepAbsent
	n.fleet.Hear(now, "c", &Digest{})
	n.fleet.Lose(now, "c")
	n.fleet.Hear(now, "d", &Digest{Flags: Young})
	assert.Equal(t, messages.ReasonPeerUnreachable, reasonAt(now))
	assert.Empty(t, reasonAt(now+3*timeout))
}
