package page_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/messages"
)

// These tests are of the page at the default options. A simulation begins at midnight UTC, which is 02:00 on the page.

const changes = "#timeline .changes"

func TestANormalStartIsNoIncident(t *testing.T) {
	s := simulate(t)
	topic := must(s.AddTopic("payments"))(t)
	s.Start()
	s.SetState(messages.Starting)
	s.sim.Advance(20 * time.Second)
	s.look().sees(changes, `^Starting 20s so far`)

	s.runFor(2 * time.Second)
	topic.SetState(messages.TopicReading)
	s.sim.Advance(time.Second)
	p := s.look()
	p.sees(changes, `^Started ready after 22s [^–]*02:00:00$`)
	assert.Zero(t, evaluate[int](p, `document.querySelectorAll('main .down, main .degraded').length`))
}

func TestAStartDuringAnOutageIsUnreadyForAllOfIt(t *testing.T) {
	s := simulate(t)
	s.outage = errRefused
	group := must(s.AddLeaseGroup("accounts", 1, must(s.AddLeaseStore("leases", func(context.Context) error { return nil }))(t)))(t)
	s.runFor(27*time.Second + 500*time.Millisecond)
	s.look().sees(changes, `Not ready 27s so far`)

	s.outage = nil
	s.sim.Advance(500 * time.Millisecond)
	group.SetRunning(true)
	s.sim.Advance(5 * time.Second)
	p := s.look()
	p.sees(changes, `Not ready 2[89]s`) // a success is noticed within a tick
	p.sees(changes, `stores/events DOWN never_connected 2[89]s`)
}

func TestAPauseIsShownFromWhenItBegan(t *testing.T) {
	s := simulate(t)
	must(s.AddProcess())(t)
	s.runFor(10 * time.Second)
	s.sim.Pause(20 * time.Second)
	s.sim.Advance(5 * time.Second)
	const row = `process DEGRADED paused 20s .*02:00:10 – [^–]*02:00:30`
	p := s.look()
	p.sees(changes, row)
	p.sees("#causes", `lasted 20s, ended at .*02:00:30`)

	s.sim.Advance(2 * time.Minute)
	s.look().sees(changes, row)
}

func TestAnOutageIsShownApartFromTheWaitAfterIt(t *testing.T) {
	for _, c := range []struct {
		length time.Duration
		row    string
	}{
		{25 * time.Second, `stores/events DOWN lost_contact 2[56]s .*connection refused .*02:00:11 – [^–]*02:00:3[67] · DEGRADED 15s → DOWN 1[01]s`},
		{8 * time.Second, `stores/events DEGRADED recent_failures [89]s .*02:00:11 – [^–]*02:00:(19|20)`},
	} {
		t.Run(c.length.String(), func(t *testing.T) {
			s := simulate(t)
			s.runFor(10 * time.Second)
			s.failFor(c.length)
			s.sim.Advance(20 * time.Second)
			p := s.look()
			p.sees(changes, c.row+` · then shown as DEGRADED for \d+s so far`)
			p.sees("#causes", fmt.Sprintf(`lasted (%.0f|%.0f)s, ended at .* Cleared at .*connection refused`, c.length.Seconds(), c.length.Seconds()+1))
			p.save("outage-" + c.length.String())

			s.sim.Advance(time.Minute)
			s.look().sees(changes, c.row+` · then shown as DEGRADED for 5\ds [A-Z]`)
		})
	}
}

func TestTheLagIsNotKnownDuringAnOutage(t *testing.T) {
	s := simulate(t)
	must(s.AddSubscription("accounts", "balances", func(context.Context) (reading messages.SubscriptionReading, _ error) {
		if s.outage == nil { // otherwise the node has lost its leases
			reading.Partitions = []messages.PartitionReading{{Partition: 0, Lag: 200}, {Partition: 1, Lag: 40}}
		}
		return reading, nil
	}))(t)
	s.runFor(70 * time.Second)
	s.look().sees("#lag", `entries .* stuck on partitions 0–1 240$`)

	s.outage = errRefused
	s.sim.Advance(30 * time.Second)
	s.look().sees("#lag", `not known now; it was 240 entries at .*02:01:10 \?$`)
}

func TestATroubleThatLastsStaysWhileAnotherFlaps(t *testing.T) {
	s := simulate(t)
	cache := must(s.AddCondition("cache"))(t)
	s.runFor(10 * time.Second)
	s.outage = errRefused
	s.sim.Advance(time.Minute)
	for i := range 1200 {
		require.NoError(t, cache.Set(messages.Verdict{Status: []messages.Status{messages.Degraded, messages.Up}[i%2]}))
		s.sim.Advance(100 * time.Millisecond)
	}
	s.look().sees(changes, `^Not ready 2m 44s so far .* stores/events DOWN lost_contact 2m 59s so far`)
}

