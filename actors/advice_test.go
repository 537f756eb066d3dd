package actors_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/messages"
)

func (w *world) pass(length time.Duration) { w.until(w.engine.Monotonic() + length) }

// standsStill has a command take so long by the runtime's clock, which starts at the tick after it begins.
func (w *world) standsStill(commands *actors.Commands, length time.Duration) {
	commands.Begin()
	w.pass(length)
	commands.End()
	w.pass(10 * time.Second)
}

func (w *world) proposals() (each []string) {
	for _, p := range w.Advice().Proposals {
		each = append(each, fmt.Sprintf("%s(%s) %v -> %v", p.Option, p.For, p.Current, p.Proposed))
	}
	return each
}

func TestAdviceLeavesRoomForWhatTheNodeCameThrough(t *testing.T) {
	w := newWorld(t, observeOnly)
	events, search := w.fake(w.AddStore, "events"), w.fake(w.AddSecondaryStore, "search", actors.Override(func(o *actors.Options) { o.StoreDownAfter = 0 }))
	accounts, export := must(w.AddCommands("accounts")), must(w.AddCommands("export", stallsAfter(time.Hour)))
	w.run()
	w.standsStill(accounts, 20*time.Second)
	w.standsStill(accounts, 4*time.Minute)
	w.standsStill(accounts, 10*time.Second)
	w.standsStill(export, 30*time.Minute)
	call := events.Operation("append").Begin()
	w.standsStill(accounts, 35*time.Minute)
	call.End(nil)
	w.pass(20 * time.Second) // for which that success spares the store a probe
	for _, length := range []time.Duration{20 * time.Second, 20 * time.Minute} {
		events.fail()
		search.fail()
		w.standsStill(accounts, length-5*time.Second)
		events.heal()
		search.heal()
		w.pass(15 * time.Second)
	}

	advice := w.Advice()
	assert.EqualValues(t, w.engine.Monotonic().Seconds(), advice.Watched)
	assert.Equal(t, []messages.Standstill{
		{Kind: messages.StallKernel, Length: 2100, Unclear: true}, {Kind: messages.StallKernel, Source: "export", Length: 1800}, {Kind: messages.StallKernel, Length: 240},
	}, advice.Standstills)
	assert.Equal(t, []messages.Outage{{Store: "stores/events", Length: 1200}, {Store: "secondaryStores/search", Length: 1200}}, advice.Outages)
	assert.Equal(t, []string{
		"stallTimeout() 180 -> 720", "stallTimeout(kernel export) 3600 -> 5400", "trialAfter() 900 -> 4200",
		"storeDownAfter() 15 -> 40", "storeDownAfter(secondaryStores/search) 0 -> 40",
	}, w.proposals())
}

func TestAdviceLowersNothingBeforeADayAndNeverTooFar(t *testing.T) {
	w := newWorld(t)
	accounts := must(w.AddCommands("accounts"))
	w.run()
	stop := w.engine.Every(300*time.Millisecond, func() { accounts.End(); accounts.Begin() })
	accounts.Begin()
	w.until(time.Minute)
	stop()
	accounts.Remove()
	assert.Empty(t, w.Advice().Standstills, "work that is always busy and always moves")
	assert.Equal(t, []string{"stallTimeout() 180 -> 180", "storeDownAfter() 15 -> 15"}, w.proposals())

	w.until(24 * time.Hour)
	assert.Equal(t, []string{"stallTimeout() 180 -> 30", "storeDownAfter() 15 -> 5"}, w.proposals())
	w.set(func(o *actors.Options) { o.ReconcileTimeout = time.Minute })
	assert.Equal(t, "stallTimeout() 180 -> 120", w.proposals()[0], "or the options would be invalid")
}

func TestAStandstillThatHasNotEndedIsNoAdvice(t *testing.T) {
	w := newWorld(t)
	w.fake(w.AddSecondaryStore, "search").fail()
	must(w.AddCommands("accounts")).Begin()
	w.run()
	w.until(5 * time.Minute)
	require.NoError(t, w.Drain(t.Context(), 5*time.Second))
	assert.Empty(t, w.Advice().Standstills)
	assert.Empty(t, w.Advice().Outages)
}
