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

// Kind is that of the component.
var Kind = &component.Kind{
	Noun: "topic", Section: rules.SectionTopics, Reports: messages.KindTopic, Lasting: true,
	Accepts: component.WaitsOn, Thresholds: rules.HandoverThresholds | rules.TopicThresholds,
}

// Topic is the component.
type Topic struct {
	cell  component.Cell
	board *stall.Board
	waits component.Waits

	// Under the cell's mutex.
	rule    rules.Topic
	restart stall.Restart
}

// New returns a topic that is JOINING.
func New(cell component.Cell, board *stall.Board, settings component.Settings) *Topic {
	t := &Topic{cell: cell, board: board, waits: settings.Waits, restart: board.NewRestart(cell, settings.Options)}
	t.Tune(0, settings.Options)
	return t
}

// SetState takes where the node stands in the consumer group.
func (t *Topic) SetState(state messages.TopicState) {
	t.cell.Update(func(now rules.Stamp) { t.rule.SetState(now.At, state) })
	if state == messages.TopicReading {
		t.cell.Errors().Clear(joinOperation)
		t.restart.Note(joinOperation, nil)
	}
}

// JoinFailed counts a failed attempt to join.
func (t *Topic) JoinFailed(err error) {
	during := errlog.Context{Operation: joinOperation}
	t.cell.Locked(func(rules.Stamp) {
		t.rule.JoinFailed()
		during.State, during.InitialConnection = string(t.rule.State()), !t.rule.EverRead()
	})
	t.cell.Errors().Add(err, during)
	if err != nil {
		t.restart.Note(joinOperation, err)
	}
}

// Tune implements [component.Component].
func (t *Topic) Tune(now time.Duration, o rules.Options) {
	t.rule.HandoverGrace, t.rule.Required = o.HandoverGrace, o.TopicsRequired
	t.restart.Tune(now, o)
}

// Moved implements [component.Component].
func (*Topic) Moved() bool { return false }

// Advance implements [component.Component].
func (*Topic) Advance(rules.Stamp) {}

// Judge implements [component.Component].
func (t *Topic) Judge(now time.Duration) (messages.Verdict, time.Duration) {
	return t.rule.Verdict(now, t.onStandby()), t.rule.Deadline(now)
}

// Details implements [component.Component].
func (t *Topic) Details(time.Duration) messages.Details {
	details := t.rule.Details(t.onStandby())
	details.LastError = t.cell.Errors().Last()
	return details
}

// IsSymptom implements [component.Component].
func (t *Topic) IsSymptom(now time.Duration, _ messages.Verdict) bool {
	return t.board.NamedAway(now, t.waits)
}

func (t *Topic) onStandby() bool { return t.cell.Node().Life().Has(rules.Standby) }
