package fleet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/nodehealth/nodehealth/cmd/nodehealth/internal/client"
	"github.com/nodehealth/nodehealth/messages"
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

// node is the little that is kept of one node's answer.
type node struct {
	Address   string              `json:"address"`
	ID        string              `json:"node,omitempty"`
	Reachable bool                `json:"reachable"`
	Ready     bool                `json:"ready"`
	Live      bool                `json:"live"`
	Status    messages.Status     `json:"status,omitempty"`
	Diagnosis *messages.Diagnosis `json:"diagnosis,omitempty"`
	Causes    []cause             `json:"causes"`
	Limited   client.Limit        `json:"limited,omitempty"`
	Error     string              `json:"error,omitempty"` // why it is not reachable

	wait   *wait // nil unless its restart is put off
	groups map[string]*messages.LeaseGroupDetails
}

type cause struct {
	Path   string          `json:"path"`
	Status messages.Status `json:"status"`
	Reason messages.Reason `json:"reason"`
}

func (c cause) String() string { return c.Path + " " + string(c.Reason) }

// coarse is the cause as an open handler shows it.
func (c cause) coarse() cause {
	c.Path, _, _ = strings.Cut(c.Path, "/")
	return c
}

func newNode(address string, health *client.Health) node {
	n := node{
		Address: address, ID: health.Node, Reachable: true, Ready: health.Ready, Live: health.Live,
		Status: health.Status, Diagnosis: health.Diagnosis, Causes: []cause{}, Limited: health.Limit, groups: map[string]*messages.LeaseGroupDetails{},
	}
	components := client.ComponentsAt(&health.Report, health.Causes)
	for _, path := range health.Causes {
		if component := components[path]; component != nil {
			n.Causes = append(n.Causes, cause{path, component.Status, component.Reason})
		}
	}
	partitions := 0
	for _, component := range health.All() {
		if liveness, ok := component.Details.(*messages.LivenessDetails); ok {
			n.wait = waitOf(liveness)
		}
		if group, ok := component.Details.(*messages.LeaseGroupDetails); ok {
			n.groups[component.Name] = group
			partitions += min(max(group.Partitions, 0), maxPartitions+1)
			if partitions > maxPartitions {
				return unreachable(address, fmt.Sprintf("its groups have more partitions than the limit of %d", maxPartitions))
			}
		}
	}
	return n
}

func unreachable(address, why string) node {
	return node{Address: address, Causes: []cause{}, Error: why}
}

// name is the node's id, or its address when that is not known.
func (n node) name() string { return cmp.Or(n.ID, n.Address) }

func (n node) gravity() int {
	switch {
	case !n.Live:
		return 2
	case !n.Ready:
		return 1
	default:
		return 0
	}
}
