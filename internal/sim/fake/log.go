package fake

import (
	"context"
	"time"

	"github.com/nodehealth/nodehealth/messages"
)

// Log is a partitioned log with one subscription, as its reader sees it. The log stands still while the process is
// paused.
type Log struct {
	Parked  int64
	Failing bool

	world      *World
	partitions []partition
}

type partition struct {
	head, position   float64
	produce, consume float64 // a second
	since            time.Duration
	revoked          bool
}

// NewLog returns an empty log in which nothing moves.
func (w *World) NewLog(partitions int) *Log {
	return &Log{world: w, partitions: make([]partition, partitions)}
}

// SetRates says how many entries a second are written to a partition, and read from it, from now on.
func (l *Log) SetRates(number int, produce, consume float64) {
	now := l.world.awake()
	head, position := l.partitions[number].at(now)
	l.partitions[number] = partition{head: head, position: position, produce: produce, consume: consume, since: now, revoked: l.partitions[number].revoked}
}

// SetRevoked takes a partition from this reader, or gives it back. A revoked partition still moves at its rates.
func (l *Log) SetRevoked(number int, revoked bool) { l.partitions[number].revoked = revoked }

func (p partition) at(now time.Duration) (head, position float64) {
	seconds := (now - p.since).Seconds()
	// The conversions forbid fused multiplication, which would round differently on some processors.
	head = p.head + float64(p.produce*seconds)
	return head, min(p.position+float64(p.consume*seconds), head)
}

// Read is the subscription's reader.
func (l *Log) Read(context.Context) (messages.SubscriptionReading, error) {
	if l.Failing {
		return messages.SubscriptionReading{}, errRefused
	}
	reading := messages.SubscriptionReading{Parked: l.Parked, Partitions: make([]messages.PartitionReading, 0, len(l.partitions))}
	for number, p := range l.partitions {
		if head, position := p.at(l.world.awake()); !p.revoked {
			reading.Partitions = append(reading.Partitions, messages.PartitionReading{Partition: number, Position: whole(position), Lag: whole(head) - whole(position)})
		}
	}
	return reading, nil
}

// whole counts the entries that are complete. A product such as 0.29 x 100 falls a hair short of one.
func whole(entries float64) int64 { return int64(entries + 1e-6) }
