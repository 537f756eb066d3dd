// Package faults breaks a ledger on request. A fault breaks the real thing. This package does not
// import the health runtime, so a fault cannot tell the runtime what to conclude.
package faults

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/nodehealth/nodehealth/cmd/ledger/internal/bank"
	"github.com/nodehealth/nodehealth/cmd/ledger/internal/gate"
	"github.com/nodehealth/nodehealth/cmd/ledger/internal/network"
	"github.com/nodehealth/nodehealth/cmd/ledger/internal/queue"
	"github.com/nodehealth/nodehealth/cmd/ledger/internal/store"
)

// ErrUnknown says that no fault has the given name.
var ErrUnknown = errors.New("unknown fault")

// Target is the parts of a ledger that faults reach into.
type Target struct {
	Dispatcher *queue.Dispatcher
	Pool       *queue.Pool
	Bank       *bank.Bank
	Store      *store.Store
	// OwnAccount returns one of the accounts of the ledger's own traffic, in a partition that the ledger owns if possible.
	OwnAccount func() string
	// Export runs a function as the ledger's export job.
	Export func(context.Context, func(context.Context) error) error
}

// Faults are the faults of one ledger.
type Faults struct {
	// Target must be filled in before a fault is set, except for the faults of the network.
	Target

	network, streamNetwork *network.Link
	dependency             atomic.Pointer[dependency] // the latest server of dependency-hang
	gates                  map[string]*gate.Gate      // by the fault's name; the map itself never changes

	changing sync.Mutex               // lets one fault change at a time, and guards desks
	desks    map[string]chan struct{} // by name; closed once those desks have stopped
}

// State is a fault, and whether it is set.
type State struct {
	Name    string `json:"name"`
	Effect  string `json:"effect"`
	Verdict string `json:"verdict"`
	Active  bool   `json:"active"`
}

// New returns the faults, none of them set.
func New() *Faults {
	toNATS := network.NewLink(&net.Dialer{Timeout: store.CallTimeout})
	f := &Faults{network: toNATS, streamNetwork: network.NewLink(toNATS), gates: map[string]*gate.Gate{}, desks: map[string]chan struct{}{}}
	for _, fault := range catalogue {
		f.gates[fault.name] = new(gate.Gate)
	}
	return f
}

// Set sets a fault if active is true, and otherwise clears the fault. A fault that is already so stays as it is, and
// so does a fault that cannot be cleared.
func (f *Faults) Set(ctx context.Context, name string, active bool) (State, error) {
	fault, err := find(name)
	if err != nil {
		return State{}, err
	}
	f.changing.Lock()
	defer f.changing.Unlock()
	gate, step := f.gates[name], fault.clear
	if active {
		step = fault.set
	}
	wasActive := gate.IsShut()
	if wasActive == active && !fault.shared || wasActive && fault.lasting {
		return f.state(fault), nil
	}
	gate.Set(active)
	if fault.network != nil {
		fault.network(f, active)
	}
	if step == nil {
		return f.state(fault), nil
	}
	if err := step(f, ctx, gate.Opened()); err != nil {
		gate.Set(wasActive)
		return State{}, fmt.Errorf("%s: %w", name, err)
	}
	return f.state(fault), nil
}

// States returns every fault.
func (f *Faults) States() (states []State) {
	f.changing.Lock()
	defer f.changing.Unlock()
	for _, fault := range catalogue {
		states = append(states, f.state(fault))
	}
	return states
}

func (f *Faults) state(fault fault) State {
	return State{Name: fault.name, Effect: fault.effect, Verdict: fault.verdict, Active: f.gates[fault.name].IsShut()}
}

// Check returns nil if a fault has this name, and otherwise an error that lists the faults.
func Check(name string) error {
	_, err := find(name)
	return err
}

// OfTheNetwork reports whether a fault can be set before the ledger connects to NATS.
func OfTheNetwork(name string) bool {
	fault, _ := find(name)
	return fault.network != nil
}

func find(name string) (fault, error) {
	var names []string
	for _, fault := range catalogue {
		if fault.name == name {
			return fault, nil
		}
		names = append(names, fault.name)
	}
	return fault{}, fmt.Errorf("%w %q: the faults are %s", ErrUnknown, name, strings.Join(names, ", "))
}
