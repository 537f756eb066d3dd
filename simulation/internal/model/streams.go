package model

import (
	"strings"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/sim/fake"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

func (h *Host) addTopic(name string) (remove func(), err error) {
	topic, err := h.Health.AddTopic(name)
	if err != nil {
		return nil, err
	}
	if !h.Health.Standby() {
		topic.SetState(messages.TopicReading)
	}
	h.topics[name] = topic
	return topic.Remove, nil
}

func doToTopic(topic *actors.Topic, step scenario.Step) error {
	topic.SetState(step.TopicState)
	return nil
}

type subscription struct {
	log    *fake.Log
	handle *actors.Subscription
}

func (h *Host) addSubscription(groupAndName string) (remove func(), err error) {
	s := h.subscriptions[groupAndName]
	if s == nil {
		s = &subscription{log: h.World.NewLog(scenario.SubscriptionPartitions)}
		h.subscriptions[groupAndName] = s
	}
	group, name, _ := strings.Cut(groupAndName, "/")
	s.handle, err = h.Health.AddSubscription(group, name, s.log.Read, h.criticalIfListed(messages.PathSubscriptions+"/"+groupAndName))
	if err != nil {
		return nil, err
	}
	return s.handle.Remove, nil
}

func (s *subscription) do(step scenario.Step) error {
	partition := 0
	if step.Partition != nil {
		partition = *step.Partition
	}
	switch step.Do {
	case scenario.SubscriptionRates:
		s.log.SetRates(partition, step.Produce, step.Consume)
	case scenario.SubscriptionParked:
		s.log.Parked = int64(step.Count)
	case scenario.SubscriptionPause:
		s.handle.Pause(partition, "paused by the scenario")
	case scenario.SubscriptionResume:
		s.handle.Resume(partition)
	case scenario.SubscriptionFail, scenario.SubscriptionHeal:
		s.log.Failing = step.Do == scenario.SubscriptionFail
	case scenario.SubscriptionRevoke, scenario.SubscriptionAssign:
		s.log.SetRevoked(partition, step.Do == scenario.SubscriptionRevoke)
	default:
		return unknownAction(step)
	}
	return nil
}
