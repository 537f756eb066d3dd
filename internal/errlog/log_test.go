package errlog

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/internal/errchain"
	"github.com/nodehealth/nodehealth/messages"
)

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// world is a clock that moves when told, and a queue of readers that run when told.
type world struct {
	*Budget
	now    time.Duration
	queue  []func()
	stored []string
}

func newWorld() *world {
	w := &world{}
	w.Budget = NewBudget(Config{
		Clock:  w,
		Go:     func(_ string, fn func()) { w.queue = append(w.queue, fn) },
		Stored: func(path string, e messages.ErrorEntry) { w.stored = append(w.stored, path+" "+e.Message) },
	})
	return w
}

func (w *world) Now() time.Time           { return epoch.Add(w.now) }
func (w *world) Monotonic() time.Duration { return w.now }

func (w *world) run() {
	for _, fn := range w.queue {
		fn()
	}
	w.queue = nil
}

// errorFunc is an error whose Error method does anything.
type errorFunc func() string

func (f errorFunc) Error() string { return f() }

func texts(l *Log) (all []string) {
	for _, e := range l.History().Errors {
		all = append(all, e.Message)
	}
	return all
}

func TestAnEntryIsStoredAtOnceAndItsTextLater(t *testing.T) {
	w := newWorld()
	l := w.NewLog("stores/events", 10)
	assert.Equal(t, messages.ErrorHistory{Path: "stores/events", Errors: []messages.ErrorEntry{}, Kinds: []messages.ErrorKind{}}, l.History())
	assert.Less(t, unsafe.Sizeof(*l), uintptr(200))

	l.Add(nil, Circumstances{})
	l.Add(fmt.Errorf("pg://a:hunter2@db: %w", io.EOF), Circumstances{State: "UP", Operation: "append", InitialConnection: true, NeedsOperator: true})
	assert.Equal(t, []string{noteUnread}, texts(l))
	w.run()
	assert.Equal(t, []messages.ErrorEntry{{
		At: epoch, Message: "pg://a:***@db: EOF", Type: "*errors.errorString", State: "UP", Operation: "append",
		InitialConnection: true, NeedsOperator: true, Ongoing: true,
	}}, l.History().Errors)
	assert.Equal(t, "pg://a:***@db: EOF", l.Last())
	assert.Equal(t, []string{"stores/events pg://a:***@db: EOF"}, w.stored)
}

func TestTheLogKeepsTheLast(t *testing.T) {
	w := newWorld()
	l := w.NewLog("x", 3)
	for i := range 8 {
		l.Add(errors.New(strconv.Itoa(i)), Circumstances{})
		w.run()
	}
	assert.Equal(t, []string{"5", "6", "7"}, texts(l))
	assert.Equal(t, "7", l.Last())
	stored, total := l.Count()
	assert.Equal(t, 3, stored)
	assert.EqualValues(t, 8, total)
	assert.EqualValues(t, 3+1, w.Used(), "three entries and their kind")
}

func TestASuccessClearsItsOwnOperationOnce(t *testing.T) {
	w := newWorld()
	l := w.NewLog("x", 10)
	l.Add(io.EOF, Circumstances{Operation: "append"})
	l.Add(io.EOF, Circumstances{Operation: "read"})
	w.now = time.Second
	l.Clear("append")
	assert.False(t, l.History().Kinds[0].Ongoing)
	w.now = time.Minute
	l.Clear("append")
	l.Add(io.EOF, Circumstances{Operation: "append"})

	h := l.History()
	assert.Equal(t, []bool{false, true, true}, []bool{h.Errors[0].Ongoing, h.Errors[1].Ongoing, h.Errors[2].Ongoing})
	assert.Equal(t, epoch.Add(time.Second), h.Errors[0].ClearedAt)
	assert.Equal(t, messages.ErrorKind{
		Type: "*errors.errorString", Operation: "append", Count: 2, Times: []time.Time{epoch, epoch.Add(time.Minute)},
		Message: noteUnread, Ongoing: true,
	}, h.Kinds[1])
}

func TestAFloodIsReadWithinABudgetAndSparesARareKind(t *testing.T) {
	w := newWorld()
	l := w.NewLog("x", 100)
	reads := 0
	flood := errorFunc(func() string { reads++; return "flood" })
	l.Add(errors.New("rare"), Circumstances{})
	for i := range 100_000 {
		l.Add(flood, Circumstances{})
		if i%200 == 199 { // so the rare one has left the log before any reader runs
			assert.LessOrEqual(t, len(w.queue), maxReaders)
			w.run()
		}
	}
	assert.LessOrEqual(t, reads, logReads)
	assert.Contains(t, texts(l), noteUnread)
	assert.Equal(t, "flood", l.Last())
	kinds := l.History().Kinds
	assert.Equal(t, messages.ErrorKind{Type: "*errors.errorString", Count: 1, Times: []time.Time{epoch}, Message: "rare", Ongoing: true}, kinds[0])
	assert.EqualValues(t, 100_000, kinds[1].Count)
	assert.Len(t, kinds[1].Times, kindTimes)

	w.now = time.Second
	l.Tick()
	w.run()
	assert.NotContains(t, texts(l), noteUnread)
	assert.Zero(t, l.unread.Load())
}

