package evidence

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
	"weak"
)

// maxTraced is the most goroutines of which a full traceback is taken. That stops the world for its whole
// length, where a profile stops it only at its start and its end.
const maxTraced = 2000

// Crowded reports whether the process is near the number of goroutines above which work is found by its labels.
func Crowded() bool { return runtime.NumGoroutine() > maxTraced/2 }

// snapshot is all the goroutines at one moment.
type snapshot struct {
	groups []group
	traced bool // each group is one goroutine, with its id, its parent and its receivers, and no labels

	children func() map[uint64][]group // by parent
	network  func() networkUse

	number uint64
	ended  time.Time
	cost   time.Duration
}

// camera takes one snapshot at a time for the whole process, so that a thousand stalls cost a few.
var camera struct {
	begun  atomic.Uint64
	mu     sync.Mutex
	latest weak.Pointer[snapshot]
}

// takeSnapshot returns one that is at most maxAge old. It reuses an earlier one only where taking another
// would keep the process busy with them for more than a tenth of its time.
func takeSnapshot(maxAge time.Duration) (*snapshot, error) {
	asked := camera.begun.Load()
	camera.mu.Lock()
	defer camera.mu.Unlock()
	if s := camera.latest.Value(); s != nil {
		if age := time.Since(s.ended); s.number > asked || age >= 0 && age < min(10*s.cost, maxAge-s.cost) {
			return s, nil
		}
	}
	s, began := &snapshot{number: camera.begun.Add(1), traced: runtime.NumGoroutine() <= maxTraced}, time.Now()
	var err error
	if s.traced {
		s.groups = readTraceback()
		s.children = sync.OnceValue(func() map[uint64][]group {
			children := map[uint64][]group{}
			for _, g := range s.groups {
				children[g.parent] = append(children[g.parent], g)
			}
			return children
		})
	} else if s.groups, err = readProfile(); err != nil {
		return nil, err
	}
	s.network = sync.OnceValue(func() networkUse { return networkUseOf(s.groups) })
	s.ended = time.Now()
	s.cost, camera.latest = s.ended.Sub(began), weak.Make(s)
	return s, nil
}
