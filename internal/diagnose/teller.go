package diagnose

import (
	"sync"
	"sync/atomic"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

// teller hands each new diagnosis to the log and the spans.
type teller struct {
	mu   sync.Mutex // guards last, and keeps the telling in order
	last rules.Subject

	// troubled is written before stale and read after it, so that a tick cannot drop the change that began a trouble.
	troubled atomic.Bool                     // the root is not UP
	stale    atomic.Bool                     // the diagnosis may have changed
	outages  atomic.Pointer[[]rules.Trouble] // of the latest report
}

// changed notes whether a change may alter the diagnosis. A change that leaves the parents and the root cause as
// they were cannot, and so costs no report.
func (t *teller) changed(change messages.Change) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if change.Path == "" {
		t.troubled.Store(change.Status != messages.Up)
		if change.Status == messages.Up {
			t.last = rules.Subject{}
		}
	}
	if change.Derived || change.Path == t.last.Path || change.Path == messages.PathLiveness {
		t.stale.Store(true)
	}
}

func (r *Recorder) tell(d *rules.Diagnosis) {
	t := &r.teller
	t.mu.Lock()
	defer t.mu.Unlock()
	if about := d.About; about != t.last {
		t.last = about
		r.config.Diagnosed(messages.Change{
			At: r.config.Node.Wall(), Path: about.Path, Verdict: messages.Verdict{Status: about.Status, Reason: about.Reason}, Ready: about.Ready, Live: about.Live,
		}, d.Diagnosis)
	}
}

// Ticked asks for a report if the diagnosis may have changed. So a flood of changes costs one report a tick.
func (r *Recorder) Ticked() {
	if r != nil && r.teller.stale.Swap(false) && r.teller.troubled.Load() {
		r.config.WantReport()
	}
}

// tellOfReport logs a report's diagnosis, except for a start or a drain that does not hang. If the node is not live,
// [Recorder.Review] logs the diagnosis instead, because that works even when no report can be made.
func (r *Recorder) tellOfReport(d *rules.Diagnosis) {
	life := r.config.Node.Life()
	if d == nil {
		r.teller.outages.Store(nil)
		return
	}
	r.teller.outages.Store(&d.Outages)
	if !d.About.Live || !r.config.Liveness.Live(life) {
		r.Review()
		return
	}
	if life.Armed() && (d.About.Path != messages.PathNode || d.About.Reason != messages.ReasonNotRunning) || d.About.Line != "" {
		r.tell(d)
	}
}

// diagnoseEnding explains a failure of liveness, which is always the root cause. It also logs the
// diagnosis, for as long as the node is not live.
func (r *Recorder) diagnoseEnding(f failure) messages.Diagnosis {
	report := &messages.Report{Ready: f.ready}
	r.Complete(report)
	troubles := []rules.Trouble{f.Trouble}
	if outages := r.teller.outages.Load(); outages != nil {
		troubles = append(troubles, *outages...)
	}
	d := rules.Diagnose(report, troubles)
	if !r.config.Liveness.Live(r.config.Node.Life()) {
		r.tell(d)
	}
	return d.Diagnosis
}
