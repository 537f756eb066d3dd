package evidence

import (
	"hash/maphash"
	"slices"
	"strings"

	"github.com/nodehealth/nodehealth/internal/waitgraph"
	"github.com/nodehealth/nodehealth/messages"
)

// parking is a way in which Go parks a goroutine. It is known by the start of a function's name. A traceback hides
// most of those functions, and gives a state instead.
type parking struct {
	function, state string
	on              string
	wait            waitgraph.Wait
}

var parkings = []parking{
	{"sync.(*Mutex).Lock", "sync.Mutex.Lock", "a mutex", waitgraph.OnLock},
	{"sync.(*RWMutex).Lock", "sync.RWMutex.Lock", "a mutex", waitgraph.OnLock},
	{"sync.(*RWMutex).RLock", "sync.RWMutex.RLock", "a mutex", waitgraph.OnLock},
	{"runtime.block", "select (no cases)", "an empty select", waitgraph.OnSend},
	{"runtime.chansend", "chan send", "a channel send", waitgraph.OnSend},
	{"sync.(*WaitGroup).Wait", "sync.WaitGroup.Wait", "a wait group", waitgraph.OnReceive},
	{"sync.(*Cond).Wait", "sync.Cond.Wait", "a condition variable", waitgraph.OnReceive},
	{"runtime.chanrecv", "chan receive", "a channel receive", waitgraph.OnReceive},
	{"runtime.coroswitch", "coroutine", "an iterator", waitgraph.OnReceive},
	{"runtime.selectgo", "select", "a select", waitgraph.OnSelect},
	{"time.Sleep", "sleep", "a timer", waitgraph.Sleeping},
	{"internal/poll.", "IO wait", "a file, a pipe or a device", waitgraph.OnDisk},
	{"runtime.cgocall", "syscall", "a system call", waitgraph.OnDisk},
	{"syscall.", "syscall", "a system call", waitgraph.OnDisk},
}

// The states of a goroutine that say nothing of how it is parked.
const (
	stateUnknown = ""
	stateParked  = "parked"
	stateRunning = "running"
)

// primitives are the packages through which code waits. The first frame outside them says what the wait is for.
var primitives = []string{
	"runtime", "sync", "internal", "syscall", "time", "context", "io", "bufio", "iter", "reflect", "golang.org/x/sync", "golang.org/x/sys",
}

// plumbing is on so many stacks that two goroutines have nothing in common by it.
var plumbing = append([]string{"net", "crypto/tls", "testing", library, protoActor}, primitives...)

// clients are libraries whose callers wait for the library's own goroutines, which wait on the network. Any other
// dependency counts as a client while it has a goroutine that reads a socket.
var clients = []string{
	"net", "crypto/tls", "database/sql", "golang.org/x/net", "google.golang.org/grpc",
	"github.com/jackc", "github.com/redis", "github.com/nats-io/nats.go", "github.com/twmb/franz-go", "go.etcd.io/etcd/client",
}

// actorCode stands for a package that every actor runs in, since any actor may owe a reply.
const actorCode = "actors"

// meanings are the functions in which a wait on a channel means something else. shares is the package of the
// goroutines that can end the wait.
var meanings = []struct {
	prefix string
	wait   waitgraph.Wait
	shares string
}{
	{"database/sql.(*DB).conn", waitgraph.OnConnection, "database/sql"},
	{"github.com/jackc/puddle", waitgraph.OnConnection, "github.com/jackc/pgx/v5/pgconn"},
	{"github.com/redis/go-redis/v9/internal/pool.(*ConnPool).waitTurn", waitgraph.OnConnection, "github.com/redis/go-redis/v9"},
	{"github.com/redis/go-redis/v9/internal.(*FastSemaphore)", waitgraph.OnConnection, "github.com/redis/go-redis/v9"},
	{"net/http.(*timeoutHandler)", waitgraph.OnSelect, ""}, // it waits for the handler that it started
	{protoActor + "/actor.(*Future)", waitgraph.OnReply, actorCode},
	{"golang.org/x/time/rate.", waitgraph.Sleeping, ""},
	{"os/exec.", waitgraph.OnDisk, ""},
}

// Observer reads stacks. Its fields name the runtime's own functions, each by the start of its name.
type Observer struct {
	Work    []string // that run a piece of the host's work
	Request string   // the one of those that serves a request
	Call    string   // that makes a call to a store
	Probe   string   // that runs a store's probe
}

// read works out what a stack says. state is a traceback's, or one of the constants above.
func (o Observer) read(frames []messages.Frame, state string) *waitgraph.Stack {
	s := &waitgraph.Stack{Frames: frames}
	work := frames
	if entry := slices.IndexFunc(frames, func(f messages.Frame) bool { return hasAnyPrefix(f.Function, o.Work) }); entry >= 0 {
		work = frames[:entry]
	}
	s.Line, _ = MainModule().Line(work)
	for i, f := range work {
		by, name := MainModule().author(f), packageOf(f.Function)
		if by >= byDependency && !inAny(f.Function, primitives) {
			s.Functions = append(s.Functions, f.Function)
		}
		if (by >= byDependency || !inAny(f.Function, plumbing)) && !slices.Contains(s.Runs, name) {
			s.Runs = append(s.Runs, name)
		}
		s.HostCode = s.HostCode || by == byHost && !wrapsConnection(work, i)
	}
	if has(frames, protoActor+"/actor.(*defaultMailbox)") {
		s.Runs = append(s.Runs, actorCode)
	}
	s.InRequest, s.InCall, s.InProbe = has(frames, o.Request), has(frames, o.Call), has(frames, o.Probe)
	s.Dialling = has(frames, "net.(*Dialer).") || has(frames, "net/http.(*Transport).getConn")
	s.Uploading = s.InRequest && has(frames, "net/http.(*body).Read") && !has(frames, "net/http.(*bodyEOFSignal)")
	s.OnMain = has(frames, "runtime.main") || has(frames, "testing.") || outermost(frames) == "main.main"
	s.Main = s.OnMain && len(work) == len(frames)
	s.Bystander = isBystander(frames) && len(work) == len(frames)
	readWait(s, work, state)
	s.Place, s.Busy = placesOf(s)
	return s
}

