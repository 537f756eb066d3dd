package rules

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodehealth/nodehealth/messages"
)

func TestTrendComparesTheOldestAndNewestSample(t *testing.T) {
	type point struct{ position, lag int64 }
	for want, samples := range map[messages.Trend][]point{
		messages.TrendRewound:       {{100, 0}, {40, 60}},
		messages.TrendStuck:         {{100, 5}, {100, 9}},
		messages.TrendIdle:          {{100, 0}, {100, 0}},
		messages.TrendFallingBehind: {{100, 5}, {300, 1}, {400, 6}},
		messages.TrendCatchingUp:    {{100, 90}, {130, 60}},
		messages.TrendKeepingUp:     {{100, 90}, {200, 0}},
		"":                          {{100, 5}},
	} {
		s := Subscription{StuckAfter: time.Minute}
		for i, sample := range samples {
			s.Read(Stamp{At: time.Duration(i) * 10 * time.Second}, messages.SubscriptionReading{Partitions: []messages.PartitionReading{
				{Partition: 0, Position: sample.position, Lag: sample.lag},
				{Partition: 1 + i, Position: int64(1000 * i), Lag: min(sample.lag, 1) * int64(1000*i)}, // in one sample only, and so not compared
			}})
		}
		assert.Equal(t, want, s.Details().Trend)
		if want == messages.TrendCatchingUp {
			assert.Equal(t, messages.Seconds(20), s.Details().CatchUpIn)
		}
	}
}

// trendsOf samples each 250ms for two minutes, and lists each trend that differs from the one before it.
func trendsOf(stuckAfter time.Duration, partitionsAt func(sample int64) []messages.PartitionReading) (trends []messages.Trend) {
	s := Subscription{StuckAfter: stuckAfter}
	for sample := range int64(480) {
		s.Read(Stamp{At: time.Duration(sample) * 250 * time.Millisecond}, messages.SubscriptionReading{Partitions: partitionsAt(sample)})
		if trend := s.Details().Trend; trend != "" {
			trends = append(trends, trend)
		}
	}
	return slices.Compact(trends)
}

func TestTheTrendIsSteady(t *testing.T) {
	type partitions = []messages.PartitionReading
	for name, c := range map[string]struct {
		stuckAfter time.Duration
		at         func(n int64) partitions
		want       []messages.Trend
	}{
		"stuck on a node that had no partitions at first": {time.Hour, func(n int64) partitions {
			return partitions{{Position: 7, Lag: n}}[:min(n, 1)]
		}, []messages.Trend{messages.TrendIdle, messages.TrendStuck}},
		"stuck in a partition that came later": {time.Hour, func(n int64) partitions {
			return partitions{{Partition: 0}, {Partition: 1, Lag: 1}}[:min(1+n/20, 2)]
		}, []messages.Trend{messages.TrendIdle, messages.TrendStuck}},
		"stuck at a lag of 1, after it had moved": {time.Second, func(n int64) partitions {
			return partitions{{Position: min(n, 40), Lag: min(n/40, 1)}}
		}, []messages.Trend{messages.TrendIdle, messages.TrendKeepingUp, messages.TrendStuck}},
		"stuck beside a partition that moves": {time.Second, func(n int64) partitions {
			return partitions{{Partition: 0, Lag: 1}, {Partition: 1, Position: n, Lag: n / 4 % 5}}
		}, []messages.Trend{messages.TrendKeepingUp, messages.TrendStuck}},
		"healthy, and caught with an entry in hand now and then": {time.Second, func(n int64) partitions {
			return partitions{{Position: n, Lag: n % 3 / 2}}
		}, []messages.Trend{messages.TrendIdle, messages.TrendKeepingUp}},
		"quiet, and caught with its one entry in hand": {time.Second, func(n int64) partitions {
			return partitions{{Position: n / 400, Lag: n % 400 / 399}}
		}, []messages.Trend{messages.TrendIdle, messages.TrendKeepingUp}},
	} {
		assert.Equal(t, c.want, trendsOf(c.stuckAfter, c.at), name)
	}
}
