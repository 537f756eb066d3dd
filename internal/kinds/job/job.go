// Package job is the component that follows the runs of a piece of background work.
package job

import (
	"context"
	"fmt"
	"runtime"
	"runtime/pprof"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/errchain"
	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/hostcall"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/stall"
	"github.com/nodehealth/nodehealth/messages"
)

const (
	runOperation = "run"
	// maxRuns bounds those that are followed at once. The oldest decide the verdict.
	maxRuns = 1024
)

// Kind is that of the component.
var Kind = &component.Kind{
	Noun: "job", Section: rules.SectionJobs, Reports: messages.KindJob, Lasting: true,
	Accepts: component.WaitsOn | component.Every | component.Critical | component.NotCritical, Thresholds: rules.StallThresholds,
}

// RunFrame starts the name of the frame by which a run's goroutine is known.
var RunFrame = evidence.MethodsOf[run]() + "execute"

// Job is the component.
type Job struct {
	stall.Standstills
	cell    component.Cell
	board   *stall.Board
	name    string
	waits   component.Waits
	reports atomic.Bool // the host has reported progress since the last tick

	// Under the cell's mutex.
	rule    rules.Job
	meter   *stall.Meter // nil unless it is critical
	restart stall.Restart
	runs    []*run // oldest first
	begun   uint64
}

// run is one that has not ended.
type run struct {
	label string
	since time.Duration // when it began or last moved; under the cell's mutex
}

// New returns a job that is idle.
func New(cell component.Cell, board *stall.Board, settings component.Settings, period time.Duration) *Job {
	j := &Job{
		cell: cell, board: board, name: settings.Name, waits: settings.Waits.Or(component.WritePath), restart: board.NewRestart(cell, settings.Options),
		rule: rules.Job{Period: period},
	}
	j.Init("a run of the job "+j.name, cell.Node().Token()+"/"+cell.Path(), RunFrame)
	if settings.Critical {
		j.meter = board.NewMeter(cell, settings.Options, j.waits, stall.Work{
			Kind: messages.StallJob, Source: j.name, Sort: rules.JobWork, Goroutines: j.Find, Describe: j.describe,
		})
	}
	j.Tune(0, settings.Options)
	board.WatchLapses(cell, j.lapse, j.describe)
	return j
}

func (j *Job) describe(age string) (string, []evidence.Suspects) {
	return fmt.Sprintf("a run of the job %s has not moved for %s", j.name, age), j.board.SuspectsOrOthers(j.board.StillFor(j.rule.StallTimeout/3, j.Find))
}

// lapse is the oldest run's, unless a stall measures it.
func (j *Job) lapse(time.Duration) stall.Lapse {
	if len(j.runs) == 0 || j.meter != nil && j.cell.Node().Life().Armed() {
		return stall.Lapse{}
	}
	return stall.Lapse{Reason: messages.ReasonStuck, Since: j.runs[0].since, After: j.rule.StallTimeout / 3}
}

// Do runs the job once, on the caller's goroutine.
func (j *Job) Do(ctx context.Context, work func(context.Context) error) (err error) {
	r := &run{}
	j.cell.Update(func(now rules.Stamp) {
		j.rule.Began()
		if j.begun++; len(j.runs) < maxRuns {
			j.runs = append(j.runs, r)
		}
		r.since, r.label = now.At, fmt.Sprint(j.name, "/", j.begun%maxRuns)
	})
	returned := false
	hostcall.Contain(func() error {
		outcome := r.execute(ctx, j, work)
		returned = true
		return outcome
	}, func(outcome error) {
		if err = outcome; !returned {
			err = hostcall.LocatePanic(outcome)
		}
		j.end(r, err, returned && errchain.Is(ctx.Err(), context.Canceled) && errchain.Is(err, context.Canceled))
	})
	return err
}

// execute adds to the labels of ctx, since a run may outlast the time when a traceback can be taken.
//
//go:noinline
func (r *run) execute(ctx context.Context, j *Job, work func(context.Context) error) (err error) {
	if j.cell.Node().ReadsStacks() {
		pprof.Do(ctx, pprof.Labels(evidence.SourceKey, j.Source(), evidence.LabelKey, r.label), func(ctx context.Context) { err = work(ctx) })
	} else {
		err = work(ctx)
	}
	runtime.KeepAlive(r)
	return err
}

func (j *Job) end(r *run, err error, cancelled bool) {
	if err == nil {
		j.cell.Errors().Clear(runOperation)
	} else if !cancelled {
		j.cell.StoreError(err, runOperation, false)
	}
	j.restart.Note(runOperation, err)
	j.cell.Update(func(now rules.Stamp) {
		j.runs = slices.DeleteFunc(j.runs, func(other *run) bool { return other == r })
		j.rule.Ended(now, err != nil && !cancelled, cancelled)
	})
}

// Progress starts the time of the runs under way over, at the next tick.
func (j *Job) Progress() {
	if !j.reports.Load() {
		j.reports.Store(true)
	}
}

// Tune implements [component.Component].
func (j *Job) Tune(now time.Duration, o rules.Options) {
	j.rule.StallTimeout, j.rule.Tick = o.StallTimeout, j.cell.Node().Timeline().Tick
	j.restart.Tune(now, o)
	j.meter.Tune(now, o)
}

// Moved implements [component.Component].
func (j *Job) Moved() bool { return j.reports.Load() || j.Any() }

// Advance implements [component.Component].
func (j *Job) Advance(now rules.Stamp) {
	var standing []stall.Standstill
	var still []time.Duration
	moved, stillest := j.reports.Swap(false), rules.Never
	for _, r := range j.runs {
		if moved {
			r.since = now.At
		}
		stillest, still = min(stillest, r.since), append(still, r.since)
		standing = append(standing, stall.Standstill{Since: r.since, Piece: evidence.Piece{Name: j.cell.Path(), Receiver: evidence.Address(r), Label: r.label, Labelled: true, OwnLabel: true}})
	}
	j.Publish(standing)
	life := j.cell.Node().Life()
	j.rule.Observe(now.At, life.Armed() && !life.Has(rules.Standby), stillest)
	if j.meter != nil {
		j.meter.Track(now.At, still...)
	}
}

// Judge implements [component.Component].
func (j *Job) Judge(now time.Duration) (messages.Verdict, time.Duration) {
	return j.rule.Verdict(now, j.meter.Holds(now)), j.rule.Deadline(now)
}

// Details implements [component.Component].
func (j *Job) Details(time.Duration) messages.Details {
	details := j.rule.Details()
	details.LastError = j.cell.Errors().Last()
	return details
}

// IsSymptom implements [component.Component].
func (j *Job) IsSymptom(now time.Duration, verdict messages.Verdict) bool {
	return verdict.Status == messages.Degraded && verdict.Reason != messages.ReasonRunOverdue && stall.AnyAway(j.board.StoresFor(now, j.waits), now)
}

// Retire implements [component.Retiring].
func (j *Job) Retire() { j.board.RemoveNeighbour(j) }
