package rules

import (
	"fmt"
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/messages"
)

// Finding is what some work waits for, with the fact behind that.
type Finding struct {
	Kind  messages.Finding
	Fact  string // a clause, such as "it waits on a mutex at account.go:88"
	Store string // the name of the one that it rests on, if any
	Place string // where the work waits, if that is sure
	// Queued is set for an actor that only waits for its dispatcher, and so has no place of its own.
	Queued bool
	// Borrowed is set when it cannot be passed on to other work, as when it is only taken from such work.
	Borrowed bool
}

// Excuses reports whether the cause may lie beyond the process, by the work's own evidence.
func (f Finding) Excuses() bool {
	return !f.Borrowed && (f.Kind == messages.FindingOutside || f.Kind == messages.FindingUnclear)
}

// byGravity orders the findings by how soon they lead to a restart.
var byGravity = []messages.Finding{messages.FindingOutside, messages.FindingUnclear, messages.FindingUnknown, messages.FindingInside}

func (f Finding) graverThan(other Finding) bool {
	return slices.Index(byGravity, f.Kind) > slices.Index(byGravity, other.Kind)
}

// Surroundings are what is known at a checkpoint besides the sight of the work itself. Each text names
// other work that is outside or unclear, and is empty if there is none.
type Surroundings struct {
	Stores []*StoreFacts // those that the work waits on, less those with nothing to say
	Called []string      // the stores that it has been seen in a call to, if stacks can show that
	// Dependencies are the services that any work may be calling, less those with no call under way.
	Dependencies []*StoreFacts
	// AllStores are needed only when one of Stores waits for this node.
	AllStores      []*StoreFacts
	Mate           bool   // there is such work of its own kind, which has no clock
	Actor          string // one of any kind, a request or a job
	ActorElsewhere string // such a one that is not in a call to a store
	Pool           string // a pool or a dispatcher
	// LongQueue names a pool or a dispatcher that is overloaded. StoreQueue names such a pool of connections to
	// one of the work's stores.
	LongQueue, StoreQueue string
}

// Work is the sort of work that a stall measures, as far as the findings differ.
type Work uint8

// The sorts of work.
const (
	OwnWork     Work = iota // runs on goroutines of its own, or on none
	CountedWork             // commands, which any actor or pool may be running
	JobWork                 // which may run or sleep for long
	QueueWork               // a pool or a dispatcher
)

// standstill is one piece of work at a checkpoint at which its stores' probes have answered.
type standstill struct {
	Surroundings
	work                      Work
	sight                     Sight
	calls                     ownCalls
	mate                      bool // other work of its kind is outside or unclear
	now, since, timeout, tick time.Duration
}

// ownCalls are the calls that were traced to the work's goroutines.
type ownCalls struct {
	traced          bool // its goroutines are known, so calls of other work can be told from its own
	latest, refused moment
}

// find reads like the table of findings in docs/rules.md.
func (s standstill) find() Finding {
	wait := s.sight.Wait
	refusing := s.store(func(f *StoreFacts) bool { return s.work != QueueWork && f.refused.within(s.now, s.timeout) })
	doubting := s.store(func(f *StoreFacts) bool { return s.work != QueueWork && f.doubted.within(s.now, s.timeout) })
	calling, goesOnCalling := s.store(s.hasOwnCall), s.calls.latest.within(s.now, s.timeout/checkpoints)
	if i := slices.IndexFunc(s.Dependencies, s.hasOwnCall); calling == nil && i >= 0 && (wait == Unseen || wait == OnNetwork || wait == InCall) {
		calling = s.Dependencies[i]
	}
	helped := slices.IndexFunc(s.Dependencies, s.holdsHelper)

	if retried := s.store(s.retries); retried != nil {
		return about(retried, messages.FindingOutside, "%s is refusing %s", retried.Name, retried.refused.operation)
	}
	if confirming := s.store(s.serverSays(messages.FindingOutside)); confirming != nil {
		return about(confirming, messages.FindingOutside, "%s confirms that %s", confirming.Name, confirming.server.Fact)
	}
	// Work that has rows or a transaction open, and calls a server that hangs, also keeps its store waiting.
	if confirming := s.store(s.serverSays(messages.FindingInside)); confirming != nil {
		if other := s.hangingStore(); other != nil {
			return about(other, messages.FindingUnclear, "%s waits for this node, while a call to %s does not return", confirming.Name, other.Name)
		}
		if !s.sight.Elsewhere && !s.mate && !goesOnCalling && s.awaited(s.ActorElsewhere) == "" {
			return about(confirming, messages.FindingInside, "%s confirms that %s", confirming.Name, confirming.server.Fact)
		}
	}
	switch {
	case calling != nil:
		return about(calling, messages.FindingUnclear, "%s, and a call to %s does not return", s.sight, calling.Name)
	case wait.Outward(), wait == OnSupervisor, s.work == JobWork && (wait == Spinning || wait == Sleeping || s.sight.MayWake):
		return Finding{Kind: messages.FindingUnclear, Fact: s.sight.String()}
	case goesOnCalling, s.work != QueueWork && s.calls.refused.within(s.now, s.timeout/checkpoints):
		return Finding{Kind: messages.FindingUnclear, Fact: "it goes on making calls"}
	case refusing != nil && wait.onOtherWork():
		return about(refusing, messages.FindingUnclear, "%s, while %s is refusing %s", s.sight, refusing.Name, refusing.refused.operation)
	case doubting != nil:
		return about(doubting, messages.FindingUnclear, "%s returns only errors for %s", doubting.Name, doubting.doubted.operation)
	case helped >= 0:
		return about(s.Dependencies[helped], messages.FindingUnclear, "%s, and may be behind a call to %s that does not return", s.sight, s.Dependencies[helped].Name)
	case s.awaited(s.Actor) != "":
		return Finding{Kind: messages.FindingUnclear, Fact: fmt.Sprintf("%s, and may be behind %s", s.sight, s.awaited(s.Actor)), Borrowed: true}
	case wait == Unseen:
		return Finding{Kind: messages.FindingUnknown, Fact: s.sight.String()}
	default:
		return Finding{Kind: messages.FindingInside, Fact: s.sight.String()}
	}
}

