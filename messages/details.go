package messages

import "time"

// NodeDetails describe the node's lifecycle.
type NodeDetails struct {
	State   State  `json:"state"`
	Standby bool   `json:"standby"`
	Fatal   *Fatal `json:"fatal,omitempty"`

	Maintenance *Maintenance `json:"maintenance,omitempty"`
}

// StoreDetails describe a store, a secondary store or a lease store.
type StoreDetails struct {
	LastSuccess  time.Time `json:"lastSuccess,omitzero"`
	FailingSince time.Time `json:"failingSince,omitzero"` // the first failure since the last success
	Failures     int64     `json:"failures"`              // of calls and probes, within failureWindow
	LastError    string    `json:"lastError,omitempty"`
	// FailingOperations are the sorted names of those whose latest call failed within failureWindow.
	FailingOperations []string   `json:"failingOperations"`
	Calls             CallCounts `json:"calls"`

	// DoubtfulOperations return only errors that may be the caller's or the store's.
	DoubtfulOperations []string `json:"doubtfulOperations,omitempty"`
	// ServerWait is the store's own account of this node's calls that do not return.
	ServerWait string `json:"serverWait,omitempty"`
	// Unconfirmed says that calls time out or hang, while neither a probe nor the store itself confirms any trouble.
	// The fault may then be this node's.
	Unconfirmed bool `json:"unconfirmed,omitempty"`

	// FailureShare is the share of the calls within failureWindow that failed. It is given only for an HTTP client
	// that has called more than one host.
	FailureShare float64 `json:"failureShare,omitempty"`
	// FailingHosts lists up to 16 hosts of such a client, those with the most failures first.
	FailingHosts []FailingHost `json:"failingHosts,omitempty"`
}

// FailingHost is a host to which calls have failed.
type FailingHost struct {
	Host     string `json:"host"`
	Failures int64  `json:"failures"` // within failureWindow
}

// CallCounts are the host's calls since the store was added. An error that is an answer succeeded.
type CallCounts struct {
	Succeeded uint64 `json:"succeeded"`
	Failed    uint64 `json:"failed"`
	Cancelled uint64 `json:"cancelled"`
	Doubtful  uint64 `json:"doubtful,omitempty"`
}

// LeaseGroupDetails describe the node's part in a lease group. The lists are sorted.
type LeaseGroupDetails struct {
	Partitions int        `json:"partitions"`
	Running    bool       `json:"running"`
	Standby    bool       `json:"standby"`
	Owned      []int      `json:"owned"`
	Share      []int      `json:"share"`
	Members    []string   `json:"members"`
	Handover   bool       `json:"handover"` // owned differs from share
	LeaseStore LeaseStore `json:"leaseStore"`
}

// LeaseStore is a lease store, as each group that uses it shows it.
type LeaseStore struct {
	Name string `json:"name"`
	Verdict
	StoreDetails
}

// TopicDetails describe the node's part in a topic.
type TopicDetails struct {
	State        TopicState `json:"state"`
	Standby      bool       `json:"standby"`
	JoinFailures int64      `json:"joinFailures"` // since it was last READING
	LastError    string     `json:"lastError,omitempty"`
}

// ExecutorDetails describe the commands in flight.
type ExecutorDetails struct {
	CommandsInFlight int64                     `json:"commandsInFlight"`
	MaxInFlight      int                       `json:"maxInFlight"`
	Contexts         map[string]ContextDetails `json:"contexts"`
	StuckContext     string                    `json:"stuckContext,omitempty"`
}

// ContextDetails describe the commands of one context.
type ContextDetails struct {
	CommandsInFlight int64 `json:"commandsInFlight"`
	AppendsQueued    int64 `json:"appendsQueued"`

	FailureShare float64 `json:"failureShare,omitempty"` // of the commands that ended within failureWindow
}

// ActorsDetails describe the watched actors of one kind.
type ActorsDetails struct {
	Critical       bool    `json:"critical"`
	Count          int     `json:"count"`
	DeepestMailbox int     `json:"deepestMailbox"`
	Restarts       int64   `json:"restarts"`
	WorstPID       string  `json:"worstPid,omitempty"`     // stuck longest, else last to panic, else with the most mail
	StuckMessage   string  `json:"stuckMessage,omitempty"` // the type of the message that it is inside
	StuckFor       Seconds `json:"stuckSeconds,omitempty"`
	LastError      string  `json:"lastError,omitempty"`

	GivenUp string `json:"givenUp,omitempty"` // the first few actors whose supervisors gave them up, with commas between

	Backlog *Backlog `json:"backlog,omitempty"` // the worst

	// The rest is known only of a system that is watched as a whole.
	Requests    *ActorRequests   `json:"requests,omitempty"`
	Unanswered  *Unanswered      `json:"unanswered,omitempty"`
	Cycle       string           `json:"cycle,omitempty"`       // who awaits whom, if requests time out in a cycle
	DeadLetters *DeadLetters     `json:"deadLetters,omitempty"` // only in the component of the system itself
	Unwatched   *UnwatchedActors `json:"unwatched,omitempty"`   // likewise
}

// ConditionDetails describe a condition.
type ConditionDetails struct {
	Required  bool   `json:"required"`
	LastError string `json:"lastError,omitempty"`
}
