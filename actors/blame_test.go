package actors_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/messages"
)

func soonTried(o *actors.Options) {
	o.StallTimeout, o.TrialAfter, o.NoTrials = 1500*time.Millisecond, 1500*time.Millisecond, false
	o.SampleInterval, o.StoreDownAfter = 100*time.Millisecond, 300*time.Millisecond
}

// expectRestart waits until liveness fails for one kind of stall, and returns the diagnosis.
func (f *field) expectRestart(kind messages.StallKind, trial bool) *messages.Diagnosis {
	f.t.Helper()
	if !trial { // stacks that are read late leave the work unclear for a while, and a trial must not come first
		options := f.Options()
		options.NoTrials = true
		require.NoError(f.t, f.SetOptions(options))
	}
	eventually(f.t, func() bool { return !f.Live() }, "liveness fails")
	_, details := f.liveness()
	assert.Equal(f.t, []messages.StallKind{kind}, details.Stalls)
	assert.Equal(f.t, trial, details.Trial)
	return must(f.Health(f.ctx)).Diagnosis
}

// expectOutage waits until a store is DOWN, and then for longer than the latest trial.
func (f *field) expectOutage(path string) {
	f.t.Helper()
	eventually(f.t, func() bool { return must(f.Health(f.ctx)).Find(path).Status == messages.Down }, "the store is DOWN")
	testkit.Stays(f.t, f.Live, 3*f.Options().TrialAfter, 10*time.Millisecond, "the node is live")
}

// keepCalling makes calls with a deadline from a few goroutines, until the test ends.
func (f *field) keepCalling(store *actors.Store, call func(context.Context) error) {
	for range 3 {
		f.work.Go(func() {
			f.every(time.Millisecond, func() {
				ctx, cancel := context.WithTimeout(f.ctx, 100*time.Millisecond)
				defer cancel()
				_ = store.Operation("query").Do(ctx, call)
			})
		})
	}
}

func (f *field) engine(context.Context) error { f.onLock(); return nil }

var poolLine = lineBelow(3)

func takeFrom(ctx context.Context, pool chan struct{}) error {
	select {
	case <-pool:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// parkedBehind returns a probe that waits for a driver's lock, while another goroutine holds that lock.
func (f *field) parkedBehind(holder func()) func(context.Context) error {
	var lock sync.Mutex
	lock.Lock()
	f.work.Go(func() {
		defer lock.Unlock()
		holder()
	})
	return func(context.Context) error {
		lock.Lock()
		defer lock.Unlock()
		return nil
	}
}

func TestWhoseFaultAFailingCallIs(t *testing.T) {
	t.Parallel()
	testkit.EachAlone(t, map[string]func(*field){
		"an embedded store deadlocks, and its probe too": func(f *field) {
			store := must(f.AddStore("engine", f.engine))
			f.inActors(func() { _ = store.Operation("put").Do(f.ctx, f.engine) })
			diagnosis := f.expectRestart(messages.StallStore, false)
			assert.Contains(f.t, diagnosis.Summary, lockLine)
			assert.Equal(f.t, messages.RestartHelpsYes, diagnosis.RestartHelps)
			f.release()
			eventually(f.t, f.Live, "the stall ends")
		},
		"its probe gives up on a goroutine that it started": func(f *field) {
			must(f.AddStore("engine", func(ctx context.Context) error {
				done := make(chan struct{})
				f.work.Go(func() { f.onLock(); close(done) })
				return takeFrom(ctx, done)
			}))
			assert.Contains(f.t, f.expectRestart(messages.StallStore, false).Summary, lockLine)
		},
		"the host's own pool has lost its connections": func(f *field) {
			f.keepCalling(f.events, func(ctx context.Context) error { return takeFrom(ctx, make(chan struct{})) })
			diagnosis := f.expectRestart(messages.StallStore, true)
			assert.Contains(f.t, diagnosis.Summary, poolLine)
			assert.Equal(f.t, messages.RestartHelpsUnknown, diagnosis.RestartHelps)
		},
		"the connections of that pool wait for the server": func(f *field) {
			f.work.Go(func() {
				_ = f.events.Operation("query").Do(f.ctx, func(context.Context) error { f.onNetwork(); return nil })
			})
			f.keepCalling(f.events, func(ctx context.Context) error { return takeFrom(ctx, make(chan struct{})) })
			f.expectOutage("stores/events")
			assert.Equal(f.t, messages.RestartHelpsUnknown, must(f.Health(f.ctx)).Diagnosis.RestartHelps)
		},
		"a driver with no probe parks its callers while it waits for the server": func(f *field) {
			f.work.Go(f.onNetwork)
			broker := must(f.AddStore("broker", nil, actors.Dependency()))
			f.keepCalling(broker, func(ctx context.Context) error { return takeFrom(ctx, make(chan struct{})) })
			f.expectOutage("stores/broker")
		},
		"a driver holds its lock while it waits for the server": func(f *field) {
			must(f.AddStore("broker", f.parkedBehind(f.onNetwork)))
			f.expectOutage("stores/broker")
			assert.Equal(f.t, messages.RestartHelpsNo, must(f.Health(f.ctx)).Diagnosis.RestartHelps)
		},
		"a driver holds its lock while it backs off": func(f *field) {
			must(f.AddStore("broker", f.parkedBehind(func() { f.every(time.Second, func() {}) })))
			f.expectOutage("stores/broker")
		},
		"a driver parks its callers and the probe on a channel": func(f *field) {
			parked := func(ctx context.Context) error { return takeFrom(ctx, make(chan struct{})) }
			f.keepCalling(must(f.AddStore("broker", parked)), parked)
			f.expectOutage("stores/broker")
		},
		"a condition says that only its own connection is broken": func(f *field) {
			broker := must(f.AddSecondaryStore("broker", nil, actors.Dependency()))
			f.keepCalling(broker, func(context.Context) error { return errRefused })
			connection := must(f.AddCondition("connection", actors.Critical(), actors.WaitsOn(broker)))
			require.NoError(f.t, connection.Set(messages.Verdict{Status: messages.Down}))
			f.expectRestart(messages.StallCondition, false)
		},
	}, func(t *testing.T, play func(*field)) { play(newField(t, soonTried)) })
}
