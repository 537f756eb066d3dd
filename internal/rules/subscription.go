package rules

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/messages"
)

// Subscription judges a subscription by its samples. Lag never makes the subscription DOWN, since a restart would not
// shorten a lag.
type Subscription struct {
	LagDegradedAt, ParkedDegradedAt int64
	StuckAfter, FailureWindow       time.Duration

	paused     map[int]messages.PausedPartition
	read       bool // some read has succeeded
	readFailed bool // the latest read failed
	latest     snapshot
	sampledAt  time.Time
	parked     int64
	parkedGrew moment
	trend      trend
	departed   departed
	unread     Progress
	oldest     time.Duration // since when the longest-stuck partition has been still, as of the last UnreadSince
}

// snapshot is the result of one successful read.
type snapshot struct {
	at         time.Duration
	partitions []partition // sorted
}

type partition struct {
	messages.PartitionReading
	still moment // since when every sample has shown lag at this position
}

func (s snapshot) find(number int) (partition, bool) {
	i, found := slices.BinarySearchFunc(s.partitions, number, func(p partition, n int) int { return cmp.Compare(p.Partition, n) })
	if !found {
		return partition{}, false
	}
	return s.partitions[i], true
}

// Pause records a paused partition. Pausing the same partition again changes only the reason.
func (s *Subscription) Pause(wall time.Time, number int, reason string) {
	if s.paused == nil {
		s.paused = map[int]messages.PausedPartition{}
	}
	if earlier, already := s.paused[number]; already {
		wall = earlier.Since
	} else if len(s.paused) >= MaxPartitions {
		return
	}
	s.paused[number] = messages.PausedPartition{Partition: number, Since: wall, Reason: reason}
}

// Resume records that a partition runs again.
func (s *Subscription) Resume(number int) { delete(s.paused, number) }

// ReadFailed records a read that failed or took too long.
func (s *Subscription) ReadFailed() { s.readFailed = true }

// EverRead reports whether any read has succeeded.
func (s *Subscription) EverRead() bool { return s.read }

// HadPartitions reports whether the latest good read found any partition on this node.
func (s *Subscription) HadPartitions() bool { return len(s.latest.partitions) > 0 }

// Read records a successful read.
func (s *Subscription) Read(now Stamp, reading messages.SubscriptionReading) {
	next := snapshot{at: now.At, partitions: make([]partition, len(reading.Partitions))}
	for i, found := range reading.Partitions {
		found.Lag = max(found.Lag, 0) // the head and the position are not read at one instant
		p := partition{PartitionReading: found}
		before, known := s.latest.find(found.Partition)
		if !known {
			before, known = s.departed.take(now.At, found.Partition)
		}
		if known && before.Position == found.Position {
			p.still = before.still
		}
		p.still.keepWhile(found.Lag > 0, now.At)
		next.partitions[i] = p
	}
	slices.SortFunc(next.partitions, func(a, b partition) int { return cmp.Compare(a.Partition, b.Partition) })
	if s.departed == nil {
		s.departed = departed{}
	}
	s.departed.remember(s.latest, next, max(s.StuckAfter, departedFor))
	if s.read {
		s.trend.remember(s.latest, now.At)
		if reading.Parked > s.parked {
			s.parkedGrew = at(now.At)
		}
	}
	s.read, s.readFailed, s.latest, s.sampledAt, s.parked = true, false, next, now.Wall, reading.Parked
}

func (s *Subscription) lag() (sum int64) {
	for _, p := range s.latest.partitions {
		sum = saturatingSum(sum, p.Lag)
	}
	return sum
}

func (s *Subscription) stuckPartitions() []int {
	stuck := []int{}
	for _, p := range s.latest.partitions {
		if p.still.aged(s.latest.at, s.StuckAfter) {
			stuck = append(stuck, p.Partition)
		}
	}
	return stuck
}

// UnreadSince returns the time since which a partition has been stuck with no excuse, or Never. The argument expected
// says whether the node should be reading. A failed read resets the time, since the broker may be down.
func (s *Subscription) UnreadSince(now time.Duration, expected bool) time.Duration {
	oldest := Never
	for _, p := range s.latest.partitions {
		if _, paused := s.paused[p.Partition]; !paused && p.still.aged(s.latest.at, s.StuckAfter) {
			oldest = min(oldest, p.still.at)
		}
	}
	s.unread.Observe(now, expected && !s.readFailed && oldest != Never, oldest != s.oldest)
	s.oldest = oldest
	return s.unread.StillSince()
}

// Stalled is the verdict of a critical subscription whose stall holds.
func (*Subscription) Stalled() messages.Verdict {
	return down(messages.ReasonStuck, "A partition has entries waiting, and is no longer read.")
}

// Verdict judges the subscription.
func (s *Subscription) Verdict(now time.Duration) messages.Verdict {
	switch {
	case len(s.paused) > 0:
		return degraded(messages.ReasonPaused, "The service has paused %d of the subscription's partitions.", len(s.paused))
	case s.readFailed:
		return degraded(messages.ReasonUnknown, "The subscription's position could not be read.")
	case !s.read:
		return degraded(messages.ReasonUnknown, "The subscription's position has not been read yet.")
	case len(s.stuckPartitions()) > 0:
		return degraded(messages.ReasonStuck, "A partition has entries waiting, and is not moving.")
	case s.lag() >= s.LagDegradedAt:
		return degraded(messages.ReasonLagging, "The subscription is at least %d entries behind.", s.LagDegradedAt)
	case s.parked >= s.ParkedDegradedAt:
		return degraded(messages.ReasonParked, "At least %d entries are parked.", s.ParkedDegradedAt)
	case s.parkedGrew.within(now, s.FailureWindow):
		return degraded(messages.ReasonParked, "More entries were parked within the last %s.", lengthInWords(s.FailureWindow))
	default:
		return up
	}
}

// Deadline returns when the growth of the parked entries is forgotten.
func (s *Subscription) Deadline(now time.Duration) time.Duration {
	return s.parkedGrew.due(now, s.FailureWindow)
}

// Details describes the subscription. The caller adds the last error.
func (s *Subscription) Details() *messages.SubscriptionDetails {
	details := &messages.SubscriptionDetails{
		Lag: s.lag(), Parked: s.parked, StuckPartitions: s.stuckPartitions(), SampledAt: s.sampledAt, Stale: s.read && s.readFailed,
		Paused: slices.AppendSeq([]messages.PausedPartition{}, maps.Values(s.paused)),
	}
	slices.SortFunc(details.Paused, func(a, b messages.PausedPartition) int { return cmp.Compare(a.Partition, b.Partition) })
	if len(details.StuckPartitions) > 0 {
		details.Trend = messages.TrendStuck // one stuck partition decides, even if other partitions move
	} else if s.read {
		details.Trend, details.CatchUpIn = s.trend.toward(s.latest)
	}
	return details
}
