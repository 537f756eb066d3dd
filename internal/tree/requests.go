package tree

import (
	"context"
	"time"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/wakeup"
	"github.com/nodehealth/nodehealth/messages"
)

// Poll is the making of one report. The aggregator writes the fields until Done is closed, and then they never change.
type Poll struct {
	Report     *messages.Report
	Components int                  // how many the report has
	Answered   map[string]time.Time // when each section last answered; nil unless spans are recorded

	done      chan struct{}
	awaited   int // how many cells have still to answer
	stopTimer func()

	// Tree.Recent goes by these fields to decide whether the report can be reused.
	life       rules.Life
	generation uint64
	began      time.Duration // monotonic
}

// Done is closed when the poll has its report.
func (p *Poll) Done() <-chan struct{} { return p.done }

// noPoll is the answer to a request that gave up.
var noPoll = &Poll{}

// NextPoll returns a poll that begins after this call. It does not wait for the poll.
//
// Callers share a poll, but never one that has begun. That poll may have missed what the caller did just before.
func (t *Tree) NextPoll() *Poll {
	for {
		if next := t.nextPoll.Load(); next != nil {
			return next
		}
		next := &Poll{done: make(chan struct{})}
		if t.nextPoll.CompareAndSwap(nil, next) {
			t.address.Send(wakeup.Func(t.beginPoll))
			return next
		}
	}
}

// Fresh waits for the next poll. If ctx ends first, Fresh returns a poll with no report.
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

// Recent returns the latest poll if that is less than a tick old and no status has changed since. Otherwise Recent
// does what [Tree.Fresh] does.
func (t *Tree) Recent(ctx context.Context) (p *Poll, reused bool, err error) {
	p, life := t.lastPoll.Load(), t.config.Runtime.Life()
	if p != nil && p.life == life && p.generation == t.generation.Load() && p.Report.Ready == t.config.Ready() && p.Report.Live == t.config.Live() &&
		t.config.System.Scheduler.Monotonic()-p.began < t.config.Runtime.Timeline().Tick {
		return p, true, nil
	}
	p, err = t.Fresh(ctx)
	return p, false, err
}
