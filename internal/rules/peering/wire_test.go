package peering

import (
	"bytes"
	"encoding/hex"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

func fullDigest() *Digest {
	stall := Stall{Key{1, 2}, true, time.Minute, Trial{3, stalledAgain, 4, 5, 6}, 7 * time.Second}
	return &Digest{8, 9, knownFlags, slices.Repeat([]Stall{stall}, maxStalls), slices.Repeat([]Hash{10}, maxStores), slices.Repeat([]Hash{11}, maxStores)}
}

func TestADigestComesThroughWhole(t *testing.T) {
	for size, digest := range map[int]*Digest{12: {Run: 1}, MaxSize: fullDigest()} {
		assert.Len(t, digest.Encode(), size)
		decoded, drop := Decode(digest.Encode())
		assert.Empty(t, drop)
		assert.Equal(t, digest, decoded)
	}
}

// A fleet runs two releases while it is rolled.
func TestTheFormatOfVersion1Stays(t *testing.T) {
	digest := Digest{1, 2, Takes | Working, []Stall{{keyOf(rules.StallID{Kind: "actor", Source: "a"}), true, time.Second, Trial{3, cured, 4, 5, 6}, 0}}, []Hash{7}, nil}
	assert.Equal(t, "01000000010002008101010042ac03aa000000000100030400040000000500000006000003e80000000000000007", hex.EncodeToString(digest.Encode()))
}

func TestABadDigestIsDroppedAndCounted(t *testing.T) {
	good := (&Digest{Run: 1}).Encode()
	spoilt := func(at int, value byte) []byte {
		data := fullDigest().Encode()
		data[at] = value
		return data
	}
	f := New(Config{Node: "self"}, 0)
	f.Receive(0, "peer", good)
	for _, data := range [][]byte{
		nil, good[:11], append(good, 0), fullDigest().Encode()[:MaxSize-1], spoilt(7, 1), spoilt(9, maxStalls+1), spoilt(20, 2), spoilt(23, 7),
		append(fullDigest().Encode(), 0),
		[]byte(`{"run": 1}`), bytes.Repeat([]byte{version + 1}, 2*MaxSize),
	} {
		f.Receive(0, "peer", data)
	}
	f.Receive(0, "a\x1b[2Jname", good)
	f.Lose(0, "peer")
	verdict, details := f.Verdict(0)
	assert.Equal(t, map[string]int64{"malformed": 9, "oversized": 1, "unknown_version": 2}, details.Dropped)
	assert.Zero(t, details.InReach.Count)
	assert.Equal(t, messages.Up, verdict.Status)
}

// Whatever two peers say, they cause no restart, and put none off for longer than they may.
func FuzzDigest(f *testing.F) {
	own := stuck(messages.StallActor, "")
	asking := Digest{Run: 1, Flags: Asks, Stalls: []Stall{{Key: keyOf(own.ID()), Holds: true, Timeout: longest, Trial: Trial{Round: 1<<16 - 1, Outcome: pending}}}}
	f.Add(fullDigest().Encode(), (&Digest{}).Encode())
	f.Add(asking.Encode(), (&Digest{Run: 2, Flags: Young | Working}).Encode())
	f.Fuzz(func(t *testing.T, first, second []byte) {
		if digest, drop := Decode(first); drop == "" {
			require.Equal(t, first, digest.Encode())
		} else {
			require.Nil(t, digest)
		}
		n := newNode("self", 1)
		for i, data := range [][]byte{first, second, second, first} {
			n.fleet.Receive(0, []string{"a", "a", "b", "b"}[i], data)
			require.False(t, n.decide(0).Restart)
		}
		n.stalls = []rules.StallReport{own}
		n.decide(time.Minute)
		n.fleet.Lose(time.Hour, "a")
		n.decide(time.Hour)
		require.True(t, n.decide(time.Minute+DefaultMaxDelay).Restart)
		_, drop := Decode(n.fleet.Digest().Encode())
		require.Empty(t, drop)
	})
}
