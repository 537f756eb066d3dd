// Package diagnose gathers the evidence of stalls and fatal errors, and feeds the post-mortem.
package diagnose

import (
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/stall"
	"github.com/nodehealth/nodehealth/internal/waitgraph"
	"github.com/nodehealth/nodehealth/messages"
)

// Node is what a [Recorder] needs to know of the runtime.
type Node interface {
	ID() string
	Life() rules.Life
	Wall() time.Time
	Samples() uint64
	Scrub(text string) string
}

// Liveness gives a [Recorder] the stalls, the fatal error and the decision on them, without going through an actor.
// The recorder hands it the restart memory that the last run left.
type Liveness interface {
	Readings(rules.Life) iter.Seq[stall.Reading]
	FirstFatal() *messages.Fatal
	Live(rules.Life) bool
	Read() (messages.Verdict, messages.Details)
	Ending() rules.Ending
	Recall(rules.Memory)
}

// Config wires a recorder. Its functions must not block.
type Config struct {
	Node     Node
	Liveness Liveness
	// Camera is nil if no stack is to be read. GraphOf adds the runtime's work to a film.
	Camera  *evidence.Camera
	GraphOf func(waitgraph.Film) *waitgraph.Graph
	// Folder and TerminationMessage are paths. Either may be empty.
	Folder, TerminationMessage string
	// DiskOutcome is told how each write went.
	DiskOutcome func(operation string, err error)
	// WantReport has a report made, which comes back through [Recorder.Made].
	WantReport func()
	Ready      func() bool
	// Diagnosed is told of each new diagnosis, and of its root cause.
	Diagnosed func(cause messages.Change, diagnosis messages.Diagnosis)
}

// Recorder takes evidence, logs the diagnosis and writes the post-mortem. A simulation has no recorder, so each method
// may be called on nil. Only Stop ever waits.
//
// Mutexes are taken in this order: a cell's, the collector's, the ending's, and then one of the policy's, the
// teller's and the disks'. So none of the last three may be held around a call of a Recorder.
type Recorder struct {
	config    Config
	collector *evidence.Collector
	ending    ending
	teller    teller
	disks     disks
}

// New returns a recorder that is not started.
func New(config Config) *Recorder {
	r := &Recorder{config: config}
	r.collector = evidence.NewCollector(config.Camera, config.GraphOf, r.captured)
	r.disks.open(config)
	return r
}

// Start starts capturing and recording.
func (r *Recorder) Start() {
	if r != nil {
		// The clocks start over, and work that is still stuck will have new evidence.
		r.collector.End(r.config.Node.Wall(), func(work evidence.Stuck) bool { return work.Stall != "" })
		r.collector.Start()
		r.disks.start()
	}
}

// Stop stops capturing and then recording, so that the last evidence still reaches the disk.
func (r *Recorder) Stop() (err error) {
	if r == nil {
		return nil
	}
	if !r.collector.Stop() {
		err = errors.New("the health runtime is closed, but a capture of stacks has not ended")
	}
	err = errors.Join(err, r.disks.stop())
	if r.config.Node.Life().Has(rules.Started) { // a Start came meanwhile
		r.Start()
		return nil
	}
	return err
}

// StallEntered is told when a stall has entered another phase.
func (r *Recorder) StallEntered(before, now rules.StallReport, describe stall.Describe) {
	if r == nil {
		return
	}
	switch {
	case now.Holds() && !before.Holds(), now.Suspected && !before.Suspected:
		r.ask(now, describe)
	case before.Suspected && !now.Suspected && r.config.Node.Life().Armed(): // a drain leaves the work as stuck as it was
		r.Moved(stuckIn(before))
	}
	r.Review()
}

func stuckIn(report rules.StallReport) evidence.Stuck {
	return evidence.Stuck{Stall: report.Kind, Source: report.Source}
}

