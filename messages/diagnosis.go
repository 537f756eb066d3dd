package messages

import "time"

// Diagnosis is what someone who is paged needs first. The wording of its sentences may change. In them, times are
// in UTC as RFC 3339, names are in double quotes, and commands are in backticks.
type Diagnosis struct {
	// Summary says what is wrong and since when, what that does to the service, and when liveness will fail.
	Summary string `json:"summary"`
	// NextStep says whether to restart the node now, and then what to do first.
	NextStep     string       `json:"nextStep"`
	RestartHelps RestartHelps `json:"restartHelps"`

	// Component is the path of the root cause. For work that stands still it is "liveness", which may still be Up.
	Component string `json:"component,omitempty"`
	// Stall is the kind of the [StallClock] that measures the root cause, if one does. That clock has the wait chain.
	Stall StallKind `json:"stall,omitempty"`
	// Since is when the trouble began, as far as that is known.
	Since time.Time `json:"since,omitzero"`
	// RestartAt is the earliest time at which liveness fails if nothing changes. It is zero if no time is known,
	// and once liveness has failed.
	RestartAt time.Time `json:"restartAt,omitzero"`
}

// RestartHelps says whether restarting the process would end the trouble.
type RestartHelps string

// The answers to whether a restart helps.
const (
	RestartHelpsYes     RestartHelps = "yes"
	RestartHelpsNo      RestartHelps = "no"
	RestartHelpsUnknown RestartHelps = "unknown"
)

// String gives the whole diagnosis as one paragraph.
func (d Diagnosis) String() string {
	return d.Summary + " " + d.RestartHelps.Sentence() + " " + d.NextStep
}

// Sentence returns the answer as a sentence, such as "A restart will help."
func (r RestartHelps) Sentence() string {
	switch r {
	case RestartHelpsYes:
		return "A restart will help."
	case RestartHelpsNo:
		return "A restart will not help."
	default:
		return "It is not known whether a restart will help."
	}
}
