package actors

import (
	"time"

	"github.com/nodehealth/nodehealth/internal/errlog"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

const joinOperation = "join"

var topicSpecies = &species{
	noun: "topic", parent: messages.PathTopics, kind: messages.KindTopic,
	accepts: []string{"WaitsOn"}, overrides: []string{"handoverGrace", "topicsRequired"},
}

// Topic is the node's part in a topic's consumer group.
type Topic struct {
	cell cell
	rule rules.Topic
}

// AddTopic adds a topic that the node reads, in the state JOINING. The options are [WaitsOn], [Override]
// and [OnRemove].
func (h *NodeHealth) AddTopic(name string, options ...ComponentOption) (*Topic, error) {
	w, err := h.wire(topicSpecies, name, options)
	if err != nil {
		return nil, err
	}
	t := &Topic{rule: rules.Topic{HandoverGrace: w.options.HandoverGrace, Required: w.options.TopicsRequired}}
	t.cell.init(h, topicSpecies, name, w, t)
	if err := h.enrol(&t.cell); err != nil {
		return nil, err
	}
	return t, nil
}

// SetState reports where the node stands in the consumer group. A state that is not known counts as JOINING.
func (t *Topic) SetState(state messages.TopicState) {
	t.cell.update(func(now rules.Stamp) { t.rule.SetState(now.At, state) })
	if state == messages.TopicReading {
		t.cell.errors.Clear(joinOperation)
		t.cell.noteOutcome(joinOperation, nil)
	}
}

// JoinFailed counts a failed attempt to join, and keeps its error. It does not change the state.
func (t *Topic) JoinFailed(err error) {
	during := errlog.Context{Operation: joinOperation}
	t.cell.locked(func(rules.Stamp) {
		t.rule.JoinFailed()
		during.State, during.InitialConnection = string(t.rule.State()), !t.rule.EverRead()
	})
	t.cell.errors.Add(err, during)
	if err != nil {
		t.cell.noteOutcome(joinOperation, err)
	}
}

// Remove takes the topic out of the node.
func (t *Topic) Remove() { t.cell.remove(nil) }

func (*Topic) moved() bool         { return false }
func (*Topic) advance(rules.Stamp) {}

func (t *Topic) judge(now time.Duration) (messages.Verdict, time.Duration) {
	return t.rule.Verdict(now, t.cell.health.Standby()), t.rule.Deadline(now)
}

func (t *Topic) details(time.Duration) messages.Details {
	details := t.rule.Details(t.cell.health.Standby())
	details.LastError = t.cell.errors.Last()
	return details
}
