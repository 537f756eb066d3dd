package fleet

import (
	"maps"
	"slices"

	"github.com/nodehealth/nodehealth/messages"
)

// maxPartitions is the most that one node's groups may have together. It bounds the work that a wrong answer causes.
const maxPartitions = 1 << 22

// ownership is what the answers, taken together, say of one lease group.
type ownership struct {
	Group      string `json:"group"`
	Partitions int    `json:"partitions"`
	// Unowned and Unknown are the partitions that no answer claims. They are Unknown, and not Unowned, while
	// there is a node that may own them and was not heard.
	Unowned   []int     `json:"unowned"`
	Unknown   []int     `json:"unknown"`
	Contested []contest `json:"contested"`
	Unheard   []string  `json:"unheard"` // members that were not asked or did not answer
}

// contest is a partition that more than one node claims.
type contest struct {
	Partition int      `json:"partition"`
	Owners    []string `json:"owners"`
}

func (o ownership) broken() bool { return len(o.Unowned) > 0 || len(o.Contested) > 0 }

// claims gathers what the nodes say of one lease group.
type claims struct {
	partitions int
	owners     map[int][]string
	members    map[string]bool // empty if no node that was heard runs the group
}

func ownerships(nodes []node) []ownership {
	groups := map[string]*claims{}
	heard := map[string]bool{}
	allHeard := true
	for _, n := range nodes {
		if !n.Reachable || n.Limited != "" {
			allHeard = false
			continue
		}
		heard[n.ID] = true
		for name, details := range n.groups {
			if groups[name] == nil {
				groups[name] = &claims{owners: map[int][]string{}, members: map[string]bool{}}
			}
			groups[name].add(n.ID, details)
		}
	}
	all := []ownership{}
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		all = append(all, groups[name].judge(name, heard, allHeard))
	}
	return all
}

func (c *claims) add(id string, group *messages.LeaseGroupDetails) {
	c.partitions = max(c.partitions, group.Partitions)
	if !group.Running {
		return
	}
	c.members[id] = true
	for _, member := range group.Members {
		c.members[member] = true
	}
	for _, partition := range group.Owned {
		if !slices.Contains(c.owners[partition], id) { // one node may have been asked at two addresses
			c.owners[partition] = append(c.owners[partition], id)
		}
	}
}

func (c *claims) judge(group string, heard map[string]bool, allHeard bool) ownership {
	o := ownership{Group: group, Partitions: c.partitions, Unowned: []int{}, Unknown: []int{}, Contested: []contest{}, Unheard: []string{}}
	for _, member := range slices.Sorted(maps.Keys(c.members)) {
		if !heard[member] {
			o.Unheard = append(o.Unheard, member)
		}
	}
	certain := allHeard && len(c.members) > 0 && len(o.Unheard) == 0
	for partition := range c.partitions {
		switch owners := c.owners[partition]; {
		case len(owners) > 1:
			o.Contested = append(o.Contested, contest{partition, owners})
		case len(owners) == 1:
		case certain:
			o.Unowned = append(o.Unowned, partition)
		default:
			o.Unknown = append(o.Unknown, partition)
		}
	}
	return o
}
