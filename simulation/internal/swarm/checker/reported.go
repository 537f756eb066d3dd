package checker

import (
	"time"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// topic is the truth of a topic.
type topic struct {
	*Checker
	state            messages.TopicState
	rebalancingSince time.Duration
}

func (t *topic) add() {
	if t.enter(messages.TopicJoining); !t.node.standby {
		t.activate()
	}
}

func (t *topic) activate()             { t.enter(messages.TopicReading) }
func (t *topic) do(step scenario.Step) { t.enter(step.TopicState) }

func (t *topic) enter(state messages.TopicState) {
	t.state = state
	t.keepWhile(&t.rebalancingSince, state == messages.TopicRebalancing)
}

func (t *topic) judge(r *ruling) {
	unread := messages.Degraded
	if t.options.TopicsRequired {
		unread = messages.Down
	}
	r.when(t.state == messages.TopicReading || t.node.standby, messages.Up, "")
	r.when(t.state == messages.TopicRebalancing && !t.aged(t.rebalancingSince, t.options.HandoverGrace), messages.Degraded, messages.ReasonRebalancing)
	r.when(t.state == messages.TopicStopped, unread, messages.ReasonStopped)
	r.when(true, unread, messages.ReasonJoining)
}

// condition is the truth of a condition. The swarm makes none both checked and critical.
type condition struct {
	*work
	checked bool
	set     verdict
	failing bool

	stale     []verdict // that a checked one may still show
	changedAt time.Duration
}

func (c *Checker) newCondition(spec scenario.Gate, waits storeSet) *condition {
	return &condition{work: c.newSource(messages.StallCondition, spec.Work, waits).newWork(""), checked: spec.Checked}
}

var neverSet = verdict{messages.Down, messages.ReasonUnknown}

func (c *condition) add() {
	if c.set, c.failing, c.stale = neverSet, false, nil; c.checked {
		c.set, c.stale, c.changedAt = verdict{status: messages.Up}, []verdict{neverSet}, c.now
	}
}

func (c *condition) remove() { c.setBlocked(false) }

func (c *condition) do(step scenario.Step) {
	if c.checked {
		c.stale, c.changedAt = append(c.stale, c.truth()), c.now
	}
	if step.Do != scenario.ConditionSet {
		c.failing = step.Do == scenario.ConditionFail
		return
	}
	if c.set = (verdict{step.Status, messages.ReasonUnmet}); step.Status == messages.Up {
		c.set.reason = ""
	}
	c.setBlocked(step.Status == messages.Down)
}

func (c *condition) truth() verdict {
	if c.failing {
		return verdict{messages.Down, messages.ReasonCheckFailed}
	}
	return c.set
}

func (c *condition) judge(r *ruling) {
	if c.noteIf(&c.changedAt, !c.started || c.failing && c.nearPause()); c.aged(c.changedAt, c.options.SampleInterval+c.noticing()) {
		c.stale = c.stale[:0]
	}
	for _, v := range c.stale {
		r.perhaps(true, false, v.status, v.reason)
	}
	r.when(true, c.truth().status, c.truth().reason)
}

// process is the truth of the process, of which a simulation shows only the pauses.
type process struct {
	*Checker
	noticedAt time.Duration // the latest pause, at the latest
}

func (p *process) add()           { p.noticedAt = longAgo }
func (*process) do(scenario.Step) {}

func (p *process) judge(r *ruling) {
	wedge := p.liveness.runtime
	p.noteIf(&p.noticedAt, p.started && p.tickIsLate() || wedge.blocked && p.pauseEnd >= wedge.stillSince)
	window := p.options.FailureWindow
	r.perhaps(!p.aged(max(p.noticedAt, p.pauseEnd), window+p.noticing()), !p.aged(p.pauseEnd, window), messages.Degraded, messages.ReasonPaused)
	r.otherwiseUp()
}
