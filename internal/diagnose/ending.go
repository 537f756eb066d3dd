package diagnose

import (
	"slices"
	"sync"

	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/postmortem"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/text"
	"github.com/nodehealth/nodehealth/messages"
)

// maxQuote bounds the part of a fatal error's text that goes into the cause.
const maxQuote = 300

// ending has what decides how the run would be judged if it ended now.
type ending struct {
	mu sync.Mutex // guards the rest
	// stalls are those that hold, or that held when the clocks stopped: a kubelet's SIGTERM starts a drain,
	// which ends every stall and cures none.
	stalls    []heldStall
	fatal     string // the sentence of the fatal error's evidence
	fatalText string
	failure   *failure // kept through a drain too, because the evidence may come later
}

// failure is what the node showed when it was last found not live.
type failure struct {
	rules.Trouble
	ready bool
}

type heldStall struct {
	work     evidence.Stuck
	sentence string
}

func (e *ending) stalled(work evidence.Stuck, sentence string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.stalls = append(slices.DeleteFunc(e.stalls, func(s heldStall) bool { return s.work == work }), heldStall{work, sentence})
}

// explain replaces the sentence of a stall or a fatal error with that of its evidence, which has the file and line.
func (e *ending) explain(found messages.Evidence) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if found.Trigger == messages.ReasonFatal {
		e.fatal = found.Summary
	}
	for i, s := range e.stalls {
		if found.Trigger == messages.ReasonStalled && s.work.Stall == found.Stall && s.work.Source == found.Source {
			e.stalls[i].sentence = found.Summary
		}
	}
}

// quote takes the text of the first fatal error, which is read apart from the call that reported it.
func (r *Recorder) quote(entry messages.ErrorEntry) {
	e := &r.ending
	e.mu.Lock()
	defer e.mu.Unlock()
	if first := r.config.Liveness.FirstFatal(); e.fatalText == "" && first != nil && first.Error == entry.Type {
		e.fatalText = text.Printable(text.Cut(entry.Message, maxQuote))
	}
}

// Review works out again how the run would be judged if it ended now, and writes that down. It does both under the
// ending's mutex, so that an older standing never overtakes a newer.
func (r *Recorder) Review() {
	if r == nil {
		return
	}
	e, node, liveness := &r.ending, r.config.Node, r.config.Liveness
	e.mu.Lock()
	defer e.mu.Unlock()
	e.dropHealed(node, liveness)
	e.followFailure(node, liveness, r.config.Ready)
	var diagnosis messages.Diagnosis
	if e.failure != nil {
		diagnosis = r.diagnoseEnding(*e.failure)
	}
	standing, decided := postmortem.Standing{State: node.Life().State()}, liveness.Ending()
	if e.fatal != "" {
		standing.Trouble, standing.Cause, standing.Error = messages.EndedFatal, e.fatal+rules.Prefixed(": ", e.fatalText), e.fatalText
	} else if decided.Stalled && len(e.stalls) > 0 { // a stall whose restart is put off has not ended the run
		first := slices.MinFunc(e.stalls, func(a, b heldStall) int { return rules.Blame(a.work.Stall) - rules.Blame(b.work.Stall) })
		standing.Trouble, standing.Cause = messages.EndedStalled, first.sentence
	}
	if standing.Trouble != "" {
		standing.Diagnosis = diagnosis
	}
	r.disks.stand(standing, decided.Memory)
}

func (e *ending) followFailure(node Node, liveness Liveness, ready func() bool) {
	life := node.Life()
	if liveness.Live(life) {
		if !liveness.Ending().Stalled {
			e.failure = nil
		}
		return
	}
	if verdict, details := liveness.Read(); verdict.Status == messages.Down {
		trouble := rules.Trouble{Path: messages.PathLiveness, Kind: messages.KindLiveness, Verdict: verdict, Details: details, Began: node.Wall()}
		e.failure = &failure{trouble, ready()}
	}
}

func (e *ending) dropHealed(node Node, liveness Liveness) {
	life := node.Life()
	if len(e.stalls) == 0 || !life.Armed() {
		return
	}
	holding := map[evidence.Stuck]bool{}
	for shown := range liveness.Readings(life) {
		holding[stuckIn(shown.StallReport)] = shown.Holds()
	}
	if node.Life().Epoch() == life.Epoch() { // otherwise a drain has zeroed the clocks while they were read
		e.stalls = slices.DeleteFunc(e.stalls, func(s heldStall) bool { return !holding[s.work] })
	}
}
