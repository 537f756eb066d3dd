package rules

import (
	"maps"
	"time"
)

// departedFor is the least time for which a partition that has left is remembered.
const departedFor = time.Hour

// departed remembers the partitions that left this node while they had lag. A bad message can make its partition move
// from node to node. Without this memory, no node would find that partition stuck.
type departed map[int]departure

type departure struct {
	partition
	until time.Duration
}

func (d departed) remember(before, now snapshot, length time.Duration) {
	maps.DeleteFunc(d, func(_ int, p departure) bool { return p.until <= now.at })
	for _, p := range before.partitions {
		if _, stayed := now.find(p.Partition); !stayed && p.still.set && len(d) < MaxPartitions {
			d[p.Partition] = departure{p, later(now.at, length)}
		}
	}
}

// take returns the last known state of a partition that has come back, and forgets that state.
func (d departed) take(now time.Duration, number int) (partition, bool) {
	p, known := d[number]
	delete(d, number)
	return p.partition, known && now < p.until
}
