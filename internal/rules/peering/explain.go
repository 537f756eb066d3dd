package peering

import (
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

// namesShown bounds each list of peers in a report.
const namesShown = 32

var outcomes = map[TrialOutcome]messages.RestartOutcome{
	pending: messages.OutcomePending, notBack: messages.OutcomeNotBack, cured: messages.OutcomeCured, stalledAgain: messages.OutcomeStalledAgain,
}

func (f *Fleet) unheard(wait bool) rules.Turn {
	return rules.Turn{Wait: wait, AtMost: f.maxDelay(), Why: "its peers have yet to hear of the trouble"}
}

// explain describes the node's turn for the report.
func (f *Fleet) explain(now rules.Stamp, q lineUp, mayGo bool) rules.Turn {
	turn := f.unheard(!mayGo)
	if q.sharers == 0 && len(q.restarting) == 0 {
		return turn
	}
	shared := &messages.SharedStall{Peers: q.sharers, Outcome: outcomes[q.trial.Outcome], FailedTrials: int(q.trial.failures())}
	if shared.Outcome != "" {
		shared.First = f.nameOf(q.trial.Node)
	}
	if shared.FailedTrials > 0 && q.failure.Outcome != untried {
		shared.LastFailure, shared.LastFailureOn = outcomes[q.failure.Outcome], f.nameOf(q.failure.Node)
	}
	turn.Shared = shared
	if mayGo {
		return turn
	}
	if now.At >= q.nextTrial {
		shared.WaitsFor = f.waitsFor(q, shared.First)
	}
	// Each new wording is a line in the log, so the text avoids names that change from turn to turn.
	switch {
	case now.At < q.nextTrial:
		shared.NextTrial = now.Wall.Add(q.nextTrial - now.At).Truncate(time.Second)
		turn.Why = "its peers have the same trouble, and " + rules.FailedTrialsInWords(shared)
	case q.trial.Outcome == pending:
		turn.Why = "it is not known yet whether a restart cures the same trouble on " + rules.PeerInWords(shared.First)
	case q.trial.Outcome == cured:
		turn.Why = "a restart has cured the same trouble on a peer, and the rest follow a quarter of the fleet at a time"
	default:
		turn.Why = "its peers have the same trouble, and one goes first"
	}
	return turn
}

func (f *Fleet) waitsFor(q lineUp, first string) messages.PeerList {
	switch before := slices.Concat(q.restarting, q.asking); {
	case len(before) > 0:
		return listOf(before)
	case q.relapsing != nil && q.relapsing != &f.self:
		return listOf([]*peer{q.relapsing})
	case q.trial.Outcome == pending && first != "" && first != f.self.name:
		return messages.PeerList{Count: 1, Names: []string{first}}
	case q.next != nil && !f.self.digest.Flags.has(Asks):
		return listOf([]*peer{q.next})
	default:
		return messages.PeerList{}
	}
}

func (f *Fleet) nameOf(node Hash) string {
	if node == f.self.hash {
		return f.self.name
	}
	if i := slices.IndexFunc(f.peers, func(p *peer) bool { return p.hash == node }); i >= 0 {
		return f.peers[i].name
	}
	return ""
}

func listOf(peers []*peer) (list messages.PeerList) {
	for _, p := range peers {
		if i, _ := slices.BinarySearch(list.Names, p.name); i < namesShown {
			list.Names = slices.Insert(list.Names[:min(len(list.Names), namesShown-1)], i, p.name)
		}
	}
	list.Count = len(peers)
	return list
}
