package seam

import "sync"

// relay is a Proto.Actor dispatcher whose goroutines go on to the next task. The default dispatcher starts a goroutine
// for each task, and so spends a third of a large sample on growing new stacks.
//
// While any task waits, there is always a goroutine on its way that has not taken a task yet. So a task that never
// returns delays no other task. With no task there is no goroutine.
type relay struct {
	mu       sync.Mutex
	tasks    []func()
	next     int  // the index of the first task that waits
	relieved bool // a goroutine is on its way
}

// Schedule implements actor.Dispatcher.
func (r *relay) Schedule(task func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tasks = append(r.tasks, task)
	r.relieve()
}

// Throughput implements actor.Dispatcher, with Proto.Actor's default.
func (*relay) Throughput() int { return 300 }

func (r *relay) relieve() {
	if !r.relieved {
		r.relieved = true
		go r.work()
	}
}

func (r *relay) work() {
	for task := r.take(true); task != nil; task = r.take(false) {
		task()
	}
}

func (r *relay) take(arriving bool) (task func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if arriving {
		r.relieved = false
	}
	if r.next == len(r.tasks) {
		return nil
	}
	task = r.tasks[r.next]
	r.next++
	if r.next >= len(r.tasks)-r.next {
		waiting := copy(r.tasks, r.tasks[r.next:])
		clear(r.tasks[waiting:])
		r.tasks, r.next = r.tasks[:waiting], 0
	}
	if r.next < len(r.tasks) {
		r.relieve()
	}
	return task
}
