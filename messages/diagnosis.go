package messages

// Diagnosis says what is wrong, whether a restart helps, and what to do next. The wording of its sentences may change.
type Diagnosis struct {
	// Summary names the root cause, says when it began, and says how it affects the service.
	Summary      string       `json:"summary"`
	NextStep     string       `json:"nextStep"`
	RestartHelps RestartHelps `json:"restartHelps"`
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
