package postmortem

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/internal/background"
	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

const (
	// flushEvery leaves a busy machine room to keep the promise that whatever is a second old is on disk.
	flushEvery = 250 * time.Millisecond
	// patience is how long a disk may take before it counts as hung.
	patience = 2 * time.Second

	// The records that wait for the disk. At the limit, half of them go.
	maxWaitingChanges = 4096
	maxWaitingErrors  = 1024
)

// Config sets up a [Recorder].
type Config struct {
	Dir  string
	Node string
	Now  func() time.Time
	// Scrub makes the last run's crash message fit to show.
	Scrub func(string) string
	// Outcome is told the error when recording stops, and nil when it resumes. It must not block.
	Outcome func(error)
	// Recalled is called once with the restart memory that the last run left. It must pass the part that it
	// keeps to [Recorder.Remember], and must not block.
	Recalled func(rules.Memory)
	// WantReport is called when a newer report could be written. It must not block.
	WantReport func()
}

// Recorder writes one run to a post-mortem folder. Only its own goroutine touches the disk. So only Stop blocks, and
// only briefly.
type Recorder struct {
	config  Config
	loop    *background.Loop
	disk    disk // belongs to the loop
	started atomic.Bool

	mu      sync.Mutex
	waiting batch
	past    past
	problem error
}

// batch is what has not been written yet.
type batch struct {
	standing Standing
	memory   rules.Memory
	lost     int
	Records
	report *messages.Report
}

// NewRecorder returns a stopped recorder, and does not touch the disk.
func NewRecorder(config Config) *Recorder {
	r := &Recorder{config: config, disk: disk{config: config, sync: syncFile}, waiting: batch{standing: Standing{State: messages.New}}}
	r.loop = background.NewLoop(flushEvery, r.flush)
	return r
}

// Start starts recording. After a Stop, it goes on with the same run.
func (r *Recorder) Start() {
	r.started.Store(true)
	r.loop.Start()
}

// Stop writes what is left and marks the run as closed. It reports whether the disk answered in time.
func (r *Recorder) Stop() bool {
	r.started.Store(false)
	defer r.disk.releaseCrashes()
	return r.loop.Stop(patience)
}

// Stand records how the run would be judged if it ended now.
func (r *Recorder) Stand(standing Standing) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if standing != r.waiting.standing {
		r.waiting.standing = standing
		r.loop.Wake()
	}
}

// Remember records the restart memory that the next run gets if this run ends now.
func (r *Recorder) Remember(memory rules.Memory) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Equal(memory, r.waiting.memory) {
		r.waiting.memory = memory
		r.loop.Wake()
	}
}

// Change records a status change.
func (r *Recorder) Change(change messages.Change) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.waiting.Changes = append(r.waiting.Changes, change)
	r.waiting.shed()
}

// Error records an error whose text is already masked.
func (r *Recorder) Error(path string, entry messages.ErrorEntry) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.waiting.Errors = append(r.waiting.Errors, Error{path, entry})
	r.waiting.shed()
}

// Evidence records a capture.
func (r *Recorder) Evidence(e messages.Evidence) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.waiting.Evidence = evidence.Supersede(r.waiting.Evidence, e)
	r.loop.Wake()
}

// Report records the latest report.
func (r *Recorder) Report(report *messages.Report) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.waiting.report = report
}

// Status says whether the run is being recorded, and how the one before it ended.
func (r *Recorder) Status() *messages.PostMortem {
	hung := r.loop.BusyFor() >= patience
	r.mu.Lock()
	defer r.mu.Unlock()
	status := &messages.PostMortem{Previous: r.past.previous}
	switch {
	case hung:
		status.Problem = fmt.Sprintf("recording has stopped: the disk of %s does not answer", r.config.Dir)
	case r.problem != nil:
		status.Problem = fmt.Sprintf("recording has stopped: %v", r.problem)
	default:
		status.Recording = r.started.Load()
	}
	return status
}

// EarlierErrors returns a supervisor's errors from the runs before this one, oldest first. They must not be changed.
func (r *Recorder) EarlierErrors(path string) []messages.ErrorEntry {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.past.errors[path]
}

func (r *Recorder) flush(last bool) {
	if r.past.errors == nil { // only this goroutine sets it
		r.disk.begin()
		past := readPast(r.config.Dir, r.config.Scrub)
		r.mu.Lock()
		r.past = past
		r.mu.Unlock()
		r.config.Recalled(past.memory) // before the batch is taken, so that this run's first records carry the memory on
	}

	r.mu.Lock()
	taken := r.waiting
	r.waiting = batch{standing: taken.standing, memory: taken.memory, lost: taken.lost}
	r.mu.Unlock()

	if taken.report == nil && !last { // so a tree that never rests costs a report every other flush
		r.config.WantReport()
	}
	err := r.disk.write(&taken, r.past.previous, last)

	r.mu.Lock()
	r.waiting.putBack(taken)
	isNews := (err == nil) != (r.problem == nil)
	r.problem = err
	r.mu.Unlock()
	if isNews {
		r.config.Outcome(err)
	}
}

// putBack returns what could not be written to the front of the queue, for when the disk is back.
func (b *batch) putBack(unwritten batch) {
	b.Changes = append(unwritten.Changes, b.Changes...)
	b.Errors = append(unwritten.Errors, b.Errors...)
	for _, e := range b.Evidence {
		unwritten.Evidence = evidence.Supersede(unwritten.Evidence, e)
	}
	b.Evidence = unwritten.Evidence
	if b.report == nil {
		b.report = unwritten.report
	}
	b.shed()
}

func (b *batch) shed() {
	before := len(b.Changes) + len(b.Errors)
	if len(b.Changes) > maxWaitingChanges {
		b.Changes = append([]messages.Change(nil), b.Changes[len(b.Changes)-maxWaitingChanges/2:]...)
	}
	if len(b.Errors) > maxWaitingErrors {
		b.Errors = fairShare(b.Errors, maxWaitingErrors/2, func(e Error) string { return errorShare(e.Path) }, func(Error) int { return 1 })
	}
	b.lost += before - len(b.Changes) - len(b.Errors)
}
