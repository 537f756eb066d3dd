// Package peered makes peers of the runtimes in one test, with no network between them.
package peered

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/kinds/peers"
	"github.com/nodehealth/nodehealth/internal/rules/peering"
)

// Fleet is runtimes that hear each other at each Exchange. They take turns in the order in which they were added,
// and wait an hour for one that restarts, however slow the machine.
type Fleet struct {
	members []*member
	runs    uint32
}

type member struct {
	*peers.Peers
	name string
	told map[*member][]byte
}

// Add gives a runtime its peers. It takes the place of any other with its id, as after a restart.
func (f *Fleet) Add(t testing.TB, health *actors.NodeHealth) *peers.Peers {
	f.runs++
	added, _, err := peers.Add(health, peers.Config{Config: peering.Config{Run: f.runs, ReturnWithin: time.Hour}, Changed: func() {}})
	require.NoError(t, err)
	next := &member{added, health.ID(), map[*member][]byte{}}
	for i, m := range f.members {
		if m.name == next.name {
			f.members[i] = next
			return added
		}
	}
	f.members = append(f.members, next)
	return added
}

// Kill takes a runtime out of its peers' reach, with no notice.
func (f *Fleet) Kill(name string) {
	f.members = slices.DeleteFunc(f.members, func(m *member) bool { return m.name == name })
	for _, m := range f.members {
		m.Lose(name)
	}
}

// Exchange brings each the digests that have changed.
func (f *Fleet) Exchange() {
	for _, from := range f.members {
		digest := from.Digest()
		for _, to := range f.members {
			if to != from && !bytes.Equal(from.told[to], digest) {
				from.told[to] = digest
				to.Receive(from.name, digest)
			}
		}
	}
}
