package scenario

import (
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/internal/yamlfile"
)

// Wait is where blocked work waits, and what it does meanwhile. The zero value says nothing.
type Wait struct {
	Place     Place
	Store     string        // of a call or a retry
	Operation string        // empty means DefaultOperation
	Outcome   Result        // of each retry; empty means that it fails
	Latency   time.Duration // of each redial on the network; zero means a second
	Every     time.Duration // the sleep between retries or redials; zero means a second
	UpTo      time.Duration // if set, that sleep doubles up to this
	Reports   time.Duration // if set, the work reports progress this often
}

// DefaultOperation is what work calls when a step names no operation.
const DefaultOperation = "call"

// Place is where work waits. Nothing is known of work that has none.
type Place string

// The places.
const (
	OnLock       Place = "lock"
	OnChannel    Place = "channel"
	Sleeping     Place = "sleep"
	Spinning     Place = "spin"
	OnReply      Place = "reply"      // of another actor
	OnConnection Place = "connection" // from a driver's pool
	OnNetwork    Place = "network"    // for a server that no store was declared for
	OnDisk       Place = "disk"
	InCall       Place = "call"   // to a store, which does not return
	Retrying     Place = "retry"  // calls to a store that return at once, with sleeps between
	Redialling   Place = "redial" // waits on the network, with sleeps between
)

var readPlace = oneOf("wait", OnLock, OnChannel, Sleeping, Spinning, OnReply, OnConnection, OnNetwork, OnDisk, InCall, Retrying, Redialling)

var (
	waitPlace     = optional("waits", func(s *Step) *Place { return &s.Wait.Place }, readPlace)
	waitStore     = optional("store", func(s *Step) *string { return &s.Wait.Store }, yamlfile.Value.Text)
	waitOperation = optional("operation", func(s *Step) *string { return &s.Wait.Operation }, readName)
	waitOutcome   = optional("outcome", func(s *Step) *Result { return &s.Wait.Outcome }, oneOf("outcome", ResultFail, ResultOK, ResultDoubtful, ResultNeedsRestart))
	waitLatency   = optional("latency", func(s *Step) *time.Duration { return &s.Wait.Latency }, readPeriod)
	waitEvery     = optional("every", func(s *Step) *time.Duration { return &s.Wait.Every }, readPeriod)
	waitUpTo      = optional("upTo", func(s *Step) *time.Duration { return &s.Wait.UpTo }, readPeriod)
	reports       = optional("reports", func(s *Step) *time.Duration { return &s.Wait.Reports }, readPeriod)
)

// storeWaits says where a store's probe, or a call to the store, really waits.
var storeWaits = optional("waits", func(s *Step) *Place { return &s.Wait.Place }, oneOf("wait", OnLock, OnChannel, Sleeping, OnNetwork, OnDisk))

// blocking adds the arguments of every action that blocks some work.
func blocking(own ...argument) []argument {
	return append(own, waitPlace, waitStore, waitOperation, waitOutcome, waitLatency, waitEvery, waitUpTo, reports)
}

// placesOf has the places that each of these arguments goes with.
var placesOf = []struct {
	argument
	places []Place
}{
	{waitStore, []Place{InCall, Retrying}},
	{waitOperation, []Place{InCall, Retrying}},
	{waitOutcome, []Place{Retrying}},
	{waitLatency, []Place{Redialling}},
	{waitEvery, []Place{Retrying, Redialling}},
	{waitUpTo, []Place{Retrying, Redialling}},
}

// checkWait refuses what the host would otherwise ignore.
func (r stepReader) checkWait(v yamlfile.Value, step Step) {
	w := step.Wait
	if step.Do == StoreCalls { // its operation, latency and period are its own
		if w.Place != "" && step.Latency == 0 {
			v.Fail("calls that wait need a latency")
		}
		return
	}
	for _, a := range placesOf {
		if given, found := v.Get(a.key); found && !slices.Contains(a.places, w.Place) {
			given.Fail("%s goes only with waits: %s", a.key, either(a.places))
		}
	}
	switch store, named := v.Get(waitStore.key); {
	case named:
		checkStore(store, r.stores)
	case w.Place == InCall || w.Place == Retrying:
		v.Fail("waits: %s needs a store", w.Place)
	}
	switch {
	case w.UpTo != 0 && w.UpTo < w.Every:
		v.Fail("upTo must be no less than every")
	case step.Do == SupervisorRun && step.Result != ResultHang:
		v.Fail("only a run that hangs waits or reports")
	}
}

func either(places []Place) Place {
	if len(places) == 1 {
		return places[0]
	}
	return places[0] + " or " + either(places[1:])
}
