package messages

import "time"

// PeersDetails say which of the other nodes this one hears. Each list of names is sorted, and has 32 at most.
type PeersDetails struct {
	Address string `json:"address"` // at which the others reach this node's gossip

	InReach     PeerList `json:"inReach"`
	Unreachable PeerList `json:"unreachable"` // they fell silent within the last hour, and gave no notice
	Restarting  PeerList `json:"restarting"`  // for a stall, and not yet back at work
	Stalled     PeerList `json:"stalled"`     // those in reach on which some stall holds

	// FailingHere are the paths of the stores that are DOWN on this node alone, and work for a peer.
	FailingHere []string `json:"failingHere,omitempty"`
	// Dropped counts the digests that could not be used, by "malformed", "oversized" and "unknown_version".
	Dropped map[string]int64 `json:"dropped"`
}

// PeerList is some of a node's peers.
type PeerList struct {
	Count int      `json:"count"`
	Names []string `json:"names,omitempty"`
}

// SharedStall is what a node's peers know of a stall that holds on it.
type SharedStall struct {
	Peers int `json:"peers"` // how many in reach have it too, or suspect it

	// First is the node that was last restarted to try whether that helps, if it is known.
	First   string         `json:"first,omitempty"`
	Outcome RestartOutcome `json:"outcome,omitempty"`
	// FailedTrials counts such restarts in a row that did not help.
	FailedTrials int `json:"failedTrials,omitempty"`

	WaitsFor  PeerList  `json:"waitsFor,omitzero"`  // those whose turn comes before this node's
	NextTrial time.Time `json:"nextTrial,omitzero"` // when one more node is restarted, after one that did not help
}

// RestartOutcome is what came of restarting one node for a stall that several have. The set is open.
type RestartOutcome string

// The outcomes.
const (
	OutcomePending      RestartOutcome = "pending"
	OutcomeCured        RestartOutcome = "cured"
	OutcomeStalledAgain RestartOutcome = "stalled_again"
	OutcomeNotBack      RestartOutcome = "not_back" // the node was not back at work in time
)
