package rules

import (
	"math"
	"time"

	"github.com/nodehealth/nodehealth/messages"
)

const (
	trendSpan = time.Minute
	// trendSamples bounds the memory of a subscription that is sampled very often.
	trendSamples = 64
)

// trend remembers the samples before the newest, for a minute.
type trend struct {
	earlier []snapshot // oldest first
}

// remember keeps a sample that is no longer the newest. At least one sample is kept however old it is, so that there is
// a trend even when samples are more than a minute apart.
func (t *trend) remember(sample snapshot, now time.Duration) {
	if n := len(t.earlier); n == 0 || sample.at-t.earlier[n-1].at >= trendSpan/trendSamples {
		t.earlier = append(t.earlier, sample)
	}
	for len(t.earlier) > 1 && now-t.earlier[0].at >= trendSpan {
		t.earlier = t.earlier[1:]
	}
}

// first finds a partition in the oldest sample that has it. Earlier samples lack the partition if the node has only
// just been given it.
func (t *trend) first(number int) (before partition, at time.Duration, found bool) {
	for _, sample := range t.earlier {
		before, found = sample.find(number)
		if found {
			return before, sample.at, true
		}
	}
	return partition{}, 0, false
}

// toward returns the trend. It compares each partition in the newest sample with the oldest sample of that partition.
func (t *trend) toward(newest snapshot) (direction messages.Trend, catchUpIn messages.Seconds) {
	var fell, moved, lagging, waiting bool
	var lag, queuedBefore, queued int64
	var shrinking float64 // entries a second
	for _, p := range newest.partitions {
		lagging = lagging || p.Lag > 0
		before, at, found := t.first(p.Partition)
		if !found {
			continue
		}
		fell, moved = fell || p.Position < before.Position, moved || p.Position != before.Position
		waiting = waiting || p.queued() > 0 || p.still.since() < newest.at
		lag, queuedBefore, queued = saturatingSum(lag, p.Lag), saturatingSum(queuedBefore, before.queued()), saturatingSum(queued, p.queued())
		if at < newest.at {
			shrinking += float64(before.Lag-p.Lag) / (newest.at - at).Seconds()
		}
	}
	switch {
	case fell:
		return messages.TrendRewound, 0
	case !moved && !lagging:
		return messages.TrendIdle, 0
	case !moved && !waiting:
		return "", 0 // one sample cannot show that nothing moves
	case !moved:
		return messages.TrendStuck, 0
	case queued > queuedBefore:
		return messages.TrendFallingBehind, 0
	case queued < queuedBefore && queued > 0 && shrinking > 0:
		return messages.TrendCatchingUp, messages.Seconds(float64(lag) / shrinking)
	default:
		return messages.TrendKeepingUp, 0
	}
}

// queued returns the lag without the entry that is being handled. A sample of a healthy subscription sometimes catches
// that entry.
func (p partition) queued() int64 { return max(p.Lag-1, 0) }

// saturatingSum adds two counts that are not negative.
func saturatingSum(a, b int64) int64 { return a + min(b, math.MaxInt64-a) }
