package evidence

import (
	"io"
	"runtime"
	"runtime/metrics"
	"runtime/pprof"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"weak"

	"github.com/nodehealth/nodehealth/messages"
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
	bare   bool // it has neither those nor labels

	// These are worked out when they are first needed.
	byID     func() map[uint64]group
	children func() map[uint64][]group // by parent
	orphans  func() []group            // whose parents have exited
	labelled func() map[labelledPlace]bool
	network  func() networkUse

	searched bool // for leaks, as far as it can be
	number   uint64
	began    time.Time
	ended    time.Time
	cost     time.Duration
}

func newSnapshot(groups []group, traced bool) *snapshot {
	s := &snapshot{groups: groups, traced: traced, labelled: sync.OnceValue(readLabels)}
	s.network = sync.OnceValue(func() networkUse { return networkUseOf(groups) })
	s.byID = sync.OnceValue(func() map[uint64]group {
		byID := map[uint64]group{}
		for _, g := range groups {
			byID[g.id] = g
		}
		delete(byID, 0)
		return byID
	})
	s.children = sync.OnceValue(func() map[uint64][]group {
		children := map[uint64][]group{}
		for _, g := range groups {
			children[g.parent] = append(children[g.parent], g)
		}
		return children
	})
	s.orphans = sync.OnceValue(func() []group {
		return slices.DeleteFunc(slices.Clone(groups), func(g group) bool {
			_, alive := s.byID()[g.parent]
			return alive || g.parent == 0
		})
	})
	return s
}

type labels struct{ source, label string }

// labelledPlace is a goroutine's labels with the innermost of its calls that a traceback and a profile both show.
type labelledPlace struct {
	labels
	calls [3]messages.Frame
}

func placeOf(g group, with labels) labelledPlace {
	place := labelledPlace{labels: with}
	copy(place.calls[:], slices.DeleteFunc(slices.Clone(g.frames), func(f messages.Frame) bool { return !isForeign(f) }))
	return place
}

func readLabels() map[labelledPlace]bool {
	places := map[labelledPlace]bool{}
	groups, _ := readProfile() // without it, only the parents are followed
	for _, g := range groups {
		if g.label != "" {
			places[placeOf(g, labels{g.source, g.label})] = true
		}
	}
	return places
}

// hasLabels asks the profile, since a traceback has none. A goroutine that is stuck is in the same place in both.
func (s *snapshot) hasLabels(g group, wanted labels) bool { return s.labelled()[placeOf(g, wanted)] }

// camera takes one snapshot at a time for the whole process, so that a thousand stalls cost a few.
var camera struct {
	begun  atomic.Uint64
	mu     sync.Mutex
	latest weak.Pointer[snapshot]
	litter litter
}

// takeSnapshot returns one that is at most maxAge old. It reuses an earlier one only where taking another
// would keep the process busy with them for more than a tenth of its time.
func takeSnapshot(maxAge time.Duration) (*snapshot, error) { return takeSnapshotWith(nil, maxAge) }

// takeSnapshotWith first has a leak profile, if there is one, mark the goroutines that nothing can wake. That is done
// under the camera's mutex, since each search begins by wiping the marks of the last.
func takeSnapshotWith(leaks *pprof.Profile, maxAge time.Duration) (*snapshot, error) {
	asked := camera.begun.Load()
	camera.mu.Lock()
	defer camera.mu.Unlock()
	if s := camera.latest.Value(); s != nil && (leaks == nil || s.searched) {
		if age := time.Since(s.ended); s.number > asked || age >= 0 && age < min(10*s.cost, maxAge-s.cost) {
			return s, nil
		}
	}
	number, began := camera.begun.Add(1), time.Now()
	if leaks != nil && runtime.NumGoroutine() <= maxTraced { // the search stops the world for longer the more there are
		_ = leaks.WriteTo(io.Discard, 0) // only the writer can fail
	}
	s, err := readGoroutines()
	if err != nil {
		return nil, err
	}
	s.number, s.began, s.ended, s.searched = number, began, time.Now(), leaks != nil
	s.cost, camera.latest = s.ended.Sub(began), weak.Make(s)
	return s, nil
}

func readGoroutines() (*snapshot, error) {
	goroutines := runtime.NumGoroutine()
	if goroutines <= maxTraced {
		return newSnapshot(readTraceback(), true), nil
	}
	if err := checkSize(); err != nil {
		return nil, err
	}
	defer camera.litter.clear()()
	if min(underWay.Load(), int64(goroutines)) > maxLabelled {
		s := newSnapshot(readBareProfile(), false)
		s.bare = true
		return s, nil
	}
	groups, err := readProfile()
	return newSnapshot(groups, false), err
}

// litter is what profiles have left to the garbage collector since it last ran. Stacks count towards its goal, so in
// a process that is mostly stacks it would let them double the memory first.
type litter struct{ bytes, collections uint64 }

// clear collects the litter if it matters, so that the next profile takes its place. The caller calls measure after that.
func (l *litter) clear() (measure func()) {
	const share, floor = 32, 16 << 20
	before := readHeap()
	if before.collections == l.collections && l.bytes > max(before.total/share, floor) {
		runtime.GC()
		before = readHeap()
	}
	if before.collections != l.collections {
		l.bytes = 0
	}
	return func() {
		after := readHeap()
		l.bytes, l.collections = l.bytes+after.allocated-before.allocated, after.collections
	}
}

type heap struct{ allocated, collections, total uint64 }

func readHeap() heap {
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/cycles/total:gc-cycles"}, {Name: "/memory/classes/total:bytes"}}
	metrics.Read(samples)
	return heap{samples[0].Value.Uint64(), samples[1].Value.Uint64(), samples[2].Value.Uint64()}
}
