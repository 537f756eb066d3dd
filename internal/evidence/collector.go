package evidence

import (
	"cmp"
	"fmt"
	"runtime/pprof"
	"slices"
	"sync"
	"sync/atomic"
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
	patience = 10 * time.Second
)

// Request asks for the evidence of some stuck work.
type Request struct {
	Stuck
	At      time.Time
	Trigger messages.Reason
	// Subject starts the sentence: "accounts/42 has been in Deposit for 3m".
	Subject string
	// Suspects are tried in order, until one picks a goroutine.
	Suspects []Suspects
}

func (r Request) evidence() messages.Evidence {
	return messages.Evidence{
		At: r.At, Trigger: r.Trigger, Stall: r.Stall, Component: r.Component, Source: r.Source, Summary: r.Subject, Stacks: []messages.Stack{},
	}
}

// Collector captures evidence on a goroutine of its own, and keeps the latest.
type Collector struct {
	withStacks bool
	captured   func(messages.Evidence)
	loop       *background.Loop
	limiter    *rate.Limiter

	mu      sync.Mutex
	pending []Request
	taken   []Request                           // by the capture under way, for as long as their work is stuck
	kept    atomic.Pointer[[]messages.Evidence] // replaced, never changed, so that reports can share it
}

// NewCollector returns a stopped collector. Without stacks, the evidence of a stall is only its subject. captured is
// told of each piece of evidence, and again when that has ended. It must neither block nor call the collector.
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
	c.pending = slices.DeleteFunc(c.pending, func(r Request) bool { return r.Stuck == request.Stuck && r.Trigger == request.Trigger })
	if len(c.pending) == maxPending { // what is about to end the process comes first
		oldest := max(slices.IndexFunc(c.pending, func(r Request) bool { return r.Trigger != messages.ReasonStalled }), 0)
		c.pending = slices.Delete(c.pending, oldest, oldest+1)
	}
	c.pending = append(c.pending, request)
	c.loop.Wake()
}

// End dates the evidence of the work that matches, which has moved on. It drops the requests for it, since a capture
// would now blame the wrong line.
func (c *Collector) End(at time.Time, matches func(Stuck) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pending = slices.DeleteFunc(c.pending, func(r Request) bool { return matches(r.Stuck) })
	c.taken = slices.DeleteFunc(c.taken, func(r Request) bool {
		if !matches(r.Stuck) {
			return false
		}
		c.keep(r.evidence())
		return true
	})
	for _, e := range c.Evidence() {
		if e.Trigger != messages.ReasonFatal && e.EndedAt.IsZero() && matches(stuckIn(e)) {
			e.EndedAt = at
			c.keep(e)
		}
	}
}

// Fatal keeps the evidence of a fatal error, from the stack on which it was raised.
func (c *Collector) Fatal(at time.Time, subject string, trace Trace) {
	frames := belowUnwinding(trace.frames())
	e, raised := Request{At: at, Trigger: messages.ReasonFatal, Subject: subject}.evidence(), lead{group: group{count: 1, frames: frames}, sure: true}
	raised.line, _ = MainModule().Line(frames)
	if (account{leads: []lead{raised}}).write(&e); !c.withStacks {
		e.Stacks = []messages.Stack{}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.keep(e)
}

// Evidence returns what is kept, oldest first. It must not be changed. It takes no lock, so that whoever is told
// of a capture may call it.
func (c *Collector) Evidence() []messages.Evidence {
	if kept := c.kept.Load(); kept != nil {
		return *kept
	}
	return nil
}

func (c *Collector) capture(last bool) {
	requests := c.takeRequests(last)
	if len(requests) == 0 {
		return
	}
	var sc *scene
	var err error
	if c.withStacks && slices.ContainsFunc(requests, func(r Request) bool { return len(r.Suspects) > 0 }) {
		sc, err = takeScene()
	}
	for _, r := range requests {
		e := r.evidence()
		if sc != nil {
			sc.account(r.Suspects).write(&e)
		} else if err != nil {
			e.Summary = fmt.Sprintf("%s (no stacks: %v)", e.Summary, err)
		}
		c.deliver(e)
	}
}

func takeScene() (*scene, error) {
	before, _ := takeSnapshot(time.Second) // it only ranks the suspects, and the second meets the same error
	time.Sleep(secondLook)
	now, err := takeSnapshotWith(pprof.Lookup("goroutineleak"), 0) // which only some builds have
	if err != nil {
		return nil, err
	}
	return newScene(cmp.Or(before, &snapshot{}), now), nil
}

func (c *Collector) takeRequests(last bool) []Request {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.pending) == 0 || !last && !c.limiter.Allow() {
		return nil
	}
	c.taken, c.pending = c.pending, nil
	return slices.Clone(c.taken)
}

func (c *Collector) deliver(e messages.Evidence) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := slices.IndexFunc(c.taken, func(r Request) bool { return r.Stuck == stuckIn(e) && r.Trigger == e.Trigger }); i >= 0 {
		c.taken = slices.Delete(c.taken, i, i+1)
		c.keep(e)
	}
}

// keep tells of evidence under the mutex, so that its end never overtakes it.
func (c *Collector) keep(e messages.Evidence) {
	c.kept.Store(new(Supersede(c.Evidence(), e)))
	c.captured(e)
}
