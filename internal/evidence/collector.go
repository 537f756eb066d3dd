package evidence

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/nodehealth/nodehealth/internal/background"
	"github.com/nodehealth/nodehealth/messages"
)

const (
	// The captures allowed: a few at once, since one jam often shows as several stalls, and then one every so often.
	captureBurst = 6
	captureEvery = 2 * time.Second
	// maxPending bounds the work of one capture, when a thousand lease groups stall together.
	maxPending = 32
	// secondLook is the time between the two snapshots of a capture.
	secondLook = 25 * time.Millisecond
	// patience is how long Stop waits for a capture.
	patience = 2 * time.Second
)

// Request asks for the evidence of a stall.
type Request struct {
	At      time.Time
	Trigger messages.Reason
	Stall   messages.StallKind
	Source  string
	// Subject starts the sentence: "accounts/42 has been in Deposit for 3m".
	Subject string
	// Suspects are tried in order, until one picks a goroutine.
	Suspects []Suspects
}

// Collector captures evidence on a goroutine of its own, and keeps the latest for each trigger and kind of stall.
type Collector struct {
	withStacks bool
	captured   func(messages.Evidence)
	loop       *background.Loop
	limiter    *rate.Limiter

	mu      sync.Mutex
	pending []Request
	kept    []messages.Evidence // replaced, never changed, so that reports can share it
}

// NewCollector returns a stopped collector. captured is told of each piece of evidence, and must not block.
// Without stacks, the evidence of a stall is only its subject.
func NewCollector(withStacks bool, captured func(messages.Evidence)) *Collector {
	c := &Collector{withStacks: withStacks, captured: captured, limiter: rate.NewLimiter(rate.Every(captureEvery), captureBurst)}
	c.loop = background.NewLoop(captureEvery, c.capture)
	return c
}

// Start starts capturing.
func (c *Collector) Start() { c.loop.Start() }

// Stop captures what is still asked for, and reports whether that ended in time.
func (c *Collector) Stop() bool { return c.loop.Stop(patience) }

// Ask never blocks. Requests that wait for the rate limit share one capture.
func (c *Collector) Ask(request Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pending = slices.DeleteFunc(c.pending, func(r Request) bool {
		return r.Stall == request.Stall && r.Source == request.Source && r.Trigger == request.Trigger
	})
	if len(c.pending) == maxPending {
		c.pending = slices.Delete(c.pending, 0, 1)
	}
	c.pending = append(c.pending, request)
	c.loop.Wake()
}

// Withdraw drops the requests for a stall whose work has moved on: a capture would now blame the wrong line.
func (c *Collector) Withdraw(stall messages.StallKind, source string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pending = slices.DeleteFunc(c.pending, func(r Request) bool { return r.Stall == stall && r.Source == source })
}

// Fatal keeps the evidence of a fatal error, from the stack on which it was raised.
func (c *Collector) Fatal(at time.Time, subject string, trace Trace) {
	frames := belowUnwinding(trace.frames())
	findings := []finding{{group: group{count: 1, frames: frames, work: len(frames)}, certainty: certain}}
	c.keep(messages.Evidence{At: at, Trigger: messages.ReasonFatal, Summary: sentence(subject, findings), Stacks: stacks(findings)})
}

func isUnwinding(f messages.Frame) bool {
	return f.Function == "runtime.gopanic" || f.Function == "runtime.Goexit"
}

// Evidence returns what is kept, oldest first. It must not be changed.
func (c *Collector) Evidence() []messages.Evidence {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.kept
}

func (c *Collector) capture(last bool) {
	requests := c.takeRequests(last)
	if len(requests) == 0 {
		return
	}
	var before, now *snapshot
	var err error
	if c.withStacks {
		before, _ = takeSnapshot(time.Second) // it only ranks the suspects, and the second meets the same error
		time.Sleep(secondLook)
		now, err = takeSnapshot(0)
	}
	before, now = cmp.Or(before, &snapshot{}), cmp.Or(now, &snapshot{})
	for _, r := range requests {
		findings := find(r.Suspects, before, now)
		summary := sentence(r.Subject, findings)
		if err != nil {
			summary = fmt.Sprintf("%s (no stacks: %v)", summary, err)
		}
		c.keep(messages.Evidence{At: r.At, Trigger: r.Trigger, Stall: r.Stall, Source: r.Source, Summary: summary, Stacks: stacks(findings)})
	}
}

func (c *Collector) takeRequests(last bool) []Request {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.pending) == 0 || !last && !c.limiter.Allow() {
		return nil
	}
	requests := c.pending
	c.pending = nil
	return requests
}

func (c *Collector) keep(e messages.Evidence) {
	if !c.withStacks {
		e.Stacks = []messages.Stack{}
	}
	c.mu.Lock()
	c.kept = Supersede(c.kept, e)
	c.mu.Unlock()
	c.captured(e)
}

// Supersede returns a new list that ends with e, and has no other evidence of its trigger and kind of stall.
// So a suspicion that comes and goes pushes nothing graver out.
func Supersede(list []messages.Evidence, e messages.Evidence) []messages.Evidence {
	list = slices.DeleteFunc(slices.Clone(list), func(old messages.Evidence) bool {
		return old.Trigger == e.Trigger && old.Stall == e.Stall
	})
	return append(list, e)
}
