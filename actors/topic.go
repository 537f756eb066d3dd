package actors

import (
	"github.com/nodehealth/nodehealth/internal/kinds/topic"
	"github.com/nodehealth/nodehealth/messages"
)

// Topic is the node's part in a topic's consumer group.
type Topic struct{ handle[*topic.Topic] }

// AddTopic adds a topic that the node reads, in the state JOINING. By default the node is unready until the topic is
// READING. The options are [WaitsOn], [Override] and [OnRemove].
func (h *NodeHealth) AddTopic(name string, options ...ComponentOption) (*Topic, error) {
	return add[Topic](h.wire(topic.Kind, name, options), topic.New)
}

// SetState reports where the node stands in the consumer group. A state that is not known counts as JOINING.
func (t *Topic) SetState(state messages.TopicState) { t.inner.SetState(state) }

// JoinFailed counts a failed attempt to join, and keeps its error. It does not change the state.
func (t *Topic) JoinFailed(err error) { t.inner.JoinFailed(err) }

// Remove takes the topic out of the node.
func (t *Topic) Remove() { t.remove() }
