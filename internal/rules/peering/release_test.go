package peering

import (
	"encoding/hex"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

// Three ledgers of the release gossiped these digests. First node-3 lost its stores, and then all three deadlocked.
// A restart cured node-2, and node-1 took the next turn.
func TestTheReleasedDigestsMeanWhatTheyMeant(t *testing.T) {
	lines, err := os.ReadFile("../../release/testdata/v2/digests.txt")
	require.NoError(t, err)
	last := map[string]*Digest{}
	var failing, vouched, tookATurn []string
	for line := range strings.Lines(string(lines)) {
		node, digits, _ := strings.Cut(strings.TrimSpace(line), " ")
		data, err := hex.DecodeString(digits)
		require.NoError(t, err)
		digest, drop := Decode(data)
		require.Empty(t, drop, line)
		assert.Equal(t, data, digest.Encode())

		last[node] = digest
		if slices.Contains(digest.Failing, hashOf("stores/events")) {
			failing = append(failing, node)
		}
		if slices.Contains(digest.Vouched, hashOf("stores/events")) {
			vouched = append(vouched, node)
		}
		if digest.Flags.has(Takes) {
			tookATurn = append(tookATurn, node)
		}
	}
	assert.Equal(t, []string{"node-3"}, slices.Compact(failing))
	assert.Subset(t, vouched, []string{"node-1", "node-2"})
	assert.Equal(t, []string{"node-2", "node-1"}, slices.Compact(tookATurn))
	assert.Equal(t, Working, last["node-2"].Flags)

	require.Len(t, last["node-3"].Stalls, 1)
	stall := last["node-3"].Stalls[0]
	assert.Equal(t, keyOf(rules.StallID{Kind: messages.StallActor, Source: "accounts", Place: "account.go:42"}), stall.Key)
	assert.True(t, stall.Holds)
	assert.Equal(t, 4*time.Second, stall.Timeout)
	assert.Equal(t, cured, stall.Trial.Outcome)
}