func TestOldRowsKeepTheirWordsAndFollowTheSpan(t *testing.T) {
	s := simulate(t)
	ingest := must(s.AddSupervisor("ingest"))(t)
	run := func(outcome error) {
		for range 4 {
			_ = ingest.Run(t.Context(), func(context.Context, *actors.Run) error { return outcome })
			s.sim.Advance(time.Second)
		}
	}
	cut, deleted := actors.StreamError(errors.New("no servers")), actors.NeedsOperator(actors.StreamError(errors.New("stream not found")))
	s.runFor(0)
	run(nil)
	run(cut)
	run(nil)
	s.sim.Advance(2 * time.Minute)
	run(cut)
	run(deleted)
	s.look().sees("#supervisors", `Ongoing in connect .* stream not found Cleared in connect .* no servers$`)

	run(nil)
	p := s.look()
	p.press(`[data-key="span60"]`)
	p.sees(changes+" .excerpt", `^stream not found$`)
	p.sees("#timeline .earlier", `^Show 2 earlier events$`)
	p.press(`[data-key="span300"]`)
	p.sees(changes+" .excerpt", `^stream not found no servers$`)
	p.sees(changes+" .said:not(.excerpt)", `^[A-Z].+\. [A-Z].+\.$`)
}

func TestWorkThatStandsStillIsSaidWithOneCurrentDuration(t *testing.T) {
	s := simulate(t)
	pool := s.sim.NewPool()
	must(s.AddDispatcher("accounts", pool))(t)
	s.runFor(10 * time.Second)
	pool.Wedge()
	s.sim.Advance(31 * time.Second)
	p := s.look()
	p.sees("#verdicts .degraded.card", `Live The dispatcher accounts has run nothing for 30s\. It is too early to say why\.$`)
	p.sees("#causes", `None is known yet`)

	s.sim.Advance(187 * time.Second)
	p = s.look()
	p.sees("#verdicts", `Not live Its liveness check fails: the dispatcher accounts has run nothing for 3m 37s\.$`)
	p.sees(`.cause[data-path="liveness"] .age`, `^for 3m 37s$`)
	p.sees(changes, `liveness DOWN stalled 3m 37s so far`)
	p.sees("#clocks", `dispatcher 3m 37s accounts stalled`)
	assert.NotRegexp(t, `(?i)restart`, p.text("#verdicts")+p.text("#causes")+p.text("#clocks"), "only the diagnosis speaks of a restart")

	s.outage = errRefused
	s.sim.Advance(20 * time.Second)
	p = s.look()
	p.press(`[data-key="open:liveness"]`)
	p.sees("#tree .details", `limit on time without progress 3m`)
	p.isPlain()
}

func TestTheFilterFindsWhatAPersonMeans(t *testing.T) {
	s := simulate(t)
	must(s.AddProcess())(t)
	must(s.AddSubscription("accounts", "balances", func(context.Context) (messages.SubscriptionReading, error) {
		return messages.SubscriptionReading{}, nil
	}))(t)
	commands := must(s.AddCommands("accounts"))(t)
	s.runFor(10 * time.Second)
	finds := func(p tab, wants map[string]string) {
		for words, want := range wants {
			p.filter(words)
			p.sees("#tree .name", "^"+want+"$")
		}
	}
	finds(s.look(), map[string]string{
		"lag": "subscriptions/accounts/balances", "goroutines": "process", "database": "stores/events", "stuck": "", "stalled": "", "problems": "",
	})

	commands.Begin()
	s.sim.Advance(20 * time.Second)
	finds(s.look(), map[string]string{"stuck": "liveness", "outage": ""})
	s.outage = errRefused
	s.sim.Advance(50 * time.Second)
	finds(s.look(), map[string]string{"deadlock": "executor liveness", "outage": "stores/events", "stuck executor": "executor"})
}

func TestALoopThatHasEndedIsShown(t *testing.T) {
	s := simulate(t)
	s.runFor(time.Second)
	s.sim.Go(func() { _ = s.Loop("relay", func() error { return errors.New("the channel is closed") }) })
	s.sim.Advance(4 * time.Minute)
	p := s.look()
	p.sees("#verdicts", `Not live .*the loop relay has not been running for \dm`)
	p.sees(`.cause[data-path="loops/relay"]`, `DOWN loop_ended .*the channel is closed`)
}

func TestASentenceHasLocalTimesNamesAndCommands(t *testing.T) {
	s := simulate(t)
	cache := must(s.AddCondition("cache"))(t)
	s.runFor(time.Second)
	p := s.look()
	require.NoError(t, cache.Set(messages.Verdict{
		Status:  messages.Degraded,
		Message: "Since 2030-01-01T05:06:07Z \"a `<b>` \\\"c\\\"\" is cold. Run `warm --from 2030-01-01T05:06:07Z \"x\"` on a 5\" disk.",
	}))
	s.sim.Advance(time.Second)
	s.record()
	const cause = `.cause[data-path="conditions/cache"] `
	p.sees(cause+"time", `07:06:07$`)
	p.sees(cause+".proper", "^a `<b>` \"c\"$")
	p.sees(cause+".command", `^warm --from 2030-01-01T05:06:07Z "x"$`)
	p.sees(cause, `on a 5" disk\.$`)
}
