package rules

import (
	"cmp"
	"fmt"
	"time"

	"github.com/nodehealth/nodehealth/messages"
)

// Peers says whether it is this node's turn to restart. Package peering implements it.
type Peers interface {
	Turn(now Stamp, own Standing) Turn
}

// Standing is what the peers' rule is told about its own node.
type Standing struct {
	Life         Life
	Ready        bool
	Stalls       []StallReport // includes at least every stall that shows in the report
	HoldingSince time.Duration // when some stall came to hold, or Never
	// Passes says that something else puts the restart off, so the node must not use up a turn that a peer could take.
	Passes    bool
	Remembers bool // the node was lately restarted for some stall

	StallTimeout, RetryAfter time.Duration // the runtime's thresholds, without overrides
}

// Turn is the peers' answer. The zero value puts nothing off.
type Turn struct {
	Wait     bool          // a stall that holds, or is about to, must wait
	AtMost   time.Duration // the longest wait, counted from when the stall came to hold
	Why      string        // the reason to wait, as a clause
	Shared   *messages.SharedStall
	Deadline time.Duration // when the answer can change without any news
}

// PeersInWords names a few peers, and counts the rest.
func PeersInWords(peers messages.PeerList) string {
	const most = 3
	if peers.Count <= most+1 || len(peers.Names) < most {
		return namesInWords(peers.Names)
	}
	return inWords(append(quoted(peers.Names[:most]), fmt.Sprint(peers.Count-most, " others")))
}

// PeerInWords names a peer whose name may not be known.
func PeerInWords(name string) string { return cmp.Or(named("", name), "a peer") }

// FailedTrialsInWords is a clause on a shared stall that restarts have not cured so far.
func FailedTrialsInWords(s *messages.SharedStall) string {
	failed := "no restart has been seen to cure it yet"
	switch s.LastFailure {
	case messages.OutcomeNotBack:
		failed = PeerInWords(s.LastFailureOn) + " has not come back from its restart, so nothing is known yet"
	case messages.OutcomeStalledAgain:
		failed = "a restart did not cure it on " + PeerInWords(s.LastFailureOn)
	}
	if s.NextTrial.IsZero() {
		return failed
	}
	return fmt.Sprintf("%s; one more node is restarted at %s", failed, timeInWords(s.NextTrial))
}

// FailingHereInWords returns a sentence about the stores that fail for this node alone.
func FailingHereInWords(paths []string) string {
	return fmt.Sprintf("Only this node cannot use %s, so the fault is in this node or its network.", namesInWords(paths))
}
