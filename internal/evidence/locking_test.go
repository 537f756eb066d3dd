package evidence

import (
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"golang.org/x/exp/trace"

	"github.com/nodehealth/nodehealth/internal/waitgraph"
)

// ownStack returns the frames of the calling goroutine, as a trace has them.
//
//go:noinline
func ownStack() (frames []trace.StackFrame) {
	counters := make([]uintptr, maxDepth)
	callers := runtime.CallersFrames(counters[:runtime.Callers(2, counters)])
	for more := true; more; {
		var f runtime.Frame
		f, more = callers.Next()
		frames = append(frames, trace.StackFrame{PC: uint64(f.PC), Func: f.Function, File: f.File})
	}
	return frames
}

// hide keeps the compiler from seeing through the interface.
//
//go:noinline
func hide(lock sync.Locker) sync.Locker { return lock }

type guarded struct{ sync.RWMutex }

//go:noinline
func (g *guarded) enter() (leave func()) {
	g.Lock()
	return g.Unlock
}

//go:noinline
func (g *guarded) enterAndLook() (stack []trace.StackFrame, leave func()) {
	g.Lock()
	return ownStack(), func() { g.Unlock() }
}

//go:noinline
func (g *guarded) begin() (commit func()) { return g.enter() }

//go:noinline
func stackAtDepth(depth int) []trace.StackFrame {
	if depth == 0 {
		return ownStack()
	}
	return stackAtDepth(depth - 1)
}

func TestTheMachineCodeShowsWhoTakesLocks(t *testing.T) {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" && runtime.GOARCH != "arm64" {
		t.Skip("the machine code of this platform is not read")
	}
	var (
		mutex  sync.Mutex
		shared guarded
	)
	mutex.Lock() // for the goroutine that is handed the lock
	type stack = []trace.StackFrame
	for _, c := range []struct {
		name string
		want waitgraph.Locking
		run  func() stack
	}{
		{"a lock that was handed over", waitgraph.LocksItself, func() stack { defer mutex.Unlock(); return ownStack() }},
		{"a mutex", waitgraph.LocksItself, func() stack { mutex.Lock(); s := ownStack(); mutex.Unlock(); return s }},
		{"a lock that is released through an interface", waitgraph.MayLock, func() stack { mutex.Lock(); defer hide(&mutex).Unlock(); return ownStack() }},
		{"a helper that leaves its lock held", waitgraph.MayLock, func() stack { s, leave := shared.enterAndLook(); leave(); return s }},
		{"a write lock", waitgraph.LocksItself, func() stack { shared.Lock(); defer shared.Unlock(); return ownStack() }},
		{"a read lock", waitgraph.LocksItself, func() stack { shared.RLock(); defer shared.RUnlock(); return ownStack() }},
		{"a helper's helper", waitgraph.MayLock, func() stack { defer shared.begin()(); return ownStack() }},
		{"a caller's lock", waitgraph.MayLock, func() stack { mutex.Lock(); defer mutex.Unlock(); return stackAtDepth(1) }},
		{"a sync.Once", waitgraph.MayLock, func() (s stack) { new(sync.Once).Do(func() { s = stackAtDepth(1) }); return s }},
		{"a stack that is cut short", waitgraph.MayLock, func() stack { return stackAtDepth(2 * maxDepth) }},
		{"no lock", waitgraph.NeverLocks, func() stack { return stackAtDepth(1) }},
	} {
		stacks := make(chan stack)
		go sendResult(stacks, c.run)
		assert.Equal(t, c.want, lockingOf(<-stacks), c.name)
	}
}

func sendResult[T any](results chan<- T, run func() T) { results <- run() }
