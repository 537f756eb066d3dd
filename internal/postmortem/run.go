package postmortem

import (
	"cmp"
	"errors"
	"path/filepath"
	"strings"
	"time"

	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/text"
	"github.com/nodehealth/nodehealth/internal/waitgraph"
	"github.com/nodehealth/nodehealth/messages"
)

// Process says which process a run belongs to.
type Process struct {
	Number int    `json:"run"`
	Node   string `json:"node"`
	PID    int    `json:"pid"`
}

// Summary is how a run ended.
type Summary struct {
	Process
	messages.PreviousRun
	State messages.State `json:"state"` // the last one seen
}

// Run is all that was recorded of a run that has ended.
type Run struct {
	Summary
	Module evidence.Module `json:"module,omitempty"`
	Records
	Report  *messages.Report `json:"report,omitempty"`
	Crash   *Crash           `json:"crash,omitempty"`
	Lost    int              `json:"lostRecords"`  // that came faster than they could be written
	Damaged int              `json:"damagedLines"` // that were skipped
}

// Records are the lists that a run records, oldest first.
type Records struct {
	Changes  []messages.Change   `json:"changes"`
	Errors   []Error             `json:"errors"`
	Evidence []messages.Evidence `json:"evidence"`
}

// Crash is what the Go runtime wrote as it ended the process.
type Crash struct {
	Frames []messages.Frame `json:"frames,omitempty"` // of the goroutine that crashed, innermost first
	Output string           `json:"output"`
}

// maxCause bounds the part of a crash's message that goes into a sentence.
const maxCause = 300

// maxEvidence is more captures than a run keeps. A file with more is damaged, and each further line would cost more to
// merge than the last.
const maxEvidence = 128

// readEnding reads what it takes to say how a run ended.
func readEnding(folder runFolder, h header, scrub func(string) string) (*Run, error) {
	run := &Run{Summary: Summary{Process: Process{folder.number, h.Node, h.PID}}, Module: evidence.Module(h.Module)}
	recorded, statusErr := readLast[status](folder.path, statusJournal, &run.Damaged)
	output, crashErr := readAtMost(filepath.Join(folder.path, crashFile), maxCrash)
	if err := errors.Join(statusErr, crashErr); err != nil {
		return nil, err
	}
	last := *cmp.Or(recorded, &status{At: h.StartedAt, Standing: Standing{State: messages.New}})
	if last.Trouble != messages.EndedFatal && !last.Closed {
		last = last.corroborated(folder, recorded == nil)
	}
	if len(output) > 0 {
		run.Crash = &Crash{Frames: evidence.ParseTraceback(string(output)), Output: string(output)}
	}
	run.StartedAt, run.LastSeen, run.State, run.Lost = h.StartedAt, last.At, last.State, last.Lost
	run.Ending, run.Cause = run.judge(last, scrub)
	run.Diagnosis = last.Diagnosis
	if run.Ending != messages.EndedCleanly {
		run.Restarts = h.RestartsBefore + 1
	}
	return run, nil
}

// judge decides how the run ended. Trouble outranks a crash, because a watchdog's SIGABRT makes a stalled process
// crash. A crash outranks a Close, because a panic runs a deferred Close on its way out.
func (r *Run) judge(last status, scrub func(string) string) (messages.Ending, string) {
	switch {
	case last.Trouble != "":
		return last.Trouble, last.Cause
	case r.Crash != nil:
		return messages.EndedCrashed, r.crashCause(scrub)
	case last.Closed, last.State == messages.Stopped:
		return messages.EndedCleanly, ""
	case last.State == messages.Stopping:
		return messages.EndedKilled, "the process ended before it had finished stopping"
	default:
		return messages.EndedKilled, "the process ended with no warning, as it does after SIGKILL or an out-of-memory kill"
	}
}

func (r *Run) crashCause(scrub func(string) string) string {
	cause := "the Go runtime ended the process"
	// Only a panic or a signal has its reason in the crash output. That of a fatal error goes to standard error alone.
	if first, _, _ := strings.Cut(r.Crash.Output, "\n"); strings.HasPrefix(first, "panic: ") || strings.HasPrefix(first, "SIG") {
		cause = text.Cut(scrub(first), maxCause)
	}
	if line, ok := r.Module.Line(r.Crash.Frames); ok {
		cause += ", at " + waitgraph.FileAndLine(line)
	}
	return cause
}

// readRecords reads the journals that [readEnding] leaves out.
func (r *Run) readRecords(folder runFolder) error {
	if r.Crash != nil { // not before, since masking so much would delay a new run's first records
		r.Crash.Output = text.Mask(r.Crash.Output)
	}
	records, recordsErr := folder.records(&r.Damaged)
	report, reportErr := readLast[messages.Report](folder.path, reportJournal, &r.Damaged)
	r.Records, r.Report = Records{records.Changes, records.Errors, []messages.Evidence{}}, report
	for _, e := range records.Evidence {
		r.Evidence = evidence.Supersede(r.Evidence, e)
		if len(r.Evidence) > maxEvidence {
			r.Evidence, r.Damaged = r.Evidence[1:], r.Damaged+1
		}
	}
	return errors.Join(recordsErr, reportErr)
}

// records returns all that can be read of the run's lists, and counts in damaged the lines that are no records.
func (f runFolder) records(damaged *int) (Records, error) {
	changes, changesErr := readFrom[messages.Change](f.path, changesJournal, damaged)
	stored, errorsErr := readFrom[Error](f.path, errorsJournal, damaged)
	captures, evidenceErr := readFrom[messages.Evidence](f.path, evidenceJournal, damaged)
	return Records{changes, stored, captures}, errors.Join(changesErr, errorsErr, evidenceErr)
}

// Lasted is the time from the run's start to its last sign of life.
func (s Summary) Lasted() time.Duration { return max(s.LastSeen.Sub(s.StartedAt), 0) }

// mask scrubs where there is no host, and so no redactor.
func mask(s string) string { return text.Scrub(s, nil) }
