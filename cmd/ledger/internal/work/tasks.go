package work

import (
	"context"
	"maps"
	"sync"
)

// Tasks keeps at most one goroutine per partition. The zero value is ready to use.
type Tasks struct {
	mu      sync.Mutex
	running map[int]task
}

type task struct {
	cancel context.CancelFunc
	done   chan struct{}
}

// Start runs fn as the task of a partition, unless the partition has a task. The context ends when the task is stopped.
func (t *Tasks) Start(partition int, fn func(context.Context)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, taken := t.running[partition]; taken {
		return
	}
	if t.running == nil {
		t.running = map[int]task{}
	}
	ctx, cancel := context.WithCancel(context.Background())
	started := task{cancel: cancel, done: make(chan struct{})}
	t.running[partition] = started
	go func() {
		defer close(started.done)
		defer cancel()
		fn(ctx)
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.running, partition)
	}()
}

// Keep stops the tasks of all partitions but the given ones, and waits for those tasks to end. It returns the given
// partitions that have no task.
func (t *Tasks) Keep(partitions []int) (missing []int) {
	t.mu.Lock()
	running := maps.Clone(t.running)
	t.mu.Unlock()

	for _, partition := range partitions {
		if _, ok := running[partition]; !ok {
			missing = append(missing, partition)
		}
		delete(running, partition)
	}
	for _, unwanted := range running {
		unwanted.cancel()
	}
	for _, unwanted := range running {
		<-unwanted.done
	}
	return missing
}

// Stop stops every task and waits for it.
func (t *Tasks) Stop() { t.Keep(nil) }
