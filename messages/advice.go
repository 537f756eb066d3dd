package messages

// Advice proposes thresholds, from the standstills and outages that a node has survived since it started.
type Advice struct {
	Node    string  `json:"node"`
	Watched Seconds `json:"watchedSeconds"`
	// Standstills has the longest standstill of each source of work, and Outages has the longest outage of each store.
	// Both lists put the longest first.
	Standstills []Standstill `json:"standstills"`
	Outages     []Outage     `json:"outages"`
	Proposals   []Proposal   `json:"proposals"`
}

// Standstill is a time for which some work stood still and then moved again, with no store to blame.
type Standstill struct {
	Kind    StallKind `json:"kind"`
	Source  string    `json:"source,omitempty"` // the name of the work, as in [StallClock]
	Length  Seconds   `json:"seconds"`
	Unclear bool      `json:"unclear,omitempty"` // the work was unclear, so trialAfter applied and not stallTimeout
}

// Outage is a time for which a store failed, before it answered again.
type Outage struct {
	Store  string  `json:"store"` // the store's path
	Length Seconds `json:"seconds"`
}

// Proposal is a value that is advised for one option. The value may be the one that is already in force.
type Proposal struct {
	Option string `json:"option"` // the option's key, such as "stallTimeout"
	// For names the work or the store that overrides the option. For is empty if the proposal is for the whole node.
	For      string  `json:"for,omitempty"`
	Current  Seconds `json:"currentSeconds"`
	Proposed Seconds `json:"proposedSeconds"`
	Why      string  `json:"why"` // the reason for a person to read; its wording may change
}
