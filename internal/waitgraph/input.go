package waitgraph

import (
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/messages"
)

// Film is what every goroutine did during a short stretch of time, and where it was at the end.
type Film struct {
	Goroutines []Goroutine
	// Err says why the goroutines could not be read. An empty film with no error means that none are meant to be known.
	Err error
	// Gap is set when the process was too busy to be filmed without a break.
	Gap bool
}

// Goroutine is one goroutine in a [Film].
type Goroutine struct {
	ID    uint64
	Name  string // of the work that it runs; only a simulation knows goroutines by name
	Stack *Stack // nil if it has just been started or woken, and has not been seen since

	// Parent and Creator are known if it was started during a film, or if a traceback has been taken since.
	Parent  uint64
	Creator messages.Frame // its go statement
	Leaked  bool           // the garbage collector has proved that nothing can wake it

	Born        bool          // it was started during this film
	Woke        bool          // it got through a wait
	Visited     []*Stack      // some of the stacks at which it waited
	Networked   bool          // it used the network
	Connected   bool          // and did more there than try to open a connection
	Exchanged   bool          // it woke another goroutine, or another woke it
	Timed       bool          // a timer seems to have woken it
	Succeeded   bool          // a call of its own to a store succeeded, or it reported progress
	Ran, Queued time.Duration // on a core, and waiting for one
}

// Sort says what counts as movement for a piece of work.
type Sort uint8

// The sorts of work.
const (
	Message   Sort = iota // or a reconcile, or a supervisor's run: it is meant to be short
	Request               // it may be long on purpose
	Job                   // it may be long on purpose, and may compute or sleep for long
	Queue                 // a pool or a dispatcher: it moves if any of its workers finishes
	Commands              // they are only counted, and any other work may be running them
	Condition             // it is only a verdict of the host's, and makes no calls
	Probes                // those of one store that do not return
	Calls                 // those to one store that time out, one after another
)

func (s Sort) mayBeLong() bool { return s == Request || s == Job }

// Work is one piece of watched work that is under way.
type Work struct {
	Title string // such as "an actor of accounts"
	Sort  Sort

	// The work's goroutines are found by the first of these that is set and finds any.
	Goroutine uint64
	Find      func(goroutines []Goroutine) []Match
	Name      string
	// Wait stands in for a stack if the work has no goroutine.
	Wait Wait
	// Doubt is set for work that no evidence can prove stuck, such as a job that is not started. It describes the
	// work, as in "has not been started". Such work is unclear where other work would be unknown.
	Doubt string

	// Actor is set if the work is an actor's. Sender is the goroutine that runs it, even where no stacks are read.
	// An await of that goroutine belongs to the work only if its Order is above SentAfter.
	Actor             *Actor
	Sender, SentAfter uint64

	Began, Since time.Duration // when the work began, and when it last moved
	Progressed   time.Duration // when it last reported progress, or a call of its own succeeded
	Caller       string        // the address of a request's caller, while that caller waits
	Streaming    bool          // it is a request whose response has begun
	Overloaded   bool          // it is a queue that is long, and still gives out work
	Pool         string        // the name of a pool, which a backend also gives to the store of that pool
	Stores       []string      // the paths of the stores that it is declared to wait on, if it is a queue
	Store        string        // the path of the store whose probes or calls it is
	ProbePasses  bool          // it is the calls to a store that has passed a probe meanwhile
}

// Match is a goroutine that may be running some work.
type Match struct {
	Index int // in the list that was searched
	Sure  bool
}

// Store is what a store or a dependency says about the calls to it.
type Store struct {
	Name, Path string
	Dependency bool
	Failing    bool            // its probes fail
	Errors     []CallError     // of the operations that have not succeeded since
	UnderWay   []time.Duration // when the calls that have not returned were first seen
	Server     ServerWait
}

// Holders are the goroutines that have taken the connections of one store.
type Holders struct {
	Goroutines []uint64
	Awaited    bool // the pool is full, or the server waits for this node, so other work may be waiting for them
}

// CallError is the latest error that one goroutine got from one operation.
type CallError struct {
	Goroutine uint64 // zero if it is not known
	At        time.Duration
	Operation string
	Doubtful  bool // the fault may be the caller's
}

// ServerWait is a store's own account of this node's calls that do not return.
type ServerWait struct {
	Kind messages.Finding // outside or inside; anything else says that the store cannot tell
	Fact string
}

// HasCallsUnderWay reports whether some call has not returned. It may be called on nil.
func (s *Store) HasCallsUnderWay() bool { return s != nil && len(s.UnderWay) > 0 }

func (s *Store) hasCallBetween(earliest, latest time.Duration) bool {
	return slices.ContainsFunc(s.UnderWay, func(seen time.Duration) bool { return earliest <= seen && seen <= latest })
}
