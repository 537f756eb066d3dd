package messages

import "time"

// Status is how well a component is doing. The zero value is no status at all.
type Status string

// The statuses, from best to worst.
const (
	Up       Status = "UP"
	Degraded Status = "DEGRADED"
	Down     Status = "DOWN"
)

// WorseThan reports whether s is graver than other. An unknown status ranks with Down.
func (s Status) WorseThan(other Status) bool { return s.gravity() > other.gravity() }

func (s Status) gravity() int {
	switch s {
	case Up:
		return 0
	case Degraded:
		return 1
	default:
		return 2
	}
}

// Verdict is a status with its explanation. Reason and Message are empty when the status is Up.
type Verdict struct {
	Status  Status `json:"status"`
	Reason  Reason `json:"reason,omitempty"`
	Message string `json:"message,omitempty"` // one sentence for a person; its wording may change
}

// Check is one line of a readiness or liveness probe.
type Check struct {
	Name   string `json:"name"`
	Passed bool   `json:"passed"`
	Reason Reason `json:"reason,omitempty"` // why the check failed
}

// Outcome says whether the node is ready, or whether it is live, and lists the checks behind the answer.
type Outcome struct {
	Verdict         // Up or Down, explained by the first check that failed
	Checks  []Check `json:"checks"`
}

// Seconds is a length of time that reads as a plain number in JSON.
type Seconds float64

// Duration returns the length of time as a [time.Duration].
func (s Seconds) Duration() time.Duration { return time.Duration(float64(s) * float64(time.Second)) }
