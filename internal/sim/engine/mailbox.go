package engine

import (
	"fmt"
	"runtime/debug"
	"slices"

	"github.com/asynkron/protoactor-go/actor"
)

// mailbox delivers one message a turn, so that the seed interleaves actors message by message.
// The engine's mutex guards it.
type mailbox struct {
	engine       *Engine
	path         string
	self         *actor.PID
	invoker      actor.MessageInvoker
	system, user queue
	scheduled    bool
	suspended    bool // by its supervisor
	held         bool // by Hold
}

// plantedPanic is delivered as a failure of the actor, and not as a message.
type plantedPanic struct{}

// ActorOptions implements [seam.Scheduler].
func (e *Engine) ActorOptions(path string) []actor.PropsOption {
	return []actor.PropsOption{actor.WithMailbox(func() actor.Mailbox { return &mailbox{engine: e, path: path} })}
}

// Hold blocks the runtime's actor with this path, or releases it. It reports whether there is such an actor.
func (e *Engine) Hold(path string, held bool) bool {
	return e.eachMailbox(path, func(m *mailbox) { m.held = held })
}

// Panic makes the runtime's actor with this path panic, after it has read its current mail. It reports whether there is
// such an actor.
func (e *Engine) Panic(path string) bool {
	return e.eachMailbox(path, func(m *mailbox) { m.user.push(plantedPanic{}) })
}

// Paths lists the runtime's actors, oldest first.
func (e *Engine) Paths() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	paths := make([]string, len(e.mailboxes))
	for i, m := range e.mailboxes {
		paths[i] = m.path
	}
	return paths
}

// Crash returns the first panic of one of the runtime's actors that Panic did not ask for, or nil. The actor's restart
// would otherwise hide the bug.
func (e *Engine) Crash() error { return e.crash }

func (e *Engine) eachMailbox(path string, change func(*mailbox)) (found bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, m := range e.mailboxes {
		if m.path == path {
			found = true
			change(m)
			m.schedule()
		}
	}
	return found
}

func (m *mailbox) RegisterHandlers(invoker actor.MessageInvoker, _ actor.Dispatcher) {
	m.engine.mu.Lock()
	defer m.engine.mu.Unlock()
	m.invoker, m.self = invoker, invoker.(actor.Context).Self()
	m.engine.mailboxes = append(m.engine.mailboxes, m)
}

func (*mailbox) Start() {}

func (m *mailbox) PostUserMessage(message any) { m.post(&m.user, message) }

func (m *mailbox) PostSystemMessage(message any) { m.post(&m.system, message) }

func (m *mailbox) UserMessageCount() int {
	m.engine.mu.Lock()
	defer m.engine.mu.Unlock()
	return m.user.len()
}

func (m *mailbox) post(to *queue, message any) {
	m.engine.mu.Lock()
	defer m.engine.mu.Unlock()
	to.push(message)
	m.schedule()
}

func (m *mailbox) deliverable() bool {
	return !m.held && (m.system.len() > 0 || m.user.len() > 0 && !m.suspended)
}

func (m *mailbox) schedule() {
	if !m.scheduled && m.deliverable() && !m.engine.closed {
		m.scheduled = true
		m.engine.ready = append(m.engine.ready, turn{mailbox: m})
	}
}

// take returns the next message for the actor, or nil when the turn went to the mailbox itself.
func (m *mailbox) take() (message any, system bool) {
	m.engine.mu.Lock()
	defer m.engine.mu.Unlock()
	defer m.schedule()
	m.scheduled = false
	if !m.deliverable() {
		return nil, false
	}
	if m.system.len() == 0 {
		return m.user.pop(), false
	}
	message = m.system.pop()
	switch message.(type) {
	case *actor.SuspendMailbox:
		m.suspended, message = true, nil
	case *actor.ResumeMailbox:
		m.suspended, message = false, nil
	case *actor.Stop:
		m.engine.mailboxes = slices.DeleteFunc(m.engine.mailboxes, func(other *mailbox) bool { return other == m })
	}
	return message, true
}

func (m *mailbox) deliver() {
	message, system := m.take()
	defer func() {
		if reason := recover(); reason != nil {
			if m.engine.crash == nil {
				m.engine.crash = fmt.Errorf("the runtime's actor %s panicked: %v\n%s", m.path, reason, debug.Stack())
			}
			m.invoker.EscalateFailure(reason, message)
		}
	}()
	_, planted := message.(plantedPanic)
	switch {
	case message == nil:
	case planted:
		m.invoker.EscalateFailure("a simulated panic", message)
	case system:
		m.invoker.InvokeSystemMessage(message)
	default:
		m.invoker.InvokeUserMessage(message)
	}
}

// queue is first in, first out, and reuses its memory whenever it runs empty.
type queue struct {
	items []any
	head  int
}

func (q *queue) len() int { return len(q.items) - q.head }

func (q *queue) push(item any) { q.items = append(q.items, item) }

func (q *queue) pop() any {
	item := q.items[q.head]
	q.items[q.head] = nil
	q.head++
	if q.head == len(q.items) {
		q.items, q.head = q.items[:0], 0
	}
	return item
}
