// Package faults breaks a ledger on request. A fault breaks the real thing, and this package does not
// import the health runtime: it has no way to tell it what to conclude.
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
	"github.com/nodehealth/nodehealth/cmd/ledger/internal/store"
	"github.com/nodehealth/nodehealth/cmd/ledger/internal/work"
)

// ErrUnknown says that no fault has a name.
var ErrUnknown = errors.New("unknown fault")

// Target is the parts of a ledger that faults reach into.
type Target struct {
	Dispatcher *work.Dispatcher
	Pool       *work.Pool
	Bank       *bank.Bank
	Store      *store.Store
	// OwnAccount returns one of the ledger's own accounts, in a partition that it owns if it can.
	OwnAccount func() string
	// Export runs a function as the ledger's export job.
	Export func(context.Context, func(context.Context) error) error
}

// Faults are the faults of one ledger.
type Faults struct {
	// Target must be filled in before any fault is set that is not one of the network.
	Target

	network, streamNetwork                                                   *network.Link
	dispatcher, drivers, reconcile, commands, lock, projection, load, export gate.Gate
	dependency                                                               atomic.Pointer[dependency]
	review                                                                   *dependency
	panicking                                                                atomic.Bool

	cycle, replies, backlog desks

	changing sync.Mutex
	active   map[string]bool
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
	return &Faults{network: toNATS, streamNetwork: network.NewLink(toNATS), active: map[string]bool{}}
}

// Set sets a fault. One that is set already stays as it is.
func (f *Faults) Set(ctx context.Context, name string) (State, error) {
	return f.change(ctx, name, true)
}

// Clear clears a fault, unless it is one that lasts.
func (f *Faults) Clear(ctx context.Context, name string) (State, error) {
	return f.change(ctx, name, false)
}

func (f *Faults) change(ctx context.Context, name string, active bool) (State, error) {
	fault, err := find(name)
	if err != nil {
		return State{}, err
	}
	f.changing.Lock()
	defer f.changing.Unlock()
	apply := fault.clear
	if active {
		apply = fault.set
	}
	if apply != nil && (f.active[name] != active || fault.shared) {
		if err := apply(f, ctx); err != nil {
			return State{}, fmt.Errorf("%s: %w", name, err)
		}
		f.active[name] = active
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
	return State{Name: fault.name, Effect: fault.effect, Verdict: fault.verdict, Active: f.active[fault.name]}
}

// Check returns an error that lists the faults, unless name is one.
func Check(name string) error {
	_, err := find(name)
	return err
}

// OfTheNetwork reports whether a fault can be set before the ledger connects to NATS.
func OfTheNetwork(name string) bool {
	fault, _ := find(name)
	return fault.network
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
