package evidence

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/nodehealth/nodehealth/internal/background"
	"github.com/nodehealth/nodehealth/internal/waitgraph"
	"github.com/nodehealth/nodehealth/messages"
)

const (
	// The captures allowed: a few at once, since one jam often shows as several stalls, and then one every so often.
	captureBurst = 6
	captureEvery = 2 * time.Second
	// maxPending bounds the work of one capture, when a thousand lease groups stall together.
	maxPending = 32
	// glance is the length of a capture's film.
	glance = 25 * time.Millisecond
	// patience is how long Stop waits for a capture.
	patience = 10 * time.Second
)

var errStopped = errors.New("the health runtime was closed before the stacks were read")

// Request asks for the evidence of some stuck work.
type Request struct {
	Stuck
	At      time.Time
	Trigger messages.Reason
	// Subject starts the sentence: "accounts/42 has been in Deposit for 3m".
	Subject string
	// Suspects says which goroutines to show. It is nil if the trouble has none.
	Suspects *Suspects
}

func (r Request) evidence() messages.Evidence {
	return messages.Evidence{
		At: r.At, Trigger: r.Trigger, Stall: r.Stall, Component: r.Component, Source: r.Source, Summary: r.Subject, Stacks: []messages.Stack{},
	}
}

// Collector captures evidence on a goroutine of its own, and keeps the latest.
type Collector struct {
	camera   *Camera // nil if no stack is to be read
	graphOf  func(waitgraph.Film) *waitgraph.Graph
	captured func(messages.Evidence)
	loop     *background.Loop
	limiter  *rate.Limiter

	mu      sync.Mutex
	filming context.Context // of the films that are taken until the next Stop
	abandon context.CancelFunc
	pending []Request
	taken   []Request                           // by the capture under way, for as long as their work is stuck
	kept    atomic.Pointer[[]messages.Evidence] // replaced, never changed, so that reports can share it
}

// NewCollector returns a stopped collector. With a nil camera, the evidence of a stall is only its subject.
// graphOf adds the runtime's work to a film. captured is called with each piece of evidence, and again when the
// trouble has ended. captured must neither block nor call the collector.
func NewCollector(camera *Camera, graphOf func(waitgraph.Film) *waitgraph.Graph, captured func(messages.Evidence)) *Collector {
	c := &Collector{camera: camera, graphOf: graphOf, captured: captured, limiter: rate.NewLimiter(rate.Every(captureEvery), captureBurst)}
	c.filming, c.abandon = context.WithCancel(context.Background())
	c.kept.Store(new([]messages.Evidence))
	c.loop = background.NewLoop(captureEvery, c.capture)
	return c
}

// Start starts capturing.
func (c *Collector) Start() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.filming, c.abandon = context.WithCancel(context.Background()) // a Stop that is under way abandons only the old one
	c.loop.Start()
}

// Stop serves the requests that are still pending, and reports whether it finished in time. A film that is not read
// within half that time is abandoned, unless another runtime in the process waits for it too.
func (c *Collector) Stop() bool {
	c.mu.Lock()
	abandon := c.abandon
	c.mu.Unlock()
	defer abandon()
	defer time.AfterFunc(patience/2-c.loop.BusyFor(), abandon).Stop()
	return c.loop.Stop(patience)
}

// Ask requests evidence, and never blocks. Requests that wait for the rate limit share one capture.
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

// End marks the evidence of the matching work as ended, because that work has moved on. It also drops the pending
// requests for that work, since a capture would now blame the wrong line.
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
	e := Request{At: at, Trigger: messages.ReasonFatal, Subject: subject}.evidence()
	raised := &waitgraph.Goroutine{Stack: Observer{}.read(belowUnwinding(trace.frames()), stateRunning)}
	account{leads: []lead{{Goroutine: raised, sure: true}}}.write(&e)
	if c.camera == nil {
		e.Stacks = []messages.Stack{}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.keep(e)
}

// Evidence returns the kept evidence, oldest first. The caller must not change the slice. Evidence takes no lock,
// so the captured function may call it.
func (c *Collector) Evidence() []messages.Evidence {
	return *c.kept.Load()
}

func (c *Collector) capture(last bool) {
	requests := c.takeRequests(last)
	if len(requests) == 0 {
		return
	}
	accounts, err := c.investigate(requests)
	for i, r := range requests {
		e := r.evidence()
		if err != nil && r.Suspects != nil {
			e.Summary = fmt.Sprintf("%s (no stacks: %v)", e.Summary, err)
		}
		accounts[i].write(&e)
		c.deliver(e)
	}
}

// investigate takes a second film if knowing who started whom could change an account.
func (c *Collector) investigate(requests []Request) (accounts []account, err error) {
	accounts = make([]account, len(requests))
	if c.camera == nil || !slices.ContainsFunc(requests, func(r Request) bool { return r.Suspects != nil }) {
		return accounts, nil
	}
	for again := false; ; again = true {
		graph := c.graphOf(c.glance())
		switch {
		case graph.Err != nil && again:
			return accounts, nil // those of the first film stand
		case graph.Err != nil:
			return accounts, graph.Err
		}
		for i, r := range requests {
			accounts[i] = r.Suspects.account(graph)
		}
		if again || !slices.ContainsFunc(accounts, account.needsLineage) {
			return accounts, nil
		}
		WantLineage()
	}
}

func (c *Collector) glance() waitgraph.Film {
	c.mu.Lock()
	filming := c.filming
	c.mu.Unlock()
	film := waitgraph.Film{Err: errStopped}
	c.camera.Watch(filming, glance, func() bool { return false }, func(shown waitgraph.Film) { film = shown })
	if film.Err != nil {
		if still, taken := c.camera.fallbackFilm(); taken {
			return still
		}
	}
	return film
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

// keep stores evidence and announces it. The caller holds the mutex, so the end of some evidence is never announced
// before the evidence is.
func (c *Collector) keep(e messages.Evidence) {
	c.kept.Store(new(Supersede(c.Evidence(), e)))
	c.captured(e)
}

// maxAtOnce bounds the evidence that is kept for one trigger and kind of stall.
const maxAtOnce = 4

// Stuck identifies stuck work by its kind of stall. Work that has no stall is identified by its component.
type Stuck struct {
	Stall             messages.StallKind
	Component, Source string
}

func stuckIn(e messages.Evidence) Stuck { return Stuck{e.Stall, e.Component, e.Source} }

// Supersede returns a copy of the list with e in it. Older evidence with the same trigger and kind of stall is
// dropped if it is of the same work, or if its work has moved on. Other evidence stays, so a suspicion that comes and
// goes never pushes graver evidence out.
func Supersede(list []messages.Evidence, e messages.Evidence) []messages.Evidence {
	list = slices.Clone(list)
	alike := func(old messages.Evidence) bool { return old.Trigger == e.Trigger && old.Stall == e.Stall }
	if i := slices.IndexFunc(list, func(old messages.Evidence) bool {
		return alike(old) && stuckIn(old) == stuckIn(e) && old.At.Equal(e.At)
	}); i >= 0 {
		list[i] = e // it has only ended, and keeps its place
		return list
	}
	others := 0
	for i, old := range slices.Backward(list) {
		if !alike(old) {
			continue
		}
		if stuckIn(old) == stuckIn(e) || !old.EndedAt.IsZero() || others == maxAtOnce-1 {
			list = slices.Delete(list, i, i+1)
		} else {
			others++
		}
	}
	return append(list, e)
}