func about(store *StoreFacts, kind messages.Finding, format string, args ...any) Finding {
	return Finding{Kind: kind, Fact: fmt.Sprintf(format, args...), Store: store.Name}
}

func (s standstill) store(matches func(*StoreFacts) bool) *StoreFacts {
	if i := slices.IndexFunc(s.Stores, matches); i >= 0 {
		return s.Stores[i]
	}
	return nil
}

// retries reports whether the work counts as retrying a call that the store refuses. A refusal never
// excuses a queue: its workers are free again as soon as the call has failed.
func (s standstill) retries(store *StoreFacts) bool {
	if s.work == QueueWork || s.sight.Wait == OnLock || !store.refused.within(s.now, s.timeout) {
		return false
	}
	return !s.calls.traced || s.calls.refused.within(s.now, s.timeout) || store.refusedUntraced.within(s.now, s.timeout)
}

func (s standstill) serverSays(kind messages.Finding) func(*StoreFacts) bool {
	return func(store *StoreFacts) bool { return store.server.Kind == kind && s.hasOwnCall(store) }
}

// hangingStore has a call that does not return, and does not blame this node for it. Whoever keeps another store
// waiting may be in that call, and is not known, so this goes by time.
func (s standstill) hangingStore() *StoreFacts {
	s.sight, s.Stores = Sight{}, s.AllStores
	return s.store(func(store *StoreFacts) bool { return !store.WaitsForNode() && s.hasOwnCall(store) })
}

// hasOwnCall reports whether a call that is under way counts as the work's. A driver's hook does not
// say whose call it is, so this goes by when the call began.
func (s standstill) hasOwnCall(store *StoreFacts) bool {
	third := s.timeout / checkpoints
	earliest, latest := s.since-third, s.now-third+s.tick
	switch wait := s.sight.Wait; {
	case wait == InCall && len(s.Called) > 0:
		return len(store.underWay) > 0 && slices.Contains(s.Called, store.Name)
	case wait == InCall, wait == OnNetwork:
		latest = s.now
	case wait == OnChannel && s.work != QueueWork: // it may have handed the call to a helper
		earliest, latest = s.since-2*s.tick, s.since+2*s.tick
	case wait != Unseen && wait != OnPool:
		return false
	}
	if s.work == QueueWork || s.sight.Wait == OnPool {
		earliest = 0 // a pool may take any time to fill
	}
	return slices.ContainsFunc(store.underWay, func(seen time.Duration) bool { return earliest <= seen && seen <= latest })
}

// holdsHelper reports whether the work may be queueing for a worker that hangs in a dependency. That call may be
// much older than the standstill, since the queue had to fill first.
func (s standstill) holdsHelper(dependency *StoreFacts) bool {
	return s.sight.HelperInCall && s.work != QueueWork &&
		slices.ContainsFunc(dependency.underWay, func(seen time.Duration) bool { return seen <= s.since+2*s.tick })
}

// awaited names other work that this may be waiting for, and whose trouble a restart may not cure.
func (s standstill) awaited(actor string) string {
	wait := s.sight.Wait
	counted, queued := wait == Unseen && s.work == CountedWork, wait.onOtherWork() && wait != OnLock && s.work != QueueWork
	switch {
	case (s.mate || s.Mate) && wait.onOtherWork():
		return "other work of its kind"
	case actor != "" && (wait == OnReply || wait == OnWorker || wait == Unseen && (s.work == CountedWork || s.work == QueueWork)):
		return actor
	case s.Pool != "" && (counted || queued):
		return s.Pool
	case queued:
		return s.LongQueue
	case counted:
		return s.StoreQueue
	default:
		return ""
	}
}
