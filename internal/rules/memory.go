package rules

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/messages"
)

const (
	// MaxRemembered bounds the stalls in a node's memory. The latest stalls are kept.
	MaxRemembered = 16
	// MaxRetryAfter caps the wait after restarts that did not help. Each node then adds some time of its own to the
	// wait.
	MaxRetryAfter = 6 * time.Hour
	// GoodStretches says when a stall is forgotten: its work must go well for this many times the stall's timeout.
	GoodStretches = 5
)

// StallID tells one stall from another, across runs and across nodes.
type StallID struct {
	Kind   messages.StallKind `json:"kind"`
	Source string             `json:"source,omitempty"`
	Place  string             `json:"place,omitempty"` // where the work waits; empty if that is not known
}

// ID returns the identity of the stall.
func (r StallReport) ID() StallID { return StallID{r.Kind, r.Source, r.Finding.Place} }

// Same reports whether two stalls may be the same stall. A place that is not known matches every place.
func (id StallID) Same(other StallID) bool {
	return id.sameWork(other) && (id.Place == other.Place || id.Place == "" || other.Place == "")
}

func (id StallID) sameWork(other StallID) bool {
	return id.Kind == other.Kind && id.Source == other.Source
}

// Remembered is a stall that the node has been restarted for.
type Remembered struct {
	StallID
	Restarts   int              `json:"restarts"`
	HoldsAfter messages.Seconds `json:"holdsAfterSeconds"`
}

// Memory lists the stalls that one run of the process hands on to the next, the latest first. It is never changed in
// place.
type Memory []Remembered

// recollection is the memory that a run began with. The run forgets each stall once that stall's work has gone well for
// long enough.
type recollection struct {
	stalls Memory
	worked [MaxRemembered]time.Duration // for how long each stall's work has gone well; Never once it is forgotten
}

func recollect(memory Memory) recollection {
	valid := slices.DeleteFunc(slices.Clone(memory), func(m Remembered) bool { return m.Restarts < 1 })
	return recollection{stalls: valid[:min(len(valid), MaxRemembered)]}
}

// work counts a stretch of time in which the node was ready. The stretch counts for each remembered stall whose work
// was not suspected.
func (r *recollection) work(length, stallTimeout time.Duration, stalls []StallReport) {
	for i, m := range r.stalls {
		if slices.ContainsFunc(stalls, func(s StallReport) bool { return s.Suspected && m.sameWork(s.ID()) }) {
			continue
		}
		r.worked[i] = later(r.worked[i], length)
		if r.worked[i].Seconds() >= GoodStretches*max(float64(m.HoldsAfter), stallTimeout.Seconds()) {
			r.worked[i] = Never
		}
	}
}

func (r *recollection) left() (memory Memory) {
	for i, m := range r.stalls {
		if r.worked[i] != Never {
			memory = append(memory, m)
		}
	}
	return memory
}

func (m Memory) restartsFor(id StallID) (restarts int) {
	for _, remembered := range m {
		if remembered.Same(id) {
			restarts = max(restarts, remembered.Restarts)
		}
	}
	return restarts
}

// wait returns how long the restart for the stalls that hold must wait, and how many restarts have not cured them. The
// wait does not include the time that each node adds. It is zero if any stall is new, since a restart may cure that
// stall. Work that only piles up behind a remembered stall is not a new stall.
func (m Memory) wait(stalls []StallReport, usual time.Duration) (wait time.Duration, restarts int) {
	for _, s := range stalls {
		if !s.Holds() {
			continue
		}
		before := 0
		for _, other := range stalls {
			if other.ID() == s.ID() || s.pilesUpBehind(other) {
				before = max(before, m.restartsFor(other.ID()))
			}
		}
		if before == 0 {
			return 0, 0
		}
		wait, restarts = max(wait, Doubled(cmp.Or(s.RetryAfter, usual), before-1)), max(restarts, before)
	}
	return wait, restarts
}

func (r StallReport) pilesUpBehind(other StallReport) bool {
	if r.Finding.Queued {
		return other.Kind == messages.StallDispatcher && other.Suspected
	}
	return other.Finding.Place != "" && other.Finding.Place == r.Finding.Place
}

// Doubled returns the wait after a restart that did not help: retryAfter, doubled for each earlier such restart, up to
// [MaxRetryAfter].
func Doubled(retryAfter time.Duration, doublings int) time.Duration {
	return min(times(retryAfter, float64(uint64(1)<<min(doublings, 63))), MaxRetryAfter)
}

// expects reports whether some suspected stall is remembered, so that its restart will have to wait.
func (m Memory) expects(stalls []StallReport) bool {
	return slices.ContainsFunc(stalls, func(s StallReport) bool { return s.Suspected && m.restartsFor(s.ID()) > 0 })
}

// afterRestart returns the memory for the next run, if the node is restarted now. The memory includes stalls that are
// only suspected. Otherwise such a stall would come to hold during the next run's wait, look new, and end the wait.
func (m Memory) afterRestart(stalls []StallReport) (next Memory) {
	for _, holding := range [...]bool{true, false} {
		for _, s := range stalls {
			if s.Holds() == holding && (holding || s.Suspected && !s.Held) {
				next = append(next, Remembered{s.ID(), m.restartsFor(s.ID()) + 1, seconds(later(s.Timeout, s.Slack))})
			}
		}
	}
	again := next
	for _, earlier := range m {
		if again.restartsFor(earlier.StallID) == 0 {
			next = append(next, earlier)
		}
	}
	return next[:min(len(next), MaxRemembered)]
}

func (m Memory) shown() (shown []messages.RememberedStall) {
	for _, r := range m {
		shown = append(shown, messages.RememberedStall{Kind: r.Kind, Source: r.Source, Place: r.Place, Restarts: r.Restarts})
	}
	return shown
}
