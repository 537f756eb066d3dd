package waitgraph

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/nodehealth/nodehealth/messages"
)

// Wait is the way in which a goroutine, or a piece of work that has no goroutine, is waiting.
type Wait uint8

// The waits. Those from OnLock to OnWorker can only be ended by another goroutine, or by a timer on a channel.
const (
	Unseen        Wait = iota // no stack is meant to be known
	NotUnderstood             // the goroutine is parked in a way that this package does not know
	Running
	Sleeping
	OnLock
	OnSend
	OnReceive // also on a wait group, a condition variable or a select that can have no timer
	OnSelect
	OnReply      // of another actor
	OnConnection // from a driver's pool
	OnWorker     // an actor has mail, and its dispatcher has not run it
	OnSupervisor // an actor has panicked, and has been neither restarted nor stopped
	GivenUp      // an actor has been stopped by its supervisor, and is still being asked
	OnDisk       // or in any other system call
	OnNetwork    // directly, or through the goroutines of a client library
)

func (w Wait) onGoroutine() bool { return w >= OnLock && w <= OnWorker }
func (w Wait) onChannel() bool   { return w >= OnSend && w <= OnSelect }
func (w Wait) outward() bool     { return w >= OnDisk }

// Rare reports whether healthy goroutines seldom stay in this wait for long.
func (w Wait) Rare() bool { return w == OnLock || w == OnSend }

var waitWords = [...]string{
	Unseen:        "has not moved",
	NotUnderstood: "waits in a way that is not understood",
	Running:       "runs and does not finish",
	Sleeping:      "sleeps",
	OnLock:        "waits on a lock",
	OnSend:        "waits on a channel",
	OnReceive:     "waits on a channel",
	OnSelect:      "waits on a channel",
	OnReply:       "waits for another actor's reply",
	OnConnection:  "waits for a pooled connection",
	OnWorker:      "waits for its dispatcher",
	OnSupervisor:  "has panicked, and waits for its supervisor",
	GivenUp:       "was stopped by its supervisor, and messages still arrive for it",
	OnDisk:        "waits on a disk or in another system call",
	OnNetwork:     "waits on the network",
}

// shownWaits has the waits that a report names.
var shownWaits = map[Wait]messages.Wait{
	Running: messages.WaitRunning, Sleeping: messages.WaitSleep, OnLock: messages.WaitLock,
	OnSend: messages.WaitChannel, OnReceive: messages.WaitChannel, OnSelect: messages.WaitChannel,
	OnReply: messages.WaitActor, OnConnection: messages.WaitConnection, OnWorker: messages.WaitDispatcher,
	OnSupervisor: messages.WaitSupervisor, GivenUp: messages.WaitSupervisor,
	OnDisk: messages.WaitDisk, OnNetwork: messages.WaitNetwork,
}

// Locking says whether the code of the host and its dependencies on a stack takes locks.
type Locking uint8

// The kinds of locking. A lock that is taken through an interface cannot be seen.
const (
	MayLock     Locking = iota // some function may take a lock, or the code was not read
	LocksItself                // the function that waits is seen to release its lock before it returns
	NeverLocks                 // no function on the stack is seen to take one
)

// Place identifies a position in the code. Equal stacks have the same Place, whenever they are read.
type Place uint64

// Stack is what a call stack says about a goroutine. Goroutines with equal stacks share one, and it never changes.
type Stack struct {
	Wait   Wait
	On     string // what the goroutine is parked on, such as "a mutex"
	Locked bool   // it is parked on a mutex, even if Wait says that a client library turns that into a network wait

	Locking Locking

	Frames []messages.Frame // innermost first
	Line   messages.Frame   // the frame to show a person; zero if all the frames are Go's own
	Place  Place
	Busy   Place // the Place that this goroutine has while it computes

	// Shares lists the packages whose goroutines can end the wait. Runs lists the packages that are on the stack.
	Shares, Runs []string
	// Functions lists the functions of the host and its dependencies, innermost first. In watched work it leaves
	// out the callers of the work.
	Functions []string

	HostCode  bool // some frame is the host's own
	OnMain    bool // it is the main goroutine of the program or of a test
	Main      bool // it is that goroutine, and outside watched work
	Bystander bool // it can hold nothing up: it accepts connections, or it belongs to Go or to this library
	Dialling  bool // it is opening a connection
	Uploading bool // it reads the body of the request that it serves
	InRequest bool // it serves a watched request
	InCall    bool // it is inside Operation.Do
	InProbe   bool // it runs a store's probe
}

// FileAndLine names a frame for a sentence, as in "account.go:88". It returns nothing for the zero frame.
func FileAndLine(f messages.Frame) string {
	if f.File == "" {
		return ""
	}
	return fmt.Sprintf("%s:%d", path.Base(f.File), f.Line)
}

// doing describes the wait, as in "waits on a mutex".
func (s *Stack) doing() string {
	if s.On != "" && (s.Wait == OnLock || s.Wait.onChannel() || s.Wait == OnDisk) {
		return "waits on " + s.On
	}
	return waitWords[s.Wait]
}

// enclosing returns the functions within whose text a closure is written. For "p.f.func1.2" they are "p.f.func1" and "p.f".
//
// If the compiler has inlined g into f, it names a closure of g "p.f.g.func1". No frame is called "p.f.g", so every
// shorter name is returned too. For a function that is no closure, enclosing returns nothing.
func enclosing(function string) (outer []string) {
	number := strings.TrimPrefix(function[strings.LastIndexByte(function, '.')+1:], "func")
	if number == "" || strings.Trim(number, "0123456789") != "" {
		return nil
	}
	inPackage := len(packageOf(function))
	for dot := strings.LastIndexByte(function, '.'); dot > inPackage; dot = strings.LastIndexByte(function, '.') {
		function = function[:dot]
		outer = append(outer, function)
	}
	return outer
}

// owner returns the type of which a function is a method. For any other function it returns the top-level function
// that contains it. A lock is usually taken only by the functions of one owner.
func owner(function string) string {
	name := strings.LastIndexByte(function, '/') + 1
	parts := strings.SplitN(function[name:], ".", 3)
	return function[:name] + strings.Join(parts[:min(len(parts), 2)], ".")
}

func packageOf(function string) string {
	name := strings.LastIndexByte(function, '/') + 1
	return function[:name+max(strings.IndexByte(function[name:], '.'), 0)]
}

// inMethod reports whether the goroutine waits in a method of a pointer type.
func (s *Stack) inMethod() bool { return strings.HasSuffix(owner(s.Line.Function), ")") }

// runsOwnerOf reports whether some function on this stack has the same owner as the function in which other waits.
func (s *Stack) runsOwnerOf(other *Stack) bool {
	wanted := owner(other.Line.Function)
	return slices.ContainsFunc(s.Functions, func(function string) bool { return owner(function) == wanted })
}

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(item string) bool { return slices.Contains(b, item) })
}
