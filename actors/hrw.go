package actors

import "github.com/nodehealth/nodehealth/internal/rules"

// Weight returns a member's weight for a partition, for rendezvous (HRW) hashing. The weight is the FNV-1a-64 hash of
// "<member>/<partition>", passed through MurmurHash3's 64-bit finaliser.
func Weight(member string, partition int) uint64 { return rules.Weight(member, partition) }

// Owner returns the member with the highest [Weight] for a partition. A tie goes to the smaller name. With no members,
// Owner returns the empty string.
func Owner(members []string, partition int) string { return rules.Owner(members, partition) }

// Share returns, in order, the partitions whose [Owner] is member. That member is counted even if members does not list
// it.
func Share(member string, members []string, partitions int) []int {
	return rules.Share(member, members, partitions)
}
