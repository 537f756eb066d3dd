// Package topic is the component that judges the node's part in a topic's consumer group.
package topic

import (
	"time"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/errlog"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/stall"
	"github.com/nodehealth/nodehealth/messages"
)

const joinOperation = "join"

// Kind describes this kind of component to the runtime.
var Kind = &component.Kind{
	Noun: "topic", Section: rules.SectionTopics, Reports: messages.KindTopic, Lasting: true,
	Accepts: component.WaitsOn, Thresholds: rules.HandoverThresholds | rules.TopicThresholds,
}

// Topic follows the node's part in one consumer group.
type Topic struct {
	stall.Base

	// Under the cell's mutex.
	rule    rules.Topic
	restart stall.Restart
}

// New returns a topic that is JOINING.
func New(base stall.Base, settings component.Settings) *Topic {
	t := &Topic{Base: base, restart: base.Board.NewRestart(base.Cell, settings.Options)}
	t.Tune(0, settings.Options)
	return t
}

// SetState takes where the node stands in the consumer group.
func (t *Topic) SetState(state messages.TopicState) {
	t.Cell.Update(func(now rules.Stamp) { t.rule.SetState(now.At, state) })
	if state == messages.TopicReading {
		t.Cell.Errors().Clear(joinOperation)
		t.restart.Note(joinOperation, nil)
	}
}

// JoinFailed counts a failed attempt to join.
func (t *Topic) JoinFailed(err error) {
	during := errlog.Circumstances{Operation: joinOperation, Retried: true}
	t.Cell.Locked(func(rules.Stamp) {
		t.rule.JoinFailed()
		during.State, during.InitialConnection = string(t.rule.State()), !t.rule.EverRead()
	})
	t.Cell.Errors().Add(err, during)
	if err != nil {
		t.restart.Note(joinOperation, err)
	}
}

// Tune implements [component.Component].
func (t *Topic) Tune(now time.Duration, o rules.Options) {
	t.rule.HandoverGrace, t.rule.Required = o.HandoverGrace, o.TopicsRequired
	t.restart.Tune(now, o)
}

// Judge implements [component.Component].
func (t *Topic) Judge(now time.Duration) (messages.Verdict, time.Duration) {
	return t.rule.Verdict(now, t.onStandby()), t.rule.Deadline(now)
}

// Details implements [component.Component].
func (t *Topic) Details(time.Duration) messages.Details {
	details := t.rule.Details(t.onStandby())
	details.LastError = t.Cell.Errors().Last()
	return details
}

func (t *Topic) onStandby() bool { return t.Node.Life().Has(rules.Standby) }
