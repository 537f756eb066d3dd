package pooled

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/actors"
)

// standInsAtOnce is the most stand-ins that one operation has.
const standInsAtOnce = 6

// Unanswered follows the operations of a store that still wait for a success.
//
// A call that runs out of time has not been answered. But it ends too soon for the runtime to ask the store why, and it
// may not count as a failure. Work that keeps retrying such a call would look deadlocked. So a stand-in call stays
// under way in its place, until the operation succeeds or the stall timeout has passed.
type Unanswered struct {
	health *actors.NodeHealth
	any    atomic.Bool

	mu       sync.Mutex
	standIns map[*actors.Operation][]*standIn // oldest first
	chores   map[*actors.Operation]struct{}
}

type standIn struct {
	call   actors.Call
	began  time.Time
	expiry *time.Timer
}

// NewUnanswered returns an Unanswered that follows no operation yet.
func NewUnanswered(h *actors.NodeHealth) *Unanswered {
	return &Unanswered{
		health:   h,
		standIns: map[*actors.Operation][]*standIn{},
		chores:   map[*actors.Operation]struct{}{},
	}
}

// TimedOut notes a call that had its connection, and ran out of time or was given up.
func (u *Unanswered) TimedOut(operation *actors.Operation) {
	options := u.health.Options()
	// The runtime asks a store about a call that it has seen under way for a second.
	lifetime := max(options.StallTimeout, time.Second+3*options.Tick())
	u.mu.Lock()
	defer u.mu.Unlock()
	standing := u.standIns[operation]
	if n := len(standing); n > 0 && time.Since(standing[n-1].began) < lifetime/standInsAtOnce {
		return
	}
	s := &standIn{call: operation.Begin(), began: time.Now()}
	s.expiry = time.AfterFunc(lifetime, func() { u.expire(operation, s) })
	u.standIns[operation] = append(standing, s)
	u.any.Store(true)
}

func (u *Unanswered) expire(operation *actors.Operation, s *standIn) {
	u.mu.Lock()
	defer u.mu.Unlock()
	s.call.Discard()
	u.standIns[operation] = slices.DeleteFunc(u.standIns[operation], func(other *standIn) bool { return other == s })
	if len(u.standIns[operation]) == 0 {
		delete(u.standIns, operation)
	}
	u.any.Store(len(u.standIns)+len(u.chores) > 0)
}

// ChoreFailed notes an error of bookkeeping, such as a ping. A chore's own successes are not counted, so the next
// success of real work clears the error.
func (u *Unanswered) ChoreFailed(operation *actors.Operation) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.chores[operation] = struct{}{}
	u.any.Store(true)
}

// Answered notes a success of real work, and reports whether that operation had been timing out.
func (u *Unanswered) Answered(operation *actors.Operation) (wasTimingOut bool) {
	if !u.any.Load() {
		return false
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	wasTimingOut = u.dismiss(operation)
	for chore := range u.chores {
		u.dismiss(chore)
		chore.Record(nil)
	}
	clear(u.chores)
	u.any.Store(len(u.standIns) > 0)
	return wasTimingOut
}

func (u *Unanswered) dismiss(operation *actors.Operation) (hadAny bool) {
	standing := u.standIns[operation]
	for _, s := range standing {
		s.expiry.Stop()
		s.call.Discard()
	}
	delete(u.standIns, operation)
	return len(standing) > 0
}