// HandedOver implements [stall.Witness]. It takes new evidence only if the stall held. Otherwise slow pieces of
// work that overlap would cause captures without end.
func (r *Recorder) HandedOver(before, now rules.StallReport, describe stall.Describe) {
	r.Moved(stuckIn(before))
	if r != nil && before.Holds() {
		r.ask(now, describe)
	}
}

// Lapsed implements [stall.Witness].
func (r *Recorder) Lapsed(work evidence.Stuck, reason messages.Reason, age time.Duration, describe stall.Describe) {
	if r != nil {
		subject, suspects := describe(evidence.Age(age))
		r.collector.Ask(evidence.Request{Stuck: work, At: r.config.Node.Wall(), Trigger: reason, Subject: subject, Suspects: suspects})
	}
}

// Moved implements [stall.Witness].
func (r *Recorder) Moved(work evidence.Stuck) {
	if r != nil {
		r.collector.End(r.config.Node.Wall(), func(other evidence.Stuck) bool { return other == work })
	}
}

// ask has evidence taken of a stall that holds, or is suspected.
func (r *Recorder) ask(report rules.StallReport, describe stall.Describe) {
	subject, suspects := describe(evidence.Age(report.Age))
	request := evidence.Request{Stuck: stuckIn(report), At: r.config.Node.Wall(), Trigger: messages.ReasonSuspected, Subject: subject, Suspects: suspects}
	if report.Holds() {
		request.Trigger = messages.ReasonStalled
		r.ending.stalled(request.Stuck, subject)
	}
	r.collector.Ask(request)
}

// FirstFatal records the stack of the first fatal error. It must be called on the goroutine that met the error.
func (r *Recorder) FirstFatal(f *messages.Fatal) {
	if r != nil {
		r.collector.Fatal(f.At, fmt.Sprintf("a fatal error (%s) came%s", f.Error, rules.Whence(f.Origin)), evidence.Here())
	}
}

func (r *Recorder) captured(e messages.Evidence) {
	r.teller.stale.Store(true)
	if r.disks.folder != nil {
		r.disks.folder.Evidence(e)
	}
	if e.EndedAt.IsZero() {
		r.ending.explain(e)
		r.Review()
	}
}

// Changed is told of each change of status.
func (r *Recorder) Changed(change messages.Change) {
	if r == nil {
		return
	}
	if r.disks.folder != nil {
		r.disks.folder.Change(change)
		r.disks.reportIsStale.Store(true)
	}
	r.teller.changed(change)
	if change.Path == messages.PathLiveness || change.Path == messages.PathNode {
		r.Review()
	}
}

// StoredError is told of each error once its text is read.
func (r *Recorder) StoredError(path string, entry messages.ErrorEntry) {
	if r == nil {
		return
	}
	if r.disks.folder != nil {
		r.disks.folder.Error(path, entry)
	}
	if path == messages.PathLiveness {
		r.quote(entry)
		r.Review()
	}
}

// Complete adds the evidence and the post-mortem to a report that nobody else has yet.
func (r *Recorder) Complete(report *messages.Report) {
	if r == nil {
		return
	}
	report.Evidence = r.collector.Evidence()
	if r.disks.folder != nil {
		report.PostMortem = r.disks.folder.Status()
		report.PostMortem.Folder = r.disks.path
	}
}

// Made is told of each report once it is whole.
func (r *Recorder) Made(report *messages.Report, diagnosis *rules.Diagnosis) {
	if r == nil {
		return
	}
	r.tellOfReport(diagnosis)
	if r.disks.folder == nil {
		return
	}
	// After a drain has ended a stall, the report to keep is the one that shows the stall.
	if drained := report.Live && r.config.Liveness.Ending().Stalled; r.disks.reportIsStale.Swap(false) && !drained {
		r.disks.folder.Report(report)
	}
}

// EarlierErrors returns the errors that a supervisor had in earlier runs.
func (r *Recorder) EarlierErrors(path string) []messages.ErrorEntry {
	if r == nil || r.disks.folder == nil {
		return nil
	}
	return r.disks.folder.EarlierErrors(path)
}
