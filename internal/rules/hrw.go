package rules

import (
	"hash/fnv"
	"strconv"
)

// Weight returns a member's weight for a partition, for rendezvous hashing.
func Weight(member string, partition int) uint64 {
	hash := fnv.New64a()
	hash.Write(strconv.AppendInt(append([]byte(member), '/'), int64(partition), 10))
	// FNV alone hardly changes its high bits for names that differ at the end, so this mixes them
	// with MurmurHash3's finaliser.
	weight := hash.Sum64()
	weight = (weight ^ weight>>33) * 0xff51afd7ed558ccd
	weight = (weight ^ weight>>33) * 0xc4ceb9fe1a85ec53
	return weight ^ weight>>33
}

// Owner returns the member with the highest weight for a partition. A tie goes to the smaller name.
func Owner(members []string, partition int) (owner string) {
	var highest uint64
	for i, member := range members {
		if weight := Weight(member, partition); i == 0 || weight > highest || weight == highest && member < owner {
			owner, highest = member, weight
		}
	}
	return owner
}

// Share returns the partitions that a member should own. That member is counted even if members does not list it.
func Share(member string, members []string, partitions int) []int {
	members = append([]string{member}, members...)
	share := []int{}
	for partition := range partitions {
		if Owner(members, partition) == member {
			share = append(share, partition)
		}
	}
	return share
}
