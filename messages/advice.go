package messages

// Advice proposes thresholds from what one run of a node has come through.
type Advice struct {
	Node    string  `json:"node"`
	Watched Seconds `json:"watchedSeconds"`
	// Standstills and Outages have the longest of each source of work and of each store, the longest first.
	Standstills []Standstill `json:"standstills"`
	Outages     []Outage     `json:"outages"`
	Proposals   []Proposal   `json:"proposals"`
}

// Standstill is work that stood still, with no store to blame, and then moved.
type Standstill struct {
	Kind    StallKind `json:"kind"`
	Source  string    `json:"source,omitempty"` // as in [StallClock]
	Length  Seconds   `json:"seconds"`
	Unclear bool      `json:"unclear,omitempty"` // so it was for trialAfter to judge, and not stallTimeout
}

// Outage is a time for which a store failed, before it answered again.
type Outage struct {
	Store  string  `json:"store"` // its path
	Length Seconds `json:"seconds"`
}

// Proposal is a value for one option. It may be the one in force.
type Proposal struct {
	Option string `json:"option"` // its key, such as "stallTimeout"
	// For names the work or the store, if that has a value of its own. It is empty for the node's.
	For      string  `json:"for,omitempty"`
	Current  Seconds `json:"currentSeconds"`
	Proposed Seconds `json:"proposedSeconds"`
	Why      string  `json:"why"` // a clause, whose wording may change
}
