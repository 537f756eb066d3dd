package tree

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/wakeup"
	"github.com/nodehealth/nodehealth/messages"
)

// Poll is one question to the cells. The aggregator owns its fields until it is done, and then they never change.
type Poll struct {
	Report     *messages.Report
	Components int
	Answered   map[string]time.Time // by section, if spans are wanted

	done chan struct{}
	// What must be unchanged for the report to be reused.
	life       rules.Life
	generation uint64
	began      time.Duration // monotonic
}

// Done is closed when the poll has its report.
func (p *Poll) Done() <-chan struct{} { return p.done }

// noPoll is the answer to a request that gave up.
var noPoll = &Poll{}

// requests gathers the callers of the next poll. A caller never joins a poll that has begun, which
// may have missed what the caller did just before.
type requests struct {
	latest atomic.Pointer[Poll]

	mu   sync.Mutex // guards next
	next *Poll
}

func (q *requests) takeNext() *Poll {
	q.mu.Lock()
	defer q.mu.Unlock()
	next := q.next
	q.next = nil
	return next
}

// NextPoll has a poll begin after this call, and does not wait for it.
func (t *Tree) NextPoll() *Poll {
	q := &t.requests
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.next == nil {
		q.next = &Poll{done: make(chan struct{})}
		t.address.Send(wakeup.Func(t.beginPoll))
	}
	return q.next
}

// Fresh waits for the next poll. If ctx ends first, it returns one with no report.
func (t *Tree) Fresh(ctx context.Context) (*Poll, error) {
	if err := ctx.Err(); err != nil {
		return noPoll, err
	}
	p := t.NextPoll()
	if err := t.config.System.Scheduler.Await(ctx, p.done); err != nil {
		return noPoll, err
	}
	return p, nil
}

// Recent is [Tree.Fresh], unless the latest poll is less than a tick old and no status has changed since.
func (t *Tree) Recent(ctx context.Context) (p *Poll, reused bool, err error) {
	p, life := t.requests.latest.Load(), t.config.Runtime.Life()
	if p != nil && p.life == life && p.generation == t.generation.Load() && p.Report.Ready == t.config.Ready() && p.Report.Live == t.config.Live() &&
		t.config.System.Scheduler.Monotonic()-p.began < t.config.Runtime.Timeline().Tick {
		return p, true, nil
	}
	p, err = t.Fresh(ctx)
	return p, false, err
}
