package waitgraph

import "time"

// MutexQueue is the goroutines that wait on a mutex at one place.
type MutexQueue struct {
	Line       string // such as "account.go:88"
	Goroutines int
	Oldest     uint64        // the goroutine that has waited longest
	Since      time.Duration // the oldest goroutine has not been seen to wake since then
}

// MutexQueues lists, by place, the goroutines that wait on a mutex and run no watched work.
func (g *Graph) MutexQueues() map[Place]MutexQueue {
	queues := map[Place]MutexQueue{}
	for i := range g.nodes {
		n := &g.nodes[i]
		if !n.Stack.Locked || n.work != nil {
			continue
		}
		queue := queues[n.Stack.Place]
		if queue.Goroutines == 0 || n.waitingSince < queue.Since {
			queue.Line, queue.Oldest, queue.Since = FileAndLine(n.Stack.Line), n.ID, n.waitingSince
		}
		queue.Goroutines++
		queues[n.Stack.Place] = queue
	}
	return queues
}
