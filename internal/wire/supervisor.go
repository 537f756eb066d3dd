package wire

import (
	"time"

	"github.com/nodehealth/nodehealth/messages"
)

// SupervisorSummary is an element of /supervisor?state=true.
type SupervisorSummary struct {
	ID        string                   `json:"id"`
	State     messages.SupervisorState `json:"state"`
	Healthy   bool                     `json:"healthy"` // the supervisor is not DOWN
	Suspended bool                     `json:"suspended"`
}

// SupervisorStatus is the body of /supervisor/{id}/status.
type SupervisorStatus struct {
	ID             string            `json:"id"`
	GenerationTime time.Time         `json:"generationTime"`
	Payload        SupervisorPayload `json:"payload"`
}

// SupervisorPayload is all that is known of a supervisor.
type SupervisorPayload struct {
	messages.SupervisorDetails
	Healthy   bool `json:"healthy"`
	Suspended bool `json:"suspended"`
	messages.Verdict
	Since        time.Time         `json:"since,omitzero"`
	RecentErrors []SupervisorError `json:"recentErrors"` // oldest first
}

// SupervisorHealth is the body of /supervisor/{id}/health.
type SupervisorHealth struct {
	Healthy bool `json:"healthy"`
}

// SupervisorErrors is the body of /supervisor/{id}/errors.
type SupervisorErrors struct {
	SupervisorID string            `json:"supervisorId"`
	Errors       []SupervisorError `json:"errors"` // oldest first
}

// AllSupervisorErrors is the body of /supervisor/errors.
type AllSupervisorErrors struct {
	SupervisorErrors []SupervisorErrors `json:"supervisorErrors"` // every supervisor, sorted by id
}

// SupervisorError is a [messages.ErrorEntry] under the names that Apache Druid uses.
type SupervisorError struct {
	Timestamp         time.Time                `json:"timestamp"`
	ErrorMessage      string                   `json:"errorMessage"`
	ErrorType         string                   `json:"errorType"`
	SupervisorState   messages.SupervisorState `json:"supervisorState"`
	Phase             string                   `json:"phase"` // what the supervisor was trying to do
	InitialConnection bool                     `json:"initialConnection"`
	NeedsOperator     bool                     `json:"needsOperator"` // false if a retry may fix the error
	Ongoing           bool                     `json:"ongoing"`
	ClearedAt         time.Time                `json:"clearedAt,omitzero"`
	EarlierRun        bool                     `json:"earlierRun,omitempty"` // from before a restart
}

// SupervisorErrorKinds is the body of /supervisor/{id}/errors?types=M&last=N.
type SupervisorErrorKinds struct {
	SupervisorID string                `json:"supervisorId"`
	Kinds        []SupervisorErrorKind `json:"kinds"` // the most recently seen last
}

// SupervisorErrorKind is a [messages.ErrorKind] under the names of [SupervisorError].
type SupervisorErrorKind struct {
	ErrorType     string      `json:"errorType"`
	Phase         string      `json:"phase"`
	Count         int64       `json:"count"`
	Timestamps    []time.Time `json:"timestamps"` // oldest first
	ErrorMessage  string      `json:"errorMessage"`
	NeedsOperator bool        `json:"needsOperator"`
	Ongoing       bool        `json:"ongoing"`
	ClearedAt     time.Time   `json:"clearedAt,omitzero"`
}

// SupervisorLogs is the body of /supervisor/{id}/logs.
type SupervisorLogs struct {
	SupervisorID string               `json:"supervisorId"`
	Logs         []messages.LogRecord `json:"logs"` // oldest first
}
