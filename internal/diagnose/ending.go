package diagnose

import (
	"slices"
	"sync"

	"github.com/nodehealth/nodehealth/internal/postmortem"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/text"
	"github.com/nodehealth/nodehealth/messages"
)

// maxQuote bounds the part of a fatal error's text that goes into the cause.
const maxQuote = 300

// ending works out how the run would be judged if it ended now.
type ending struct {
	node     Node
	liveness Liveness
	ready    func() bool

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

type stallID struct {
	kind   messages.StallKind
	source string
}

type heldStall struct {
	stallID
	sentence string
}

func (e *ending) stalled(id stallID, sentence string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.stalls = append(slices.DeleteFunc(e.stalls, func(s heldStall) bool { return s.stallID == id }), heldStall{id, sentence})
}

// explain replaces the sentence of a stall or a fatal error with that of its evidence, which has the file and line.
func (e *ending) explain(found messages.Evidence) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if found.Trigger == messages.ReasonFatal {
		e.fatal = found.Summary
	}
	for i, s := range e.stalls {
		if found.Trigger == messages.ReasonStalled && s.stallID == (stallID{found.Stall, found.Source}) {
			e.stalls[i].sentence = found.Summary
		}
	}
}

// quote takes the text of the first fatal error, which is read apart from the call that reported it.
func (e *ending) quote(entry messages.ErrorEntry) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if first := e.liveness.FirstFatal(); e.fatalText == "" && first != nil && first.Error == entry.Type {
		e.fatalText = text.Printable(text.Cut(entry.Message, maxQuote))
	}
}

// review works out the run's standing. It calls tell under the mutex, so that an older standing never overtakes a newer.
func (e *ending) review(diagnose func(failure) messages.Diagnosis, tell func(postmortem.Standing, rules.Memory)) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.dropHealed()
	var diagnosis messages.Diagnosis
	e.followFailure()
	if e.failure != nil {
		diagnosis = diagnose(*e.failure)
	}
	standing, decided := postmortem.Standing{State: e.node.Life().State()}, e.liveness.Ending()
	if e.fatal != "" {
		standing.Trouble, standing.Cause, standing.Error = messages.EndedFatal, e.fatal, e.fatalText
		if e.fatalText != "" {
			standing.Cause += ": " + e.fatalText
		}
	} else if decided.Stalled && len(e.stalls) > 0 { // a stall whose restart is put off has not ended the run
		first := slices.MinFunc(e.stalls, func(a, b heldStall) int { return rules.Blame(a.kind) - rules.Blame(b.kind) })
		standing.Trouble, standing.Cause = messages.EndedStalled, first.sentence
	}
	if standing.Trouble != "" {
		standing.Diagnosis = diagnosis
	}
	tell(standing, decided.Memory)
}

func (e *ending) followFailure() {
	life := e.node.Life()
	if e.liveness.Live(life) {
		if !e.liveness.Ending().Stalled {
			e.failure = nil
		}
		return
	}
	if verdict, details := e.liveness.Read(); verdict.Status == messages.Down {
		trouble := rules.Trouble{Path: messages.PathLiveness, Kind: messages.KindLiveness, Verdict: verdict, Details: details, Began: e.node.Wall()}
		e.failure = &failure{trouble, e.ready()}
	}
}

func (e *ending) dropHealed() {
	life := e.node.Life()
	if len(e.stalls) == 0 || !life.Armed() {
		return
	}
	holding := map[stallID]bool{}
	for shown := range e.liveness.Readings(life) {
		holding[stallID{shown.Kind, shown.Source}] = shown.Holds()
	}
	if e.node.Life().Epoch() == life.Epoch() { // otherwise a drain has zeroed the clocks while they were read
		e.stalls = slices.DeleteFunc(e.stalls, func(s heldStall) bool { return !holding[s.stallID] })
	}
}
