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
var lockCalls = []string{"sync.(*Mutex).", "sync.(*RWMutex).", "sync.(*Once).", "internal/sync.(*Mutex).", "sync.runtime_SemacquireRWMutex"}

// maxSearched bounds the functions that are searched for one frame. Code that reaches more is assumed to take a lock.
const maxSearched = 128

// lockers remembers what [takesLocks] found, by the function's entry. The program's size bounds it.
var lockers sync.Map

// lockingOf says whether the code on a stack takes locks. Go does not record who holds a lock. But a goroutine holds
// none unless one of its unfinished functions has taken it, and the program's machine code shows which functions do.
func lockingOf(frames []trace.StackFrame) waitgraph.Locking {
	waiter := slices.IndexFunc(frames, func(f trace.StackFrame) bool { return !inAny(f.Func, []string{"runtime", "sync", "internal"}) })
	for i, f := range frames {
		if !isForeign(frame(f.Func, f.File, 0)) {
			continue
		}
		switch function := runtime.FuncForPC(uintptr(f.PC)); {
		case function != nil && i == waiter && slices.ContainsFunc(calleesOf(function.Entry()), isLock):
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
		for _, callee := range calleesOf(reached[i]) {
			file, _ := callee.FileLine(callee.Entry())
			if isForeign(frame(callee.Name(), file, 0)) && !slices.Contains(reached, callee.Entry()) {
				reached = append(reached, callee.Entry())
			}
			takes = takes || isLock(callee) || len(reached) > maxSearched
		}
	}
	lockers.Store(entry, takes)
	return takes
}

func isLock(function *runtime.Func) bool { return hasAnyPrefix(function.Name(), lockCalls) }

// calleesOf lists the functions that a function calls directly. Bytes that only look like a call may add a few.
//
// On a platform whose code it cannot read, calleesOf finds none. No waiter is then seen to take its own lock, and the
// wait graph concludes nothing.
func calleesOf(entry uintptr) (callees []*runtime.Func) {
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
			callees = append(callees, callee)
		}
	}
	return callees
}

// machineCode returns the code of a function, and of the closures and deferred calls that the linker puts after it.
func machineCode(entry uintptr) []byte {
	if runtime.GOOS != "linux" {
		return nil // some systems let a process run its code, but not read it
	}
	const alignment = 16 // of every function, so that no step leaves the page on which the code ends
	inner, end := runtime.FuncForPC(entry).Name()+".", entry
	for f := runtime.FuncForPC(end); f != nil; f = runtime.FuncForPC(end) {
		if f.Entry() == end && end != entry && !strings.HasPrefix(f.Name(), inner) {
			break
		}
		end += alignment
	}
	anchor := reflect.ValueOf(GoroutineID).UnsafePointer() // only arithmetic may turn an address into a pointer
	return unsafe.Slice((*byte)(unsafe.Add(anchor, entry-uintptr(anchor))), end-entry)
}
