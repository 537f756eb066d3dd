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
	Failures     int64     `json:"failures"`              // the failed calls and probes within failureWindow
	LastError    string    `json:"lastError,omitempty"`
	// FailingOperations are the sorted names of the operations whose latest call failed within failureWindow.
	FailingOperations []string   `json:"failingOperations"`
	Calls             CallCounts `json:"calls"`

	// Dependency says that the store is another service, such as the server of a watched HTTP client.
	Dependency bool `json:"dependency,omitempty"`
	// TroubleSince is the first failure of the latest trouble. Unlike FailingSince, a passing probe does not move it.
	TroubleSince time.Time `json:"troubleSince,omitzero"`
	// TroubleEnded is when that trouble ended, and zero while it lasts. If it is set, LastError has cleared.
	TroubleEnded time.Time `json:"troubleEnded,omitzero"`

	// DoubtfulOperations are the operations that return only errors which may be the caller's fault or the store's.
	DoubtfulOperations []string `json:"doubtfulOperations,omitempty"`
	// ServerWait is the store's own explanation of why this node's calls do not return, such as a wait for a lock.
	ServerWait string `json:"serverWait,omitempty"`
	// Unconfirmed says that calls time out or hang, while neither a probe nor the store itself confirms any trouble.
	// The fault may then be this node's.
	Unconfirmed bool `json:"unconfirmed,omitempty"`
	// ProbeLockedAt is the line, such as "store.go:41", at which a probe that does not return waits on a mutex.
	ProbeLockedAt string `json:"probeLockedAt,omitempty"`

	// FailureShare is the share of the calls within failureWindow that failed. It is given only for an HTTP client
	// that has called more than one host.
	FailureShare float64 `json:"failureShare,omitempty"`
	// FailingHosts lists up to 16 hosts that such an HTTP client fails to reach. The host with the most failures is
	// first.
	FailingHosts []FailingHost `json:"failingHosts,omitempty"`
}

// FailingHost is a host to which calls have failed.
type FailingHost struct {
	Host     string `json:"host"`
	Failures int64  `json:"failures"` // the failed calls within failureWindow
}

// CallCounts count the calls to a store since the store was added. An error that the host marks as an answer, such as
// "not found", counts as a success.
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
	Handover   bool       `json:"handover"` // Owned differs from Share
	LeaseStore LeaseStore `json:"leaseStore"`
}

// LeaseStore describes the store that holds a lease group's leases. Each group that uses the store shows it.
type LeaseStore struct {
	Name string `json:"name"`
	Verdict
	StoreDetails
}

// TopicDetails describe the node's part in a topic.
type TopicDetails struct {
	State        TopicState `json:"state"`
	Standby      bool       `json:"standby"`
	JoinFailures int64      `json:"joinFailures"` // the failed attempts to join since the topic was last READING
	LastError    string     `json:"lastError,omitempty"`
}

// ExecutorDetails describe the commands in flight. Commands are counted in named groups. Contexts has the details of
// each group, and StuckContext names the group that has been stuck longest, if any is stuck.
type ExecutorDetails struct {
	CommandsInFlight int64                     `json:"commandsInFlight"`
	MaxInFlight      int                       `json:"maxInFlight"`
	Contexts         map[string]ContextDetails `json:"contexts"`
	StuckContext     string                    `json:"stuckContext,omitempty"`
}

// ContextDetails describe one group of commands. The name has nothing to do with package context.
type ContextDetails struct {
	CommandsInFlight int64 `json:"commandsInFlight"`
	AppendsQueued    int64 `json:"appendsQueued"`

	FailureShare float64 `json:"failureShare,omitempty"` // the share of commands that failed within failureWindow
}

// ActorsDetails describe the watched actors of one kind.
type ActorsDetails struct {
	Critical       bool  `json:"critical"`
	Count          int   `json:"count"`
	DeepestMailbox int   `json:"deepestMailbox"`
	Restarts       int64 `json:"restarts"`
	// WorstPID is the actor that has been stuck longest. If no actor is stuck, it is the last one to panic, then one
	// that leaves requests unanswered, and then the one with the most mail.
	WorstPID     string  `json:"worstPid,omitempty"`
	StuckMessage string  `json:"stuckMessage,omitempty"` // the type of the message in which that actor is stuck
	StuckFor     Seconds `json:"stuckSeconds,omitempty"`
	LastError    string  `json:"lastError,omitempty"`

	GivenUp string `json:"givenUp,omitempty"` // the first few actors that their supervisors stopped for good, comma-separated

	Backlog *Backlog `json:"backlog,omitempty"` // the worst backlog of any actor

	// The remaining fields are set only if the whole actor system is watched.
	Requests     *ActorRequests   `json:"requests,omitempty"`
	Unanswered   *Unanswered      `json:"unanswered,omitempty"`
	Cycle        string           `json:"cycle,omitempty"`        // who awaits whom, if requests time out in a cycle
	RequestCycle *RequestCycle    `json:"requestCycle,omitempty"` // the same cycle, link by link
	DeadLetters  *DeadLetters     `json:"deadLetters,omitempty"`  // set only in the component "actors/system"
	Unwatched    *UnwatchedActors `json:"unwatched,omitempty"`    // set only in the component "actors/system"
}

// ConditionDetails describe a condition.
type ConditionDetails struct {
	Required  bool   `json:"required"`
	LastError string `json:"lastError,omitempty"`
}
