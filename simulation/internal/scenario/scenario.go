// Package scenario is the format of scenario files. It reads a file into plain values, and writes those values back.
//
// The format is declared once, in three tables that the reader and the writer share: the kinds of component in
// node.go, the actions in actions.go, and the keys of both in keys.go.
package scenario

import (
	"time"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/messages"
)

// Scenario is a node, what happens to the node, and what its health must be meanwhile.
type Scenario struct {
	File string // empty unless the scenario was read from a file
	Line int

	Name    string
	Seed    uint64 // picks the order of the actors' messages
	Options actors.Options
	Node    Node
	Steps   []Step
}

// Step takes an action, checks an expectation, or does both in that order.
type Step struct {
	Line   int
	At     time.Duration
	Do     Action
	Expect *Expect
	Until  time.Duration // if later than At, Expect must hold at every tick until then

	// The arguments. An action ignores those that it does not take.
	Target       string
	State        messages.State
	TopicState   messages.TopicState
	Status       messages.Status
	Leak         bool
	Latency      time.Duration
	Operation    string
	Route        string
	Result       Result
	Members      []string
	Partitions   Partitions
	Partition    *int // nil means partition 0, or no partition for a fatal error
	Produce      float64
	Consume      float64
	Count        int    // of commands or messages, where zero means one; of jobs; or of parked entries
	CommandGroup string // empty means DefaultCommandGroup
	Part         string
	Task         string
	For          time.Duration
	By           time.Duration
	Phase        messages.Phase // empty means connect
	Times        int            // zero means once
	Wait         Wait
	Index        *int          // of one actor in its kind; nil means each actor
	Every        time.Duration // between calls; zero means a second
	WhileReady   bool
	Finding      messages.Finding
	Rate         float64            // jobs a second
	Takes        time.Duration      // how long each job or message takes
	BackOff      time.Duration      // before an actor is restarted
	Via          []string           // the kinds of actor through which a request goes, after the target
	Timeout      time.Duration      // of each request
	Options      Overrides          // laid over the options in force
	Maintenance  actors.Maintenance // without its reason
}

const (
	// DefaultCommandGroup is the group of the commands whose step names no group.
	DefaultCommandGroup = "default"
	// DefaultOperation is the operation that blocked work calls, if its step names none.
	DefaultOperation = "call"
)

// Partitions are the partitions that a lease group owns: its share, or else a list.
type Partitions struct {
	Share bool
	List  []int
}

// Result is how a call, a request, a run or a task ends.
type Result string

// The results. Each action takes some of them.
const (
	ResultOK             Result = "ok"
	ResultFail           Result = "fail"
	ResultConflict       Result = "conflict"
	ResultCancelled      Result = "cancelled"
	ResultTimeout        Result = "timeout"
	ResultDeadConnection Result = "deadConnection"
	ResultDoubtful       Result = "doubtful"
	ResultNeedsRestart   Result = "needsRestart"
	ResultNone           Result = "none" // stops the calls or requests that an earlier step set going
	ResultStreamError    Result = "streamError"
	ResultError          Result = "error"
	ResultOperatorError  Result = "operatorError"
	ResultHang           Result = "hang"
	ResultFailed         Result = "failed"
	ResultLost           Result = "lost" // the last actor takes the request, and does not answer
)

// Wait is where blocked work waits, and what the work does meanwhile. With the zero Wait, the runtime cannot see where.
type Wait struct {
	Place     Place
	Store     string        // that the work calls or retries
	Operation string        // empty means DefaultOperation
	Outcome   Result        // of each retry; empty means that each fails
	Latency   time.Duration // of each redial on the network; zero means a second
	Every     time.Duration // the sleep between retries or redials; zero means a second
	UpTo      time.Duration // if set, the sleep doubles up to this length
	Reports   time.Duration // if set, the work reports progress this often
}

// Place is where work waits, as the runtime would read it from a stack.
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
	InCall       Place = "call"   // a call to a store that does not return
	Retrying     Place = "retry"  // calls to a store that return at once, with sleeps between
	Redialling   Place = "redial" // waits on the network, with sleeps between
)
