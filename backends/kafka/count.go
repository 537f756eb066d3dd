package kafka

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// peekBytes is how much of a partition one fetch asks for. A broker sends a larger first batch whole.
const peekBytes = 32 << 10

// counter turns a span of offsets into a count of records. Transaction markers and aborted records have offsets too,
// but are never delivered, and no commit moves past them. By subtraction alone, a consumer that has caught up would
// look stuck.
type counter struct {
	mu    sync.Mutex
	empty map[int32]span // known to hold no record, so that a large aborted transaction is read once
}

// count reads each span up to the first fetch that has a record, and counts every later offset as one record. So a lag
// of zero is exact, and so is a small lag.
func (c *counter) count(ctx context.Context, source fetcher, unread map[int32]span) (map[int32]int64, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	before := c.empty
	c.empty = make(map[int32]span, len(unread))
	counts, pending := map[int32]int64{}, map[int32]int64{} // pending has the offset to fetch next
	advance := func(partition int32, found peek) {
		offsets := unread[partition]
		counts[partition], pending[partition] = found.records+max(0, offsets.to-found.next), found.next
		if found.records == 0 {
			c.empty[partition] = span{offsets.from, found.next}
		}
		if found.records > 0 || found.next >= offsets.to {
			delete(pending, partition)
		}
	}
	for partition, offsets := range unread {
		next := offsets.from
		if known := before[partition]; known.from == offsets.from && known.to <= offsets.to {
			next = max(next, known.to)
		}
		advance(partition, peek{next: next})
	}

	for moved := true; moved && len(pending) > 0; { // a broker that throttles sends nothing
		peeks, err := source.peek(ctx, pending)
		if err != nil {
			return nil, err
		}
		moved = false
		for partition, found := range peeks {
			moved = moved || found.next > pending[partition]
			advance(partition, found)
		}
	}
	return counts, nil
}

type fetcher struct {
	client        *kgo.Client
	topic         kadm.TopicDetail
	readCommitted bool
}

type peek struct{ records, next int64 }

// peek fetches once from each leader.
func (f fetcher) peek(ctx context.Context, offsets map[int32]int64) (map[int32]peek, error) {
	byLeader := map[int32][]kmsg.FetchRequestTopicPartition{}
	for partition, offset := range offsets {
		wanted := kmsg.NewFetchRequestTopicPartition()
		wanted.Partition, wanted.FetchOffset, wanted.PartitionMaxBytes = partition, offset, peekBytes
		leader := f.topic.Partitions[partition].Leader
		byLeader[leader] = append(byLeader[leader], wanted)
	}

	peeks := make(map[int32]peek, len(offsets))
	for leader, partitions := range byLeader {
		request, isolation := kmsg.NewPtrFetchRequest(), kgo.ReadUncommitted()
		request.Topics = []kmsg.FetchRequestTopic{{Topic: f.topic.Topic, TopicID: f.topic.ID, Partitions: partitions}}
		if f.readCommitted {
			request.IsolationLevel, isolation = 1, kgo.ReadCommitted()
		}
		reply, err := request.RequestWith(ctx, f.client.Broker(int(leader)))
		if err != nil {
			return nil, err
		}
		if err := kerr.ErrorForCode(reply.ErrorCode); err != nil {
			return nil, err
		}
		for _, topic := range reply.Topics {
			for _, raw := range topic.Partitions {
				opts := kgo.ProcessFetchPartitionOpts{Offset: offsets[raw.Partition], IsolationLevel: isolation}
				parsed, next := kgo.ProcessFetchPartition(opts, &raw, kgo.DefaultDecompressor(), nil)
				if err := cmp.Or(kerr.ErrorForCode(raw.ErrorCode), parsed.Err); err != nil {
					return nil, fmt.Errorf("partition %d: %w", raw.Partition, err)
				}
				peeks[raw.Partition] = peek{records: int64(len(parsed.Records)), next: next}
			}
		}
	}
	return peeks, nil
}
