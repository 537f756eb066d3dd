package rules

import (
	"container/list"
	"fmt"
	"slices"
	"time"
)

const (
	// MaxTasks bounds the named tasks of a supervisor.
	MaxTasks = 1 << 16
	// maxOverdueShown bounds the overdue tasks that the details list.
	maxOverdueShown = 32
)

// Task is a named task of a supervisor. It must show signs of life of its own.
type Task struct {
	Goroutine uint64 // the goroutine that last reported progress, or else began the task; zero if unknown
	Reported  bool

	name    string
	overdue string // the message for when the task is overdue, made once so that a verdict allocates nothing
	heard   time.Duration
	place   *list.Element // nil once the task has ended
}

// Name returns the task's name.
func (t *Task) Name() string { return t.name }

// namedTasks keeps the most silent task first, so that a verdict costs the same however many tasks there are.
type namedTasks struct {
	bySilence list.List
	byName    map[string]*Task
}

// TaskBegan starts a named task, in place of any task with that name. It returns nil if there are already [MaxTasks]
// tasks.
func (s *Supervisor) TaskBegan(now time.Duration, name string) *Task {
	n := &s.named
	s.TaskGone(n.byName[name])
	if len(n.byName) >= MaxTasks {
		return nil
	}
	if n.byName == nil {
		n.byName = map[string]*Task{}
	}
	t := &Task{name: name, heard: now, overdue: fmt.Sprintf("The task %q has stopped reporting progress.", name)}
	n.byName[name], t.place = t, n.bySilence.PushBack(t)
	return t
}

// TaskProgressed counts as a task's success. Unlike [Supervisor.Progress], it says nothing of the loop.
func (s *Supervisor) TaskProgressed(now time.Duration, t *Task) {
	if t.place != nil {
		t.heard = now
		s.named.bySilence.MoveToBack(t.place)
		s.TaskSucceeded()
	}
}

// TaskGone forgets a task, and reports whether the task was still known. The task may be nil.
func (s *Supervisor) TaskGone(t *Task) bool {
	if t == nil || t.place == nil {
		return false
	}
	s.named.bySilence.Remove(t.place)
	delete(s.named.byName, t.name)
	t.place = nil
	return true
}

func (n *namedTasks) stillest() *Task {
	if first := n.bySilence.Front(); first != nil {
		return first.Value.(*Task)
	}
	return nil
}

func (n *namedTasks) anyOverdue(now, timeout time.Duration) bool {
	t := n.stillest()
	return t != nil && now-t.heard >= timeout
}

func (n *namedTasks) overdue(now, timeout time.Duration) (names []string) {
	for e := n.bySilence.Front(); e != nil && len(names) < maxOverdueShown && now-e.Value.(*Task).heard >= timeout; e = e.Next() {
		names = append(names, e.Value.(*Task).name)
	}
	slices.Sort(names)
	return names
}
