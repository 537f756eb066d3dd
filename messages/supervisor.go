package messages

import (
	"log/slog"
	"time"
)

// SupervisorState is the state of a supervisor, which watches a loop that ingests a stream.
type SupervisorState string

// The states of a supervisor.
const (
	SupervisorWaitingToRun    SupervisorState = "WAITING_TO_RUN"
	SupervisorConnecting      SupervisorState = "CONNECTING_TO_STREAM"
	SupervisorDiscovering     SupervisorState = "DISCOVERING_INITIAL_TASKS"
	SupervisorCreatingTasks   SupervisorState = "CREATING_TASKS"
	SupervisorRunning         SupervisorState = "RUNNING"
	SupervisorUnableToConnect SupervisorState = "UNABLE_TO_CONNECT_TO_STREAM"
	SupervisorLostContact     SupervisorState = "LOST_CONTACT_WITH_STREAM"
	SupervisorUnhealthy       SupervisorState = "UNHEALTHY"
	SupervisorSuspended       SupervisorState = "SUSPENDED"
	SupervisorShuttingDown    SupervisorState = "SHUTTING_DOWN"
)

// SupervisorStates returns every state of a supervisor.
func SupervisorStates() []SupervisorState {
	return []SupervisorState{
		SupervisorWaitingToRun, SupervisorConnecting, SupervisorDiscovering, SupervisorCreatingTasks,
		SupervisorRunning, SupervisorUnableToConnect, SupervisorLostContact, SupervisorUnhealthy,
		SupervisorSuspended, SupervisorShuttingDown,
	}
}

// Phase is a step of a supervisor's run.
type Phase string

// The phases of a run, in order.
const (
	PhaseConnect  Phase = "connect"
	PhaseDiscover Phase = "discover"
	PhaseCreate   Phase = "create"
)

// SupervisorDetails describe a supervisor.
type SupervisorDetails struct {
	State         SupervisorState `json:"state"`
	Required      bool            `json:"required"`
	Phase         Phase           `json:"phase,omitempty"` // the phase of the run that is under way
	EverConnected bool            `json:"everConnected"`
	Blocked       bool            `json:"blocked"`            // the supervisor is Down
	NeedsOperator bool            `json:"needsOperator"`      // an error that no retry will fix; cleared by recovery or Resume
	FailedRuns    int64           `json:"failedRuns"`         // the failed runs in a row
	Recovery      string          `json:"recovery,omitempty"` // the successes so far, such as "1 of 3", while it is unhealthy
	Errors        int             `json:"errors"`             // how many errors are stored
	ErrorsTotal   int64           `json:"errorsTotal"`        // how many errors there have ever been
	LastError     string          `json:"lastError,omitempty"`

	OverdueTasks string `json:"overdueTasks,omitempty"` // the names of the first few overdue tasks, comma-separated
}

// LogRecord is one record that passed through a supervisor's log handler.
type LogRecord struct {
	At      time.Time  `json:"at,omitzero"`
	Level   slog.Level `json:"level"`
	Message string     `json:"message"`
	// Attributes are flattened: a group's name is joined to its keys with dots.
	Attributes map[string]string `json:"attributes,omitempty"`
}