// wrapsConnection reports whether a frame only passes a read on to a socket. A driver's reader stays the driver's
// own, even if the host has given it a wrapped connection.
func wrapsConnection(frames []messages.Frame, i int) bool {
	return i > 0 && frames[i-1].Function == "net.(*conn).Read" && strings.HasSuffix(frames[i].Function, ".Read")
}

func isBystander(frames []messages.Frame) bool {
	if has(frames, "internal/poll.(*FD).Accept") {
		return true
	}
	return !slices.ContainsFunc(frames, isForeign) && inAny(outermost(frames), []string{"runtime", "os/signal", "testing", library, protoActor})
}

func readWait(s *waitgraph.Stack, work []messages.Frame, state string) {
	parked := parkingOf(s.Frames, state)
	s.Wait, s.On, s.Locked = parked.wait, parked.on, parked.wait == waitgraph.OnLock
	waiterAt := slices.IndexFunc(work, func(f messages.Frame) bool { return !inAny(f.Function, primitives) })
	if waiterAt < 0 || s.Wait < waitgraph.Sleeping {
		return
	}
	waiter := work[waiterAt].Function
	s.Shares = sharedPackages(work[waiterAt:])
	if s.Wait == waitgraph.OnSelect && waiterAt > 0 && !within(work[waiterAt-1].Function, "runtime") && !within(work[waiterAt-1].Function, "reflect") {
		s.Wait = waitgraph.OnReceive // a pipe or a semaphore, which has no timer of its own
	}
	for _, meaning := range meanings {
		if !s.Locked && strings.HasPrefix(waiter, meaning.prefix) {
			s.Wait, s.Shares = meaning.wait, append(s.Shares, meaning.shares)
			return
		}
	}
	// A lock of database/sql is held by the host's own rows or transaction.
	if ownLock := s.Locked && within(waiter, "database/sql"); !ownLock && inAny(waiter, clients) {
		s.Wait = waitgraph.OnNetwork
	}
}

func parkingOf(frames []messages.Frame, state string) parking {
	if state == stateRunning {
		return parking{wait: waitgraph.Running}
	}
	if i := slices.IndexFunc(parkings, func(p parking) bool { return strings.HasPrefix(state, p.state) }); i >= 0 {
		return parkings[i]
	}
	for _, f := range frames {
		if !inAny(f.Function, primitives) {
			break
		}
		if i := slices.IndexFunc(parkings, func(p parking) bool { return strings.HasPrefix(f.Function, p.function) }); i >= 0 {
			return parkings[i]
		}
	}
	if state == stateUnknown {
		return parking{wait: waitgraph.Running}
	}
	return parking{wait: waitgraph.NotUnderstood}
}

// sharedPackages lists the package that waits and, if that is a library, its callers up to the first of the host's.
func sharedPackages(fromWaiter []messages.Frame) (packages []string) {
	for i, f := range fromWaiter {
		if name := packageOf(f.Function); (i == 0 || isForeign(f)) && !slices.Contains(packages, name) {
			packages = append(packages, name)
		}
		if MainModule().author(f) == byHost {
			break
		}
	}
	return packages
}

// markClients finds the dependencies that read a socket, and takes every other wait within them for a wait on the network.
func markClients(stacks []*waitgraph.Stack) {
	dependencyOf := func(s *waitgraph.Stack) string {
		if i := slices.IndexFunc(s.Frames, isForeign); i >= 0 && MainModule().author(s.Frames[i]) == byDependency {
			return moduleOf(s.Frames[i].Function)
		}
		return ""
	}
	reading := map[string]bool{}
	for _, s := range stacks {
		if s.Wait == waitgraph.OnNetwork && !s.Bystander && has(s.Frames, "internal/poll.") {
			reading[dependencyOf(s)] = true
		}
	}
	delete(reading, "")
	for _, s := range stacks {
		if s.Wait >= waitgraph.OnLock && s.Wait <= waitgraph.OnSelect && reading[dependencyOf(s)] {
			s.Wait = waitgraph.OnNetwork
		}
	}
}

var placeSeed = maphash.MakeSeed()

// placesOf identifies a stack by its five innermost calls outside Go's own code, because each source of stacks records
// a different depth. A goroutine that computes is at a different line each time, so its place is its outermost function.
func placesOf(s *waitgraph.Stack) (place, busy waitgraph.Place) {
	var calls [5]messages.Frame
	foreign := foreignOf(s.Frames)
	if len(foreign) == 0 {
		foreign = []messages.Frame{{Function: outermost(s.Frames)}}
	}
	copy(calls[:], foreign)
	busy = waitgraph.Place(maphash.Comparable(placeSeed, outermost(foreign)))
	if s.Wait == waitgraph.Running {
		return busy, busy
	}
	return waitgraph.Place(maphash.Comparable(placeSeed, calls)), busy
}

func outermost(frames []messages.Frame) string {
	if len(frames) == 0 {
		return ""
	}
	return frames[len(frames)-1].Function
}

func has(frames []messages.Frame, prefix string) bool {
	return prefix != "" && slices.ContainsFunc(frames, func(f messages.Frame) bool { return strings.HasPrefix(f.Function, prefix) })
}

func hasAnyPrefix(s string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}
