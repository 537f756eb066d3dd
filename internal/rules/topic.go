package rules

import (
	"cmp"
	"time"

	"github.com/nodehealth/nodehealth/messages"
)

// Topic judges the node's part in a topic's consumer group.
type Topic struct {
	HandoverGrace time.Duration
	Required      bool

	state        messages.TopicState
	rebalancing  moment
	everRead     bool
	joinFailures int64
}

// SetState takes the host's report. Saying REBALANCING again does not renew the grace.
func (t *Topic) SetState(now time.Duration, state messages.TopicState) {
	t.state = state
	t.rebalancing.keepWhile(state == messages.TopicRebalancing, now)
	if state == messages.TopicReading {
		t.everRead, t.joinFailures = true, 0
	}
}

// JoinFailed counts a failed attempt to join.
func (t *Topic) JoinFailed() { t.joinFailures++ }

// State returns the latest state that the host reported.
func (t *Topic) State() messages.TopicState { return cmp.Or(t.state, messages.TopicJoining) }

// EverRead reports whether the topic has ever been READING.
func (t *Topic) EverRead() bool { return t.everRead }

// Verdict judges the topic, given the node's standby flag.
func (t *Topic) Verdict(now time.Duration, standby bool) (verdict messages.Verdict) {
	switch {
	case t.state == messages.TopicReading, standby:
		return up
	case t.rebalancing.within(now, t.HandoverGrace):
		// A rebalance reaches every node at once, and must not take them all out.
		return degraded(messages.ReasonRebalancing, "The topic's consumer group is rebalancing.")
	case t.rebalancing.set:
		verdict = down(messages.ReasonJoining, "The topic's consumer group is taking too long to rebalance.")
	case t.state == messages.TopicStopped:
		verdict = down(messages.ReasonStopped, "The node has stopped reading the topic.")
	default:
		verdict = down(messages.ReasonJoining, "The node has not joined the topic's consumer group.")
	}
	if !t.Required {
		verdict.Status = messages.Degraded
	}
	return verdict
}

// Deadline returns when a rebalance's grace period ends.
func (t *Topic) Deadline(now time.Duration) time.Duration {
	return t.rebalancing.due(now, t.HandoverGrace)
}

// Details describes the topic. The caller adds the last error.
func (t *Topic) Details(standby bool) *messages.TopicDetails {
	return &messages.TopicDetails{
		State: t.State(), Standby: standby && t.state != messages.TopicReading, JoinFailures: t.joinFailures,
	}
}
