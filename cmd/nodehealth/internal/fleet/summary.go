package fleet

import (
	"cmp"
	"slices"
)

// summary is one round over the fleet.
type summary struct {
	Healthy     bool `json:"healthy"` // what exit code 0 says
	Ready       int  `json:"ready"`
	Live        int  `json:"live"`
	Unreachable int  `json:"unreachable"`

	Causes     []sharedCause `json:"causes"` // the gravest first, and then those on the most nodes
	Partitions []ownership   `json:"partitions"`
	Waits      []wait        `json:"waits,omitempty"` // who waits for whom
	// RepeatedIDs are the ids that more than one address gave: one node with two addresses, or two with one name.
	RepeatedIDs []string `json:"repeatedIds,omitempty"`
	Nodes       []node   `json:"nodes"` // in the order given
}

// sharedCause is a cause, and the nodes that have it.
type sharedCause struct {
	cause
	Nodes []string `json:"nodes"`
}

func summarise(nodes []node) summary {
	s := summary{Nodes: nodes, Causes: groupByCause(nodes), Partitions: ownerships(nodes), Waits: groupByWait(nodes)}
	addresses := map[string]int{}
	for _, n := range nodes {
		if !n.Reachable {
			s.Unreachable++
		}
		if n.Ready {
			s.Ready++
		}
		if n.Live {
			s.Live++
		}
		addresses[n.ID]++
		if n.ID != "" && addresses[n.ID] == 2 {
			s.RepeatedIDs = append(s.RepeatedIDs, n.ID)
		}
	}
	s.Healthy = s.Ready == len(nodes) && s.Live == len(nodes) && !slices.ContainsFunc(s.Partitions, ownership.broken)
	return s
}

func groupByCause(nodes []node) []sharedCause {
	// Where one node says only "stores", the others' "stores/events" joins it, or one outage would read as two.
	open := map[cause]bool{}
	for _, n := range nodes {
		for _, c := range n.Causes {
			open[c] = open[c] || n.Limited != ""
		}
	}
	holders := map[cause][]string{}
	for _, n := range nodes {
		counted := map[cause]bool{}
		for _, c := range n.Causes {
			if open[c.coarse()] {
				c = c.coarse()
			}
			if !counted[c] {
				counted[c] = true
				holders[c] = append(holders[c], n.name())
			}
		}
	}

	shared := []sharedCause{}
	for c, names := range holders {
		shared = append(shared, sharedCause{c, names})
	}
	slices.SortFunc(shared, func(a, b sharedCause) int {
		switch {
		case a.Status.WorseThan(b.Status):
			return -1
		case b.Status.WorseThan(a.Status):
			return 1
		}
		return cmp.Or(len(b.Nodes)-len(a.Nodes), cmp.Compare(a.String(), b.String()))
	})
	return shared
}
