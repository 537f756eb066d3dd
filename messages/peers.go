package messages

import "time"

// PeersDetails say which other nodes this node hears from. Each list of names is sorted, and has at most 32 names.
type PeersDetails struct {
	Address string `json:"address"` // where other nodes reach this node's gossip

	InReach     PeerList `json:"inReach"`
	Unreachable PeerList `json:"unreachable"` // the peers that fell silent within the last hour, without notice
	Restarting  PeerList `json:"restarting"`  // the peers that were restarted for a stall, and are not back at work
	Stalled     PeerList `json:"stalled"`     // the peers in reach on which a stall holds

	// FailingHere are the paths of the stores that are DOWN on this node alone, and work for a peer.
	FailingHere []string `json:"failingHere,omitempty"`
	// Dropped counts the peers' messages that could not be used. The keys are "malformed", "oversized" and
	// "unknown_version".
	Dropped map[string]int64 `json:"dropped"`
}

// PeerList counts some of a node's peers, and names up to 32 of them.
type PeerList struct {
	Count int      `json:"count"`
	Names []string `json:"names,omitempty"`
}

// SharedStall describes a stall that holds on this node, and that its peers have too.
type SharedStall struct {
	Peers int `json:"peers"` // how many peers in reach have the same stall, or suspect it

	// First is the node that was last restarted to learn whether a restart helps. First is empty if that node is not
	// known.
	First   string         `json:"first,omitempty"`
	Outcome RestartOutcome `json:"outcome,omitempty"`
	// FailedTrials counts the trial restarts in a row after which the node stalled again, or did not come back.
	FailedTrials int `json:"failedTrials,omitempty"`
	// LastFailure says which of the two it was the last time, and LastFailureOn names the node. They are empty if
	// this node has not heard.
	LastFailure   RestartOutcome `json:"lastFailure,omitempty"`
	LastFailureOn string         `json:"lastFailureOn,omitempty"`

	WaitsFor  PeerList  `json:"waitsFor,omitzero"`  // the peers whose turn to restart comes before this node's
	NextTrial time.Time `json:"nextTrial,omitzero"` // when one more node is restarted, after a trial that did not help
}

// RestartOutcome is the result of restarting one node for a stall that several nodes have. Later releases may add
// outcomes.
type RestartOutcome string

// The outcomes.
const (
	OutcomePending      RestartOutcome = "pending"
	OutcomeCured        RestartOutcome = "cured"
	OutcomeStalledAgain RestartOutcome = "stalled_again"
	OutcomeNotBack      RestartOutcome = "not_back" // the node was not back at work in time
)
