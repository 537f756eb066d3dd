package fleet

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/nodehealth/nodehealth/cmd/nodehealth/internal/client"
	"github.com/nodehealth/nodehealth/messages"
)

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
