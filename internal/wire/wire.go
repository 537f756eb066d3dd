// Package wire holds the JSON bodies of the HTTP routes that package messages has no type for. The
// handlers encode them and the command line decodes them, so the two cannot drift apart.
package wire

import "github.com/nodehealth/nodehealth/messages"

// Health is the body of /health and /health/PATH: a component with only its status, reason and
// children filled in.
type Health = messages.Component

// Problem is the body of every refusal of a JSON route.
type Problem struct {
	Error string `json:"error"`
}

// History is the body of /debug/health/history.
type History struct {
	Changes []messages.Change `json:"changes"` // oldest first
	Moves   []messages.Move   `json:"moves"`   // oldest first
}

// Errors is the body of /debug/health/errors.
type Errors struct {
	Components []messages.ErrorHistory `json:"components"` // sorted by path
}

// MaintenanceRequest is the body of a PUT to /debug/health/maintenance.
type MaintenanceRequest struct {
	For       string `json:"for"` // such as "30m"
	Reason    string `json:"reason"`
	Unready   bool   `json:"unready"`
	NoRestart bool   `json:"noRestart"`
}

// Maintenance is the body of the answers of /debug/health/maintenance.
type Maintenance struct {
	Node        string                `json:"node"`
	Maintenance *messages.Maintenance `json:"maintenance"` // nil if there is none
}

// The names of the events on /debug/health/events.
const (
	EventChange = "change" // its data is a messages.Change
	EventSample = "sample" // its data is a messages.Sample
	EventLost   = "lost"   // its data is a Lost
	EventPing   = "ping"   // its data is an empty object
)

// Lost counts the events that a slow reader of the stream has just missed.
type Lost struct {
	Lost int `json:"lost"`
}
