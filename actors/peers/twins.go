package peers

import (
	"maps"
	"net/netip"
	"slices"
	"sync"
)

// maxTwins bounds the addresses that are suspected of having this node's id.
const maxTwins = 1024

// twins are other running nodes with this node's id. memberlist reports a conflict when an id has two addresses, but a
// node that has come back at a new address causes the same report. So this node knocks at the other address, and
// believes in a twin only while knocks with its own id come from there.
type twins struct {
	mu        sync.Mutex // guards byAddress
	byAddress map[netip.AddrPort]twin
}

type twin struct {
	knocked bool
	silence int // in rounds
}

// suspect notes an address at which some member has heard of this node's id. knocked says that a knock with that id
// has come from the address, which proves the twin.
func (t *twins) suspect(address netip.AddrPort, knocked bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byAddress == nil {
		t.byAddress = map[netip.AddrPort]twin{}
	}
	if _, known := t.byAddress[address]; known && knocked || !known && len(t.byAddress) < maxTwins {
		t.byAddress[address] = twin{knocked: knocked}
	}
}

// nextRound forgets the addresses that have been silent for long. It returns the addresses to knock at, and the
// addresses that have proved to be twins.
func (t *twins) nextRound() (suspects []netip.AddrPort, proven []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, address := range slices.SortedFunc(maps.Keys(t.byAddress), netip.AddrPort.Compare) {
		known := t.byAddress[address]
		known.silence++
		if known.silence > deafAfter {
			delete(t.byAddress, address)
			continue
		}
		t.byAddress[address], suspects = known, append(suspects, address)
		if known.knocked {
			proven = append(proven, address.String())
		}
	}
	return suspects, proven
}
