// Package job is the component that follows the runs of a piece of background work.
package job

import (
	"container/list"
	"context"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/errchain"
	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/hostcall"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/stall"
	"github.com/nodehealth/nodehealth/internal/waitgraph"
	"github.com/nodehealth/nodehealth/messages"
)

const (
	runOperation = "run"
	// maxRuns bounds the runs that are followed at once. The oldest are kept, because they decide the verdict.
	maxRuns = 1024
	// fewRuns is the most open runs with which the start or the end of a run is judged at once.
	fewRuns = 16
)

// Kind describes this kind of component to the runtime.
var Kind = &component.Kind{
	Noun: "job", Section: rules.SectionJobs, Reports: messages.KindJob, Lasting: true,
	Accepts: component.WaitsOn | component.Every | component.Critical | component.NotCritical, Thresholds: rules.StallThresholds,
}

// RunFrame is the start of the name of the stack frame that marks a run's goroutine.
var RunFrame = evidence.MethodsOf[Job]() + "execute"

// Job follows the runs of one job.
type Job struct {
	stall.Base
	name, title string
	reports     component.Flag // the host has reported progress since the last tick
	changed     atomic.Bool    // a run has begun or ended since the last tick

	// Under the cell's mutex.
	rule     rules.Job
	meter    *stall.Meter // nil unless the job is critical
	source   *stall.Source
	schedule *stall.Absence // nil unless the job is critical and has a period
	restart  stall.Restart
	runs     list.List // of *stall.Piece, oldest first
	begun    uint64
	pieces   []stall.Piece // a buffer that each tick reuses

	unscheduledFrom time.Duration
}

// New returns a job that is idle.
func New(base stall.Base, settings component.Settings) *Job {
	cell, board := base.Cell, base.Board
	base.Waits = base.Waits.Or(component.WritePath)
	j := &Job{
		Base: base, name: settings.Name, restart: board.NewRestart(cell, settings.Options),
		rule: rules.Job{Period: settings.Period}, title: "a run of the job " + strconv.Quote(settings.Name),
	}
	j.source = board.NewSource(cell, settings.Options, j.Waits)
	board.WantCensuses()
	if settings.Critical {
		j.meter = board.NewMeter(cell, settings.Options, stall.Metered{Kind: messages.StallJob, Name: j.name, Source: j.source, Describe: j.describe})
	}
	if settings.Critical && settings.Period > 0 {
		board.WantOutages()
		settings.Waits = component.Waits{} // the stores of a run are not those of its scheduler
		work := waitgraph.Work{Title: "the job " + strconv.Quote(j.name), Doubt: "has run before, and is no longer started"}
		j.schedule = board.NewAbsence(cell, settings, messages.StallSchedule, work, "has been overdue")
	}
	j.Tune(0, settings.Options)
	board.WatchLapses(cell, j.lapse, j.describe)
	return j
}

func (j *Job) describe(age string) (string, *evidence.Suspects) {
	return fmt.Sprintf("a run of the job %q has not moved for %s", j.name, age), j.source.Suspects()
}

// lapse returns the standstill of the stillest run, unless a stall measures that run.
func (j *Job) lapse(time.Duration) stall.Lapse {
	if !j.source.Running() || j.meter != nil && j.Node.Life().Armed() {
		return stall.Lapse{}
	}
	return stall.Lapse{Reason: messages.ReasonStuck, Since: j.source.StillSince(), After: j.rule.StallTimeout / 3}
}

// Do runs the job once, on the caller's goroutine.
func (j *Job) Do(ctx context.Context, work func(context.Context) error) error {
	run := j.begin()
	return hostcall.Run(func() error { return j.execute(ctx, work) }, func(err error, returned bool) {
		j.end(run, err, returned && errchain.Is(ctx.Err(), context.Canceled) && errchain.Is(err, context.Canceled))
	})
}

// execute marks on a stack where the host's work begins.
//
//go:noinline
func (*Job) execute(ctx context.Context, work func(context.Context) error) error { return work(ctx) }

