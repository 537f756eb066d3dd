package rules

import (
	"fmt"
	"time"

	"github.com/nodehealth/nodehealth/messages"
)

// Peers say whether it is a node's turn to restart. Package peering has their rule.
type Peers interface {
	Turn(now Stamp, own Standing) Turn
}

// Standing is what the peers' rule knows of its own node.
type Standing struct {
	Life         Life
	Ready        bool
	Stalls       []StallReport // those that show at least
	HoldingSince time.Duration // when some stall came to hold, or Never
	// Passes says that something else puts the restart off, so that the node must not take another's turn.
	Passes    bool
	Remembers bool // it has been restarted for some stall lately

	StallTimeout, RetryAfter time.Duration // the runtime's
}

// Turn is the peers' answer. The zero value puts nothing off.
type Turn struct {
	Wait     bool          // a stall that holds now, or is about to, must
	AtMost   time.Duration // from when it came to hold
	Why      string        // as a clause
	Shared   *messages.SharedStall
	Deadline time.Duration // when the answer can change with no news
}

// PeersInWords names a few, and counts the rest.
func PeersInWords(peers messages.PeerList) string {
	const most = 3
	if peers.Count <= most+1 || len(peers.Names) < most {
		return inWords(peers.Names)
	}
	return inWords(append(peers.Names[:most:most], fmt.Sprint(peers.Count-most, " others")))
}

// FailedTrialsInWords is a clause on a shared stall whose next trial has to wait.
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

// FailingHereInWords is a sentence on the stores that fail for this node alone.
func FailingHereInWords(paths []string) string {
	return fmt.Sprintf("Only this node finds %s DOWN, and its peers do not: the fault is this node's, or its network's.", inWords(paths))
}
