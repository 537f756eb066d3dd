package swarm

import (
	"context"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/nodehealth/nodehealth/simulation/internal/runner"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
	"github.com/nodehealth/nodehealth/simulation/internal/swarm/checker"
)

// host plays a plan. It turns incidents, and all that follows from them, into a scenario's steps.
type host struct {
	plan
	session *runner.Session
	checker *checker.Checker
	taken   []step
	err     error

	agenda []appointment // by time
	active []*incident
	begun  map[string]bool // the names of the faults so far
	coupling
}

type appointment struct {
	at time.Duration
	do func(context.Context)
}

func (h *host) at(at time.Duration, do func(context.Context)) {
	i := sort.Search(len(h.agenda), func(i int) bool { return h.agenda[i].at > at })
	h.agenda = slices.Insert(h.agenda, i, appointment{at, do})
}

func (h *host) going() bool { return h.err == nil && h.checker.Violation() == nil }

// take takes a step now. The path names the component or the work that the step is for, and is empty for the whole node.
func (h *host) take(ctx context.Context, path string, s step) {
	if !h.going() {
		return
	}
	s = aim(s, path)
	s.At = h.session.Now()
	h.checker.Doing(path, s)
	h.taken = append(h.taken, s)
	h.err = h.session.Step(ctx, s)
	h.checker.Done(s)
	h.note(path, s)
}

func (h *host) run(ctx context.Context) {
	for _, path := range supervisors(h.plan) {
		h.at(milli, func(ctx context.Context) { h.supervise(ctx, path) })
	}
	if job := h.wired[invoicing]; job != nil {
		h.at(milli, func(ctx context.Context) { h.schedule(ctx, job) })
	}
	for i := range h.incidents {
		h.at(h.incidents[i].at, func(ctx context.Context) { h.begin(ctx, &h.incidents[i]) })
	}
	h.react(ctx)
	for len(h.agenda) > 0 && h.agenda[0].at == 0 {
		h.keepAppointment(ctx)
	}
	h.checker.Doing("", step{Do: scenario.HealthStart})
	h.runTo(ctx, h.duration)
	for h.going() && len(h.active) > 0 {
		h.runTo(ctx, h.agenda[0].at)
	}
	// One sample comes first, so that what the last fault did has had time to show.
	deadline := h.session.Now() + h.recovery()
	for first := true; h.going() && h.session.Now() < deadline && (first || !h.checker.Recovered()); first = false {
		h.runTo(ctx, h.session.Now()+max(h.options.SampleInterval, 3*h.options.Tick()))
	}
	if h.going() {
		h.err = h.checker.Audit(ctx)
		h.checker.Finish()
	}
}

func (h *host) runTo(ctx context.Context, end time.Duration) {
	for h.going() && len(h.agenda) > 0 && h.agenda[0].at <= end {
		h.err = h.session.AdvanceTo(ctx, h.agenda[0].at)
		if h.going() {
			h.keepAppointment(ctx)
		}
	}
	if h.going() {
		h.err = h.session.AdvanceTo(ctx, end)
	}
}

func (h *host) keepAppointment(ctx context.Context) {
	next := h.agenda[0]
	h.agenda = h.agenda[1:]
	next.do(ctx)
}

func (h *host) begin(ctx context.Context, i *incident) {
	h.announce("FAULT", i)
	h.active, h.begun[i.fault] = append(h.active, i), true
	for _, s := range i.begin {
		h.take(ctx, i.target, s)
	}
	h.checker.Begun(i.target, i.sign)
	if i.silences != "" {
		h.checker.Because(i.silences, i.cause)
	}
	h.react(ctx)
	h.crawl(ctx, i)
	if i.then != (wait{}) || len(i.midway) > 0 {
		h.at(i.at+i.length/2, func(ctx context.Context) { h.turn(ctx, i) })
	}
	h.at(i.over(), func(ctx context.Context) { h.end(ctx, i) })
}

// turn takes an incident into its second half.
func (h *host) turn(ctx context.Context, i *incident) {
	h.turned[i] = i.then != wait{}
	for _, s := range i.midway {
		h.take(ctx, i.target, s)
	}
	h.react(ctx)
}

func (h *host) end(ctx context.Context, i *incident) {
	if h.going() && h.session.Now() > 0 {
		h.err = h.checker.Audit(ctx) // at this moment the fault has done its worst
	}
	if i.length > 0 {
		h.announce("over", i)
	}
	h.active = slices.DeleteFunc(h.active, func(other *incident) bool { return other == i })
	h.checker.Ended(i.target, i.sign)
	for _, s := range i.end {
		h.take(ctx, i.target, s)
	}
	h.react(ctx)
}

// announce sets an incident apart, in the trace, from the steps that follow from it.
func (h *host) announce(kind string, i *incident) {
	if h.going() {
		h.session.Trace(kind, strings.TrimSuffix(i.fault+": "+i.target, ": "))
	}
}

// suffering returns an active incident that has one of these effects on a target, or nil.
func (h *host) suffering(target string, effects ...effect) *incident {
	for _, i := range h.active {
		if i.target == target && slices.Contains(effects, i.effect) {
			return i
		}
	}
	return nil
}
