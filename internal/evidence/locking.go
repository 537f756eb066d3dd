package evidence

import (
	"encoding/binary"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/exp/trace"

	"github.com/nodehealth/nodehealth/internal/waitgraph"
)

// lockCalls are the starts of the names of the functions that code calls to take or release a lock. Where the compiler
// inlines Lock, the call of its slow path remains.
var lockCalls = []string{
	"sync.(*Mutex).", "sync.(*RWMutex).", "sync.(*Once).", "sync.(*Cond).", "internal/sync.(*Mutex).", "sync.runtime_SemacquireRWMutex",
}

// maxSearched bounds the functions that are searched for one frame. Code that reaches more is assumed to take a lock.
const maxSearched = 128

// lockers remembers what [takesLocks] found, by the function's entry. The program's size bounds it.
var lockers sync.Map

// lockingOf says whether the code on a stack takes locks. Go does not record who holds a lock. But a lock's holder
// nearly always has an unfinished function that takes or releases the lock, and the program's machine code shows those.
func lockingOf(frames []trace.StackFrame) waitgraph.Locking {
	waiter := slices.IndexFunc(frames, func(f trace.StackFrame) bool { return !inAny(f.Func, []string{"runtime", "sync", "internal"}) })
	for i, f := range frames {
		if !isForeign(frame(f.Func, f.File, 0)) {
			continue
		}
		switch function := runtime.FuncForPC(uintptr(f.PC)); {
		case function != nil && i == waiter && slices.ContainsFunc(callsOf(function.Entry()), call.releasesLock):
			return waitgraph.LocksItself
		case function == nil, takesLocks(function.Entry()):
			return waitgraph.MayLock
		}
	}
	if len(frames) >= maxDepth {
		return waitgraph.MayLock // its outer frames were not recorded
	}
	return waitgraph.NeverLocks
}

// takesLocks reports whether a function may take a lock. A helper may return with a lock held, as one that begins a
// transaction does. So the search follows the calls into all the code of the host and its dependencies.
func takesLocks(entry uintptr) bool {
	if known, ok := lockers.Load(entry); ok {
		return known.(bool)
	}
	reached, takes := []uintptr{entry}, false
	for i := 0; i < len(reached) && !takes; i++ {
		for _, c := range callsOf(reached[i]) {
			callee := c.callee
			file, _ := callee.FileLine(callee.Entry())
			if isForeign(frame(callee.Name(), file, 0)) && !slices.Contains(reached, callee.Entry()) {
				reached = append(reached, callee.Entry())
			}
			takes = takes || hasAnyPrefix(callee.Name(), lockCalls) || len(reached) > maxSearched
		}
	}
	lockers.Store(entry, takes)
	return takes
}

// call is a direct call in a function's code.
type call struct {
	callee    *runtime.Func
	inClosure bool // which may run after the function has returned
}

// releasesLock reports whether the call gives a lock back before the function returns. A function with no such call is a
// helper that leaves its lock held, and the lock's holder may have reached that helper through an interface.
func (c call) releasesLock() bool {
	name := strings.ToLower(c.callee.Name())
	return !c.inClosure && hasAnyPrefix(c.callee.Name(), lockCalls) && (strings.Contains(name, "unlock") || strings.Contains(name, "once"))
}

// callsOf lists a function's direct calls. Bytes that only look like a call may add a few.
//
// On a platform whose code it cannot read, callsOf finds none. No waiter is then seen to release its own lock, and the
// wait graph concludes nothing.
func callsOf(entry uintptr) (calls []call) {
	name := runtime.FuncForPC(entry).Name()
	code := machineCode(entry)
	for at := 0; at+5 <= len(code); at++ {
		var distance int32
		switch {
		case runtime.GOARCH == "amd64" && code[at] == 0xe8: // CALL, with 32 bits that count from its end
			distance = 5 + int32(binary.LittleEndian.Uint32(code[at+1:]))
		case runtime.GOARCH == "arm64" && at%4 == 0 && code[at+3]>>2 == 0b100101: // BL, with 26 bits that count words
			distance = int32(binary.LittleEndian.Uint32(code[at:])) << 6 >> 4
		default:
			continue
		}
		target := entry + uintptr(at) + uintptr(distance)
		if callee := runtime.FuncForPC(target); callee != nil && callee.Entry() == target {
			caller := runtime.FuncForPC(runtime.FuncForPC(entry + uintptr(at)).Entry()) // and not a function inlined there
			calls = append(calls, call{callee, caller.Entry() != entry && !strings.HasPrefix(caller.Name(), name+".deferwrap")})
		}
	}
	return calls
}

// machineCode returns the code of a function, and of the closures and deferred calls that the linker puts after it.
func machineCode(entry uintptr) []byte {
	if runtime.GOOS != "linux" {
		return nil // some systems let a process run its code, but not read it
	}
	const alignment = 16 // of every function, so that no step leaves the page on which the code ends
	name, end := runtime.FuncForPC(entry).Name(), entry
	for f := runtime.FuncForPC(end); f != nil; f = runtime.FuncForPC(end) {
		if f.Entry() == end && end != entry && !hasAnyPrefix(f.Name(), []string{name + ".", name + "-range"}) {
			break
		}
		end += alignment
	}
	anchor := reflect.ValueOf(GoroutineID).UnsafePointer() // only arithmetic may turn an address into a pointer
	return unsafe.Slice((*byte)(unsafe.Add(anchor, entry-uintptr(anchor))), end-entry)
}
