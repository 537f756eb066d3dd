package rules_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

func TestProcessWarnsOfSuppliesThatAreLow(t *testing.T) {
	p := rules.NewProcess(time.Minute, rules.Vitals{})
	p.Supplied(0, rules.Supply{}, rules.Supply{})
	p.Supplied(0, rules.Supply{Used: 79, Limit: 100}, rules.Supply{Used: 89, Limit: 100})
	assert.Equal(t, messages.Up, p.Verdict(0).Status)

	p.Supplied(0, rules.Supply{Used: 80, Limit: 100}, rules.Supply{})
	p.Supplied(time.Second, rules.Supply{}, rules.Supply{Used: 90, Limit: 100})
	assert.Equal(t, messages.ReasonDescriptorsLow, p.Verdict(time.Second).Reason)
	assert.Equal(t, messages.ReasonMemoryLow, p.Verdict(p.Deadline(time.Second)).Reason)
	assert.Equal(t, messages.Up, p.Verdict(p.Deadline(time.Minute)).Status)
}

func TestProcessForgetsEachStruggleAfterTheWindow(t *testing.T) {
	const s = time.Second
	vitals := rules.Vitals{Paused: time.Hour, LongWaits: 7, LimiterCycle: 9}
	p := rules.NewProcess(time.Minute, vitals)
	p.Observe(rules.Stamp{}, vitals)
	assert.Equal(t, messages.Up, p.Verdict(0).Status, "what came before it was added is no news")

	vitals.Paused, vitals.LastPause = vitals.Paused+3*s, 5*s
	p.Observe(rules.Stamp{At: 10 * s}, vitals)
	vitals.LongWaits++
	p.Observe(rules.Stamp{At: 20 * s}, vitals)
	vitals.LimiterCycle++
	p.Observe(rules.Stamp{At: 30 * s}, vitals)
	assert.Equal(t, messages.Seconds(5), p.Details().LastPauseLength)

	now := 30 * s
	for i, reason := range []messages.Reason{messages.ReasonPaused, messages.ReasonStarved, messages.ReasonMemoryPressure} {
		now = p.Deadline(now)
		assert.Equal(t, time.Duration(70+10*i)*s, now)
		assert.Equal(t, reason, p.Verdict(now-1).Reason)
		assert.Equal(t, messages.Degraded, p.Verdict(now-1).Status)
	}
	assert.Equal(t, messages.Up, p.Verdict(now).Status)
	assert.Equal(t, rules.Never, p.Deadline(now))

	vitals.LongWaits++
	p.Overlook(vitals)
	p.Observe(rules.Stamp{At: now}, vitals)
	assert.Equal(t, messages.Up, p.Verdict(now).Status, "nobody watched")
}
