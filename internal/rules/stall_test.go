package rules

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAJobThatKeepsWakingIsNoDeadlock(t *testing.T) {
	stalls := func(ranWithin ...time.Duration) bool {
		s := Stall[string]{StallLimits: StallLimits{Timeout: 3 * time.Minute, Tick: time.Second, TrialAfter: Never}, Work: JobWork}
		for i, ran := range ranWithin {
			now := time.Duration(i+1) * time.Minute
			s.Track(now, []time.Duration{0})
			s.BeginRound(now, nil)
			s.TakeLook(now)
			s.Seen(now, 0, []Sight{{Wait: OnChannel, RanWithin: ran}}, true)
			s.Decide(now, Surroundings{})
		}
		assert.NotContains(t, s.clocks[0].finding.Fact, "other work")
		return s.clocks[0].holds
	}
	const lately = 110 * time.Second
	assert.True(t, stalls(0, 0, 0))
	assert.True(t, stalls(lately, lately, 0), "it ran until just before the first look")
	assert.False(t, stalls(0, 0, lately, lately, lately, lately, lately))
	assert.True(t, stalls(0, 0, lately, 0, 0, 0), "it ran, and then deadlocked")
}
