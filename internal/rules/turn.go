package rules

import (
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
		return inWords(peers.Names)
	}
	return inWords(append(peers.Names[:most:most], fmt.Sprint(peers.Count-most, " others")))
}

// FailedTrialsInWords returns a clause that says why the next trial for a shared stall has to wait.
func FailedTrialsInWords(s *messages.SharedStall) string {
	failed := "a restart for it did not help"
	switch {
	case s.Outcome == messages.OutcomeNotBack:
		failed = "the last node that was restarted for it is not back at work"
	case s.FailedTrials > 1:
		failed = fmt.Sprint(s.FailedTrials, " restarts for it did not help")
	}
	if s.NextTrial.IsZero() {
		return failed
	}
	return fmt.Sprintf("%s, so one more node is tried at %s", failed, timeInWords(s.NextTrial))
}

// FailingHereInWords returns a sentence about the stores that fail for this node alone.
func FailingHereInWords(paths []string) string {
	return fmt.Sprintf("Only this node finds %s DOWN, and its peers do not: the fault is this node's, or its network's.", inWords(paths))
}