func TestManyFloodsShareOneBudget(t *testing.T) {
	w := newWorld()
	for range 20 {
		l := w.NewLog("noisy", 500)
		for range 500 {
			l.Add(io.EOF, Circumstances{})
		}
		w.run()
	}
	assert.Len(t, w.stored, budgetReads+20, "and the first of each kind")
}

func TestKindsAreBounded(t *testing.T) {
	w := newWorld()
	l := w.NewLog("x", 1)
	for i := range 2 * maxKinds {
		l.Add(io.EOF, Circumstances{Operation: strconv.Itoa(i)})
	}
	w.run()
	kinds := l.History().Kinds
	require.Len(t, kinds, maxKinds)
	assert.Equal(t, strconv.Itoa(maxKinds), kinds[0].Operation)
	assert.Zero(t, l.unread.Load())
	assert.EqualValues(t, (maxKinds+1)*len("EOF"), w.Used())
}

func TestBadErrors(t *testing.T) {
	w := newWorld()
	w.config.Redact = func(s string) string {
		if s == "too hot" {
			panic(s)
		}
		return strings.ReplaceAll(s, "4111", "card")
	}
	l := w.NewLog("x", 10)
	for _, err := range []error{
		errorFunc(func() string { panic("boom") }), (*fs.PathError)(nil), errors.New("too hot"),
		errors.New("4111 \xff"), errors.New(strings.Repeat("x", 100<<20)),
	} {
		l.Add(err, Circumstances{})
	}
	w.run()
	assert.Equal(t, []string{noteUnreadable, noteUnreadable, noteWithheld, "card \uFFFD", strings.Repeat("x", 4096)}, texts(l))
}

func TestErrorMethodsThatBlockOrExitStopNoOthers(t *testing.T) {
	w := &world{}
	var readers sync.WaitGroup
	l := NewBudget(Config{Clock: w, Go: func(_ string, fn func()) { readers.Go(fn) }}).NewLog("x", 100)
	var blocked atomic.Int32
	release := make(chan struct{})
	for range 20 {
		l.Add(errorFunc(func() string { blocked.Add(1); <-release; return "late" }), Circumstances{Operation: "blocks"})
		l.Add(errorFunc(func() string { runtime.Goexit(); return "" }), Circumstances{Operation: "exits"})
	}
	l.Add(io.EOF, Circumstances{})
	require.Eventually(t, func() bool {
		l.Tick()
		return l.Last() == "EOF" && texts(l)[39] == noteUnreadable && blocked.Load() >= maxKindReaders
	}, time.Minute, time.Millisecond)
	assert.EqualValues(t, maxKindReaders, blocked.Load())

	close(release)
	readers.Wait()
	assert.NotContains(t, texts(l), noteUnread)
	assert.Zero(t, l.readers)
}

func TestReleaseGivesEverythingBack(t *testing.T) {
	w := newWorld()
	l := w.NewLog("x", 10)
	l.Add(io.EOF, Circumstances{})
	w.run()
	l.Add(errorFunc(func() string { l.Release(); return "while it was being read" }), Circumstances{})
	w.run()
	l.Add(io.EOF, Circumstances{})
	assert.Empty(t, w.queue)
	assert.Empty(t, texts(l))
	assert.Zero(t, w.Used())
	assert.Empty(t, maps.Collect(w.accounts.Range))
}

func TestErrorsOfOneTypeAreToldApartByTheirWording(t *testing.T) {
	w := newWorld()
	l := w.NewLog("x", 10)
	for _, rare := range []error{errors.New("the disk is full"), syscall.ENOSPC, errchain.FromPanic("bad state")} {
		l.Add(rare, Circumstances{})
	}
	for i := range 1000 {
		l.Add(fmt.Errorf("call %d: %w", i, fmt.Errorf("order %x timed out after %dms", i*7919+1<<28, i)), Circumstances{})
		l.Add(syscall.ECONNREFUSED, Circumstances{})
		l.Add(errchain.Typed(errchain.FromPanic(fmt.Sprint("no slot ", i))), Circumstances{})
	}
	var counts []int64
	for _, k := range l.History().Kinds {
		counts = append(counts, k.Count)
	}
	assert.Equal(t, []int64{1, 1, 1, 1000, 1000, 1000}, counts)
}

func TestAFloodWithANameInItsTextCrowdsOutOnlyItself(t *testing.T) {
	w := newWorld()
	l := w.NewLog("x", 10)
	l.Add(errors.New("disk full"), Circumstances{})
	for i := range 1000 {
		l.Add(fmt.Errorf("%s has no account", strings.Repeat("x", i+1)), Circumstances{})
	}
	l.Add(io.EOF, Circumstances{})
	w.run()
	kinds := l.History().Kinds
	require.Len(t, kinds, maxKinds)
	assert.Equal(t, []string{"disk full", "EOF"}, []string{kinds[0].Message, kinds[maxKinds-1].Message})
}
