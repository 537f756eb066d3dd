package model

import (
	"cmp"
	"strings"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/sim/fake"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

type topic struct{ *actors.Topic }

func addTopic(c *component) (part, error) {
	handle, err := c.host.Health.AddTopic(c.Name)
	if err == nil && !c.host.Health.Standby() {
		handle.SetState(messages.TopicReading)
	}
	return topic{handle}, err
}

func (t topic) do(step scenario.Step) error {
	t.SetState(step.TopicState)
	return nil
}

type subscription struct {
	*actors.Subscription
	log *fake.Log // which outlasts the subscription's removal
}

func addSubscription(c *component) (_ part, err error) {
	s, replaced := c.part.(subscription)
	if !replaced {
		s.log = c.host.World.NewLog(scenario.SubscriptionPartitions)
	}
	group, name, _ := strings.Cut(c.Name, "/")
	s.Subscription, err = c.host.Health.AddSubscription(group, name, s.log.Read, c.options...)
	return s, err
}

func (s subscription) do(step scenario.Step) error {
	switch partition := *cmp.Or(step.Partition, new(0)); step.Do {
	case scenario.SubscriptionRates:
		s.log.SetRates(partition, step.Produce, step.Consume)
	case scenario.SubscriptionParked:
		s.log.Parked = int64(step.Count)
	case scenario.SubscriptionPause:
		s.Pause(partition, "paused by the scenario")
	case scenario.SubscriptionResume:
		s.Resume(partition)
	case scenario.SubscriptionFail, scenario.SubscriptionHeal:
		s.log.Failing = step.Do == scenario.SubscriptionFail
	case scenario.SubscriptionRevoke, scenario.SubscriptionAssign:
		s.log.SetRevoked(partition, step.Do == scenario.SubscriptionRevoke)
	}
	return nil
}
