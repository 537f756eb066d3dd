package main

import (
	"context"
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/internal/incidents/testdata/shop/plan"
	"github.com/nodehealth/nodehealth/internal/incidents/testdata/shop/stage"
	"github.com/nodehealth/nodehealth/messages"
)

// watch starts the fault when it is due, and follows the node until liveness fails or the time is up.
func watch(s *stage.Scene) *plan.Outcome {
	o := new(plan.Outcome)
	for began := time.Now(); time.Since(began) < s.HealthyFor && s.Health.Live(); {
		sleepOneBeat(s, o)
	}
	began, pausedBefore := time.Now(), report(s).Paused.Duration()
	s.Faulty.Store(true)

	// A process that is starved has hardly any watched time, so the wall clock sets a limit too.
	for time.Since(began)-o.Paused < s.WatchFor && time.Since(began) < 3*s.WatchFor && !o.Restarted {
		for beat := 0; beat < 3 && s.Health.Live(); beat++ {
			sleepOneBeat(s, o)
		}
		o.Restarted, o.StoodFor = !s.Health.Live(), s.StoodFor()
		o.Entered, o.Returned, o.Moves = s.Entered.Load(), s.Returned.Load(), s.Moves.Load()
		latest := report(s)
		if !latest.Live && !o.Restarted {
			continue
		}
		o.Paused = latest.Paused.Duration() - pausedBefore
		note(s, o, latest)
	}
	ended := time.Now()
	s.Over.Store(true)

	if o.Restarted {
		awaitEvidence(s, o)
	}
	for _, change := range s.Health.History() {
		o.Reasons = append(o.Reasons, change.Reason)
		if !change.Live && change.At.Before(ended) {
			o.Restarted = true // a stall that was taken back between two looks could have restarted the node all the same
		}
	}
	return o
}

// awaitEvidence gives the report time to catch up with the probe, and the diagnosis time to get its line.
func awaitEvidence(s *stage.Scene, o *plan.Outcome) {
	for began := time.Now(); time.Since(began) < s.StallTimeout; sleepOneBeat(s, o) {
		latest := report(s)
		note(s, o, latest)
		if !latest.Live && plan.Line.MatchString(o.Diagnosis.Summary) {
			return
		}
	}
}

func sleepOneBeat(s *stage.Scene, o *plan.Outcome) {
	began := time.Now()
	time.Sleep(s.Beat())
	o.Overslept = max(o.Overslept, time.Since(began)-s.Beat())
	if s.SlowProbe.Load() { // the server shares the machine, so its lateness counts too
		o.Overslept = max(o.Overslept, s.Beat())
	}
}

func report(s *stage.Scene) *messages.Report {
	return stage.Must(s.Health.Health(context.Background()))
}

var stallOf = map[plan.Sort]messages.StallKind{
	plan.Actor:     messages.StallActor,
	plan.Job:       messages.StallJob,
	plan.Request:   messages.StallRoute,
	plan.Loop:      messages.StallLoop,
	plan.Goroutine: messages.StallMutex,
}

func note(s *stage.Scene, o *plan.Outcome, r *messages.Report) {
	liveness := r.Find(messages.PathLiveness)
	glimpse := plan.Glimpse{Live: r.Live, Liveness: liveness.Reason, Process: r.Find(messages.PathProcess).Reason}
	if i := slices.IndexFunc(r.Causes, func(path string) bool { return path != messages.PathProcess }); i >= 0 {
		glimpse.Cause = r.Causes[i]
	}
	if r.Diagnosis != nil {
		o.Diagnosis = *r.Diagnosis
		glimpse.Summary, glimpse.Helps = r.Diagnosis.Summary, r.Diagnosis.RestartHelps
	}
	if details, ok := liveness.Details.(*messages.LivenessDetails); ok {
		if len(o.Liveness.Stalls) == 0 { // the first stall is the one that restarts the node
			o.Liveness = *details
		}
		for _, clock := range details.Clocks {
			if clock.Kind == stallOf[s.Work] {
				glimpse.Finding, glimpse.Fact = clock.Finding, clock.Fact
			}
		}
	}
	o.Glimpses = append(o.Glimpses, glimpse)
}
