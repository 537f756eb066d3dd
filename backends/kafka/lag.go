package kafka

import (
	"cmp"
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/nodehealth/nodehealth/messages"
)

// lag reads one topic's subscription.
type lag struct {
	group   *group
	topic   string
	counter counter
}

// span is the offsets from one up to, and not including, another.
type span struct{ from, to int64 }

func (l *lag) read(ctx context.Context) (reading messages.SubscriptionReading, err error) {
	if !l.group.reading() {
		return reading, nil // no partition runs here, and the topic says why
	}
	client, err := l.group.cluster.sharedClient()
	if err != nil {
		return reading, err
	}
	admin := kadm.NewClient(client)
	topics, err := admin.ListTopics(ctx, l.topic)
	err = cmp.Or(err, topics.Error())
	if err != nil {
		return reading, fmt.Errorf("describe the topic: %w", err)
	}
	assigned, err := l.group.assignment.of(ctx, client, l.group.cluster.host, l.group.group, topics[l.topic])
	if err != nil {
		return reading, fmt.Errorf("describe the group: %w", err)
	}
	unread, err := l.unread(ctx, admin, assigned[l.topic])
	if err != nil {
		return reading, fmt.Errorf("list offsets: %w", err)
	}
	records, err := l.counter.count(ctx, fetcher{client, topics[l.topic], l.group.readCommitted}, unread)
	if err != nil {
		return reading, fmt.Errorf("count records: %w", err)
	}
	for partition, offsets := range unread {
		reading.Partitions = append(reading.Partitions,
			messages.PartitionReading{Partition: int(partition), Position: offsets.from, Lag: records[partition]})
	}
	return reading, nil
}

// unread returns, for each partition, the offsets from the group's commit to the end that the consumer can see.
func (l *lag) unread(ctx context.Context, admin *kadm.Client, partitions map[int32]struct{}) (map[int32]span, error) {
	if len(partitions) == 0 {
		return nil, nil
	}
	listEnds := admin.ListEndOffsets
	if l.group.readCommitted {
		listEnds = admin.ListCommittedOffsets // they stop at the first open transaction
	}
	commits, err := admin.FetchOffsets(ctx, l.group.group)
	if err != nil {
		return nil, err
	}
	// These fail as a whole if any broker does, and only this member's partitions matter.
	starts, startsErr := admin.ListStartOffsets(ctx, l.topic)
	ends, endsErr := listEnds(ctx, l.topic)
	polled := l.group.cluster.host.UncommittedOffsets()[l.topic]

	unread := make(map[int32]span, len(partitions))
	for partition := range partitions {
		commit, committed := commits.Lookup(l.topic, partition)
		start, hasStart := starts.Lookup(l.topic, partition)
		end, hasEnd := ends.Lookup(l.topic, partition)
		if !hasStart || !hasEnd {
			return nil, cmp.Or(startsErr, endsErr, fmt.Errorf("partition %d is not listed", partition))
		}
		if err := cmp.Or(commit.Err, start.Err, end.Err); err != nil {
			return nil, fmt.Errorf("partition %d: %w", partition, err)
		}
		position := end.Offset
		if at, ok := polled[partition]; committed && commit.At >= 0 {
			position = commit.At
		} else if ok {
			position = at.Offset
		} else if l.group.fromStart {
			position = start.Offset
		}
		unread[partition] = span{from: max(position, start.Offset), to: end.Offset}
	}
	return unread, nil
}