// begin counts the start of a run. It returns nil if maxRuns runs are already followed.
func (j *Job) begin() (run *list.Element) {
	goroutine := j.Board.Tracer().Caller()
	j.change(func(now rules.Stamp) {
		j.rule.Began()
		j.begun++
		if j.runs.Len() < maxRuns {
			work := waitgraph.Work{Title: j.title, Sort: waitgraph.Job, Goroutine: goroutine, Name: j.Cell.Path(), Began: now.At, Since: now.At}
			run = j.runs.PushBack(&stall.Piece{Work: work, Key: j.begun})
		}
	})
	return run
}

func (j *Job) end(run *list.Element, err error, cancelled bool) {
	if !cancelled {
		j.Cell.NoteOutcome(runOperation, err)
	}
	j.restart.Note(runOperation, err)
	j.change(func(now rules.Stamp) {
		if run != nil {
			j.runs.Remove(run)
		}
		if err == nil {
			j.source.Finished = now.At
		}
		j.rule.Ended(now, err != nil && !cancelled, cancelled)
	})
}

// change applies a change under the cell's mutex. Judging looks at every run, so it is left to the next tick unless
// there are few runs. A run then costs the same among many runs as it does alone.
func (j *Job) change(apply func(now rules.Stamp)) {
	few := false
	j.Cell.Locked(func(now rules.Stamp) {
		apply(now)
		few = j.runs.Len() <= fewRuns
		j.changed.Store(true)
	})
	if few {
		j.Cell.Wake()
	}
}

// Progress has the next tick reset the age of every open run.
func (j *Job) Progress() {
	j.Board.Tracer().Progressed()
	j.reports.Set(true)
}

// Tune implements [component.Component].
func (j *Job) Tune(now time.Duration, o rules.Options) {
	j.rule.StallTimeout, j.rule.Tick = o.StallTimeout, j.Node.Timeline().Tick
	j.restart.Tune(now, o)
	j.source.Tune(o)
	j.meter.Tune(now, o)
	j.schedule.Tune(now, o)
}

// Moved implements [component.Component].
func (j *Job) Moved() bool { return j.reports.Load() || j.changed.Load() }

// Advance implements [component.Component].
func (j *Job) Advance(now rules.Stamp) {
	j.changed.Store(false)
	moved, began := j.reports.Swap(false), rules.Never
	j.pieces = j.pieces[:0]
	for run := j.runs.Front(); run != nil; run = run.Next() {
		piece := run.Value.(*stall.Piece)
		if moved {
			piece.Since, piece.Progressed = now.At, now.At
		}
		began, j.pieces = min(began, piece.Began), append(j.pieces, *piece)
	}
	j.source.Track(now.At, j.pieces)
	j.meter.Track(now.At)
	life := j.Node.Life()
	j.rule.Observe(now.At, life.Armed() && !life.Has(rules.Standby), began, j.source.StillSince())
	j.unscheduledFrom = j.rule.UnscheduledFrom(j.Board.LatestOutage())
	if j.unscheduledFrom <= now.At {
		j.schedule.Track(now.At, j.unscheduledFrom)
	} else {
		j.schedule.Track(now.At, rules.Never)
	}
}

// Judge implements [component.Component].
func (j *Job) Judge(now time.Duration) (messages.Verdict, time.Duration) {
	deadline := j.rule.Deadline(now)
	if j.unscheduledFrom > now {
		deadline = min(deadline, j.unscheduledFrom)
	}
	return j.rule.Verdict(now, j.meter.Holds(), j.schedule.Holds()), deadline
}

// Details implements [component.Component].
func (j *Job) Details(time.Duration) messages.Details {
	details := j.rule.Details()
	details.LastError = j.Cell.Errors().Last()
	return details
}

// IsSymptom implements [component.Component].
func (j *Job) IsSymptom(now time.Duration, verdict messages.Verdict) bool {
	return verdict.Status == messages.Degraded && verdict.Reason != messages.ReasonRunOverdue && j.StoreAway(now)
}
