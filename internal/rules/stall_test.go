package rules

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodehealth/nodehealth/internal/waitgraph"
	"github.com/nodehealth/nodehealth/messages"
)

func always(found waitgraph.Finding) Finder {
	return func(_, _ time.Duration) (waitgraph.Finding, bool) { return found, true }
}

func TestAStallNeedsProofAtThreeCheckpoints(t *testing.T) {
	stalls := func(findings ...waitgraph.Finding) bool {
		s := Stall[string]{StallLimits: StallLimits{Timeout: 3 * time.Minute, Tick: time.Second, TrialAfter: Never}}
		for i, found := range findings {
			now := time.Duration(i+1) * time.Minute
			s.Track(now, []time.Duration{0})
			s.BeginRound(now, nil)
			s.Decide(now, always(found))
		}
		return s.clocks[0].holds
	}
	inside, unclear, missing := waitgraph.Finding{Kind: messages.FindingInside}, waitgraph.Finding{Kind: messages.FindingUnclear}, waitgraph.Missing("late")
	proved := waitgraph.Finding{Kind: messages.FindingInside, Proved: 150 * time.Second}
	assert.True(t, stalls(inside, inside, inside))
	assert.False(t, stalls(unclear, unclear, unclear, inside, inside), "one look at a lock is no proof")
	assert.True(t, stalls(unclear, inside, inside, inside))
	assert.True(t, stalls(unclear, unclear, proved), "the bystander has left, and the work never woke")
	assert.False(t, stalls(proved, proved), "no proof comes before the timeout")
	assert.False(t, stalls(inside, inside, missing))
	assert.True(t, stalls(inside, inside, missing, inside), "missing evidence undoes no proof")
	assert.True(t, stalls(inside, inside, inside, missing))
	assert.False(t, stalls(inside, inside, inside, unclear), "it is taken back")
}
