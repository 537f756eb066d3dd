package evidence

import (
	"slices"
	"strings"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

// wait is a way in which a goroutine is parked. A traceback gives it as a state, and a profile only by
// a function on the stack.
type wait struct {
	state, function string
	on              string
	kind            rules.Wait
	// suspicion ranks the waits: healthy goroutines sit in a select all day, and seldom on a lock.
	suspicion int
	// joins is set if it is a way to wait for goroutines that one has started.
	joins bool
}

// rare reports whether the wait is a lead in itself.
func (w wait) rare() bool { return w.suspicion >= 3 }

// onlyJoins reports whether the wait can hardly be for anything but other goroutines.
func (w wait) onlyJoins() bool { return w.state == waitGroupState || w.state == emptySelectState }

const waitGroupState, emptySelectState, condState = "sync.WaitGroup.Wait", "select (no cases)", "sync.Cond.Wait"

// A state is matched by its start, so the longer of two comes first.
var waits = []wait{
	{"sync.Mutex.Lock", "sync.(*Mutex).Lock", "a mutex", rules.OnLock, 4, false},
	{"sync.RWMutex.Lock", "sync.(*RWMutex).Lock", "a mutex", rules.OnLock, 4, false},
	{"sync.RWMutex.RLock", "sync.(*RWMutex).RLock", "a mutex", rules.OnLock, 4, false},
	{emptySelectState, "runtime.block", "an empty select", rules.OnChannel, 3, true},
	{"chan send (nil chan)", "", "a nil channel", rules.OnChannel, 3, false},
	{"chan receive (nil chan)", "", "a nil channel", rules.OnChannel, 3, true},
	{"chan send", "runtime.chansend", "a channel send", rules.OnChannel, 3, false},
	{waitGroupState, "sync.(*WaitGroup).Wait", "a wait group", rules.OnChannel, 2, true},
	{condState, "sync.(*Cond).Wait", "a condition variable", rules.OnChannel, 2, true},
	{"chan receive", "runtime.chanrecv", "a channel receive", rules.OnChannel, 2, true},
	{"coroutine", "runtime.coroswitch", "an iterator", rules.OnChannel, 1, true},
	{"select", "runtime.selectgo", "a select", rules.OnChannel, 1, true},
	{"IO wait", "internal/poll.runtime_pollWait", "I/O", rules.OnNetwork, 1, false},
	{"semacquire", "internal/poll.runtime_Semacquire", "I/O", rules.OnNetwork, 1, false}, // behind another user of the same file
	{"syscall", "syscall.Syscall", "a system call", rules.OnDisk, 1, false},
	{"syscall", "syscall.Syscall6", "a system call", rules.OnDisk, 1, false},
	{"syscall", "runtime.cgocall", "a call into C", rules.OnDisk, 1, false},
	{"sleep", "time.Sleep", "a timer", rules.Sleeping, 1, true},
}

// waitOf returns a wait with no words for a goroutine that is running.
func waitOf(g group) wait {
	if i := slices.IndexFunc(waits, func(w wait) bool { return strings.HasPrefix(g.state, w.state) }); i >= 0 {
		// The Go runtime has semaphores of its own, as around a collection.
		if w := waits[i]; w.state != "semacquire" || indexOf(g.frames, w.function) >= 0 {
			return w
		}
	}
	for _, f := range g.frames {
		if g.state != "" && g.state != "runnable" || MainModule().author(f) != byGo {
			break
		}
		// In a busy process, a loop that sleeps or reads a socket is often found woken and waiting for a core.
		if i := slices.IndexFunc(waits, func(w wait) bool { return w.function == f.Function }); i >= 0 &&
			(g.state == "" || waits[i].kind == rules.Sleeping || waits[i].kind == rules.OnNetwork) {
			return waits[i]
		}
	}
	return wait{kind: rules.Spinning}
}

// primitives are the packages through which code waits. The frame above them says what for.
var primitives = []string{"runtime", "sync", "internal", "time", "context", "io", "bufio", "iter", "reflect", "golang.org/x/sync"}

// clients wait for their own goroutines, which wait on the network. Any other library is known as one
// while it has a goroutine that does so.
var clients = []string{
	"net", "crypto/tls", "database/sql", "os/exec", "golang.org/x/net", "google.golang.org/grpc",
	"github.com/jackc", "github.com/redis", "github.com/nats-io/nats%2ego", "github.com/twmb/franz-go", "go.etcd.io/etcd",
}

// meanings are the functions whose waits are not what their packages suggest.
var meanings = []struct {
	prefix string
	kind   rules.Wait
}{
	{"database/sql.(*DB).conn", rules.OnPool},
	{"github.com/jackc/puddle", rules.OnPool},
	{"github.com/redis/go-redis/v9/internal/pool.(*ConnPool).waitTurn", rules.OnPool},
	{"github.com/redis/go-redis/v9/internal.(*FastSemaphore)", rules.OnPool},
	{"net/http.(*timeoutHandler)", rules.OnChannel}, // it waits for the handler that it started
	{protoActor + "/actor.(*Future)", rules.OnReply},
}

func inAny(function string, importPaths []string) bool {
	return slices.ContainsFunc(importPaths, func(path string) bool { return within(function, path) })
}

// waiter is the innermost frame that is not just a way to wait.
func waiter(frames []messages.Frame) messages.Frame {
	for _, f := range frames {
		if !inAny(f.Function, primitives) {
			return f
		}
	}
	return messages.Frame{}
}

// meaning tells what a goroutine really waits for, from how it is parked and in whose code.
func (s *snapshot) meaning(g group) (kind rules.Wait, what string) {
	parked, by := waitOf(g), waiter(g.frames)
	switch {
	case parked.kind == rules.Spinning, parked.kind == rules.OnDisk:
		return parked.kind, ""
	case parked.kind == rules.OnNetwork && within(by.Function, "os"):
		return rules.OnDisk, "a pipe or a device"
	case parked.kind == rules.OnNetwork:
		return rules.OnNetwork, ""
	}
	for _, m := range meanings {
		if parked.kind == rules.OnChannel && strings.HasPrefix(by.Function, m.prefix) {
			return m.kind, ""
		}
	}
	// A lock of database/sql is held by the host's own rows or transaction.
	ownLock := parked.kind == rules.OnLock && within(by.Function, "database/sql")
	if !ownLock && (inAny(by.Function, clients) || MainModule().author(by) == byDependency && s.network().modules[moduleOf(by)]) {
		return rules.OnNetwork, ""
	}
	if parked.kind == rules.Sleeping {
		return rules.Sleeping, ""
	}
	return parked.kind, parked.on
}

// moduleOf guesses a frame's module from its import path, as in github.com/owner/name or example.org/name.
func moduleOf(f messages.Frame) string {
	slash := strings.LastIndexByte(f.Function, '/') + 1
	name, _, _ := strings.Cut(f.Function[slash:], ".")
	parts, depth := strings.Split(f.Function[:slash]+name, "/"), 2
	if slices.Contains([]string{"github.com", "gitlab.com", "bitbucket.org", "golang.org"}, parts[0]) {
		depth = 3
	}
	return strings.Join(parts[:min(depth, len(parts))], "/")
}

// networkUse is who waits on the network in a snapshot.
type networkUse struct {
	modules    map[string]bool // in whose code they do
	pooledCall bool            // one is a call of the host's through a driver with a pool
}

func inPooledDriver(g group) bool {
	pooling := []string{"database/sql", "github.com/jackc/pgx/v5/pgxpool", "github.com/redis"}
	return slices.ContainsFunc(g.frames, func(f messages.Frame) bool { return inAny(f.Function, pooling) })
}

// waitsInDriver is for those of PostgreSQL and Redis. A callback that one of them runs may be calling anything.
func waitsInDriver(g group) bool {
	if host := slices.IndexFunc(g.frames, func(f messages.Frame) bool { return MainModule().author(f) == byHost }); host >= 0 {
		g.frames = g.frames[:host]
	}
	return inPooledDriver(g) || indexOf(g.frames, "github.com/jackc/pgx/") >= 0
}

func networkUseOf(groups []group) networkUse {
	use := networkUse{modules: map[string]bool{}}
	for _, g := range groups {
		if i := slices.IndexFunc(g.frames, isForeign); i >= 0 && waitOf(g).kind == rules.OnNetwork {
			use.modules[moduleOf(g.frames[i])] = true
			use.pooledCall = use.pooledCall || isWork(g) && inPooledDriver(g)
		}
	}
	return use
}
