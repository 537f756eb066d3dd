// Package drill is what the backends' tests share: a runtime with short
// thresholds, and the outages that every backend must ride out.
package drill

import (
	"context"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/messages"
)

// StallTimeout is that of a [Node].
const StallTimeout = 2 * time.Second

// A wait ends as soon as its condition holds, so only a failure takes this long.
const (
	patience = time.Minute
	poll     = 20 * time.Millisecond
)

// Node is a started runtime in the state RUNNING.
type Node struct {
	*actors.NodeHealth
	t testing.TB
}

// NewNode returns a node that is closed when the test ends.
func NewNode(t testing.TB, adjust ...func(*actors.Options)) *Node {
	t.Helper()
	options := actors.DefaultOptions()
	options.SampleInterval = 200 * time.Millisecond
	options.StoreDownAfter = 500 * time.Millisecond
	options.FailureWindow = 500 * time.Millisecond
	options.SubscriptionStuckAfter = 500 * time.Millisecond
	options.StallTimeout = StallTimeout
	for _, change := range adjust {
		change(&options)
	}
	h, err := actors.New("node-1", actors.WithOptions(options), actors.WithLogger(slog.New(slog.NewTextHandler(t.Output(), nil))))
	require.NoError(t, err)
	h.Start()
	h.SetState(messages.Running)
	t.Cleanup(func() { assert.NoError(t, h.Close()) })
	return &Node{NodeHealth: h, t: t}
}

// Patient is for a test that is not about outages or stalls: a failure is
// remembered to its end, and a slow machine trips nothing.
func Patient(o *actors.Options) {
	o.FailureWindow, o.StoreDownAfter, o.StallTimeout = time.Hour, time.Hour, time.Hour
}

// Eventually waits until check passes.
func Eventually(t testing.TB, check func(*assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, patience, poll)
}

// Report returns the health tree as it is now.
func (n *Node) Report(t require.TestingT) *messages.Report {
	report, err := n.Health(context.Background())
	require.NoError(t, err)
	return report
}

// Await waits until the component at path has a status and a reason.
func (n *Node) Await(path string, status messages.Status, reason messages.Reason) {
	n.t.Helper()
	Eventually(n.t, func(c *assert.CollectT) {
		component := n.Report(c).Find(path)
		require.NotNil(c, component, path)
		require.Equal(c, status, component.Status, "%s: %+v %+v", path, component.Verdict, component.Details)
		require.Equal(c, reason, component.Reason, path)
	})
}

// AwaitReady waits until readiness is as given.
func (n *Node) AwaitReady(ready bool) {
	n.t.Helper()
	Eventually(n.t, func(c *assert.CollectT) { require.Equal(c, ready, n.Ready(), "causes: %v", n.Report(c).Causes) })
}

// Details returns the details of the component at path.
func Details[D messages.Details](t require.TestingT, n *Node, path string) D {
	component := n.Report(t).Find(path)
	require.NotNil(t, component, path)
	details, ok := component.Details.(D)
	require.True(t, ok, "%s has %T", path, component.Details)
	return details
}

// Store returns the details of the store at path.
func (n *Node) Store(t require.TestingT, path string) *messages.StoreDetails {
	return Details[*messages.StoreDetails](t, n, path)
}

// AwaitFailing waits until exactly these operations of a store are failing.
func (n *Node) AwaitFailing(path string, operations ...string) {
	n.t.Helper()
	Eventually(n.t, func(c *assert.CollectT) { require.ElementsMatch(c, operations, n.Store(c, path).FailingOperations) })
}

// AwaitCalls waits until a store has counted exactly these calls.
func (n *Node) AwaitCalls(path string, calls messages.CallCounts) {
	n.t.Helper()
	Eventually(n.t, func(c *assert.CollectT) { require.Equal(c, calls, n.Store(c, path).Calls) })
}

// Never fails the test if any later change of status is bad, however briefly
// it lasts. That holds until the test ends, or the result is called.
func (n *Node) Never(what string, bad func(messages.Change) bool) (end func()) {
	since := time.Now()
	end = sync.OnceFunc(func() {
		for _, change := range n.History() {
			assert.False(n.t, !change.At.Before(since) && bad(change), "%s: %+v", what, change)
		}
	})
	n.t.Cleanup(end)
	return end
}

// StayLive fails the test if liveness ever fails.
func (n *Node) StayLive() {
	n.Never("liveness failed", func(change messages.Change) bool { return !change.Live })
}

// Outlast lets the runtime take samples for d, where a test shows that something does not happen.
func (n *Node) Outlast(d time.Duration) {
	n.t.Helper()
	for end := time.Now().Add(d); time.Now().Before(end); time.Sleep(poll * 5) {
		require.NoError(n.t, n.Sample(n.t.Context()))
	}
}
