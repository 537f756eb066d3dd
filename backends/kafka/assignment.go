package kafka

import (
	"cmp"
	"context"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// assignment finds the partitions that the group has given this member.
type assignment struct {
	classic atomic.Bool // the group does not use the protocol of KIP-848
	latest  atomic.Pointer[share]
}

type share struct {
	member     string
	generation int32
	partitions kadm.TopicsSet
}

// of returns the partitions that the group has given to host. It asks the broker through client. The result covers
// topic, and may cover other topics.
func (a *assignment) of(ctx context.Context, client, host *kgo.Client, group string, topic kadm.TopicDetail) (kadm.TopicsSet, error) {
	member, generation := host.GroupMetadata()
	if !a.classic.Load() {
		return describeIncremental(ctx, client, group, member, topic)
	}
	// The assignment is fixed for a generation, and the description of a large group is costly.
	latest := cmp.Or(a.latest.Load(), &share{})
	if latest.member == member && latest.generation == generation {
		return latest.partitions, nil
	}
	groups, err := kadm.NewClient(client).DescribeGroups(ctx, group)
	err = cmp.Or(err, groups.Error())
	if err != nil {
		return nil, err
	}
	if groups[group].State != "Stable" { // no assignments are shown meanwhile
		return latest.partitions, nil
	}
	found := &share{member: member, generation: generation}
	for _, described := range groups[group].Members {
		if assigned, ok := described.Assigned.AsConsumer(); ok && described.MemberID == member {
			for _, each := range assigned.Topics {
				found.partitions.Add(each.Topic, each.Partitions...)
			}
		}
	}
	a.latest.Store(found)
	return found.partitions, nil
}

// describeIncremental asks about a group that uses the protocol of KIP-848. It does not use kadm, because kadm drops
// the topic's id, and a broker may give no name.
func describeIncremental(ctx context.Context, client *kgo.Client, group, member string, topic kadm.TopicDetail) (kadm.TopicsSet, error) {
	request := kmsg.NewPtrConsumerGroupDescribeRequest()
	request.Groups = []string{group}
	reply, err := request.RequestWith(ctx, client)
	if err != nil {
		return nil, err
	}
	var partitions kadm.TopicsSet
	for _, described := range reply.Groups {
		if err := kerr.ErrorForCode(described.ErrorCode); err != nil {
			return nil, err
		}
		for _, candidate := range described.Members {
			for _, assigned := range candidate.Assignment.TopicPartitions {
				if candidate.MemberID == member && assigned.TopicID == topic.ID {
					partitions.Add(topic.Topic, assigned.Partitions...)
				}
			}
		}
	}
	return partitions, nil
}
