package messages

import "time"

// RoutesDetails describe the requests to one server.
type RoutesDetails struct {
	InFlight  int64                   `json:"inFlight"`
	Routes    map[string]RouteDetails `json:"routes"` // keyed by the route's pattern
	LastError string                  `json:"lastError,omitempty"`
	// Hint says that some routes are not told apart, and how to fix that. It is empty otherwise.
	Hint string `json:"hint,omitempty"`
}

// RouteDetails describe one route, which has a verdict of its own.
type RouteDetails struct {
	Verdict
	Requests     uint64  `json:"requests"`     // the requests that have ended since the server was added
	Failed       uint64  `json:"failed"`       // how many of those requests failed
	FailureShare float64 `json:"failureShare"` // the share of requests that failed within failureWindow
	StuckFor     Seconds `json:"stuckSeconds,omitempty"`
}

// JobDetails describe a job.
type JobDetails struct {
	Running     int       `json:"running"`
	Runs        uint64    `json:"runs"`   // the runs that have ended since the job was added
	Failed      uint64    `json:"failed"` // how many of those runs failed
	LastSuccess time.Time `json:"lastSuccess,omitzero"`
	Period      Seconds   `json:"periodSeconds,omitempty"`
	LastError   string    `json:"lastError,omitempty"`
}

// ListenerDetails describe a listener.
type ListenerDetails struct {
	Accepting bool   `json:"accepting"` // some goroutine waits in Accept
	Closed    bool   `json:"closed"`
	Accepted  uint64 `json:"accepted"`
	LastError string `json:"lastError,omitempty"`
}

// LoopDetails describe a loop that must last as long as the node.
type LoopDetails struct {
	Running   int    `json:"running"` // the calls of Loop with this name that have not returned
	Ended     uint64 `json:"ended"`   // the calls that have returned
	LastError string `json:"lastError,omitempty"`
}
