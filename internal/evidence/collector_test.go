package evidence

import (
	"context"
	"fmt"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/messages"
)

const thisPackage = library + "/internal/evidence."

// jam parks goroutines until the test ends.
type jam struct {
	sync.WaitGroup
	lock sync.Mutex
	quit chan struct{}
}

func newJam(t *testing.T) *jam {
	j := &jam{quit: make(chan struct{})}
	j.lock.Lock()
	t.Cleanup(func() {
		j.lock.Unlock()
		close(j.quit)
		j.Wait()
	})
	return j
}

var lockPlace = placeAfter(3)

func (j *jam) onLock() {
	j.lock.Lock()
	defer j.lock.Unlock()
}

var channelPlace = placeAfter(2)

func (j *jam) onChannel() { <-j.quit }

func placeAfter(lines int) string {
	_, _, line, _ := runtime.Caller(1)
	return fmt.Sprintf("collector_test.go:%d", line+lines)
}

func wrapper(label string, work func()) {
	pprof.Do(context.Background(), pprof.Labels(LabelKey, label, SourceKey, "test"), func(context.Context) { work() })
}

func labelled(label string) Suspects {
	return Observer{Labelled: []string{thisPackage + "wrapper"}}.Suspects(Work{Source: "test", Pieces: []Piece{{Label: label}}})
}

// told is the evidence of two profiles.
func told(before, now []group, suspects ...Suspects) messages.Evidence {
	e := messages.Evidence{Summary: "it"}
	newScene(newSnapshot(before, false), newSnapshot(now, false)).account(suspects).write(&e)
	return e
}

// expect waits until the suspects give a sentence, and returns their stacks.
func expect(t *testing.T, want string, suspects ...Suspects) (found []messages.Stack) {
	t.Helper()
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		groups, err := readProfile()
		require.NoError(t, err)
		e := told(groups, groups, suspects...)
		assert.Equal(t, want, e.Summary)
		found = e.Stacks
	}, 30*time.Second, 5*time.Millisecond)
	return found
}

func TestALabelTellsAGoroutineFromItsChildren(t *testing.T) {
	j := newJam(t)
	j.Go(func() { wrapper("other", j.onLock) })
	j.Go(func() {
		wrapper("stuck", func() {
			j.Go(j.onLock)
			j.onChannel()
		})
	})
	found := expect(t, "it, probably at "+lockPlace+", waiting on a mutex, in a goroutine that it started; it waits at "+channelPlace+", on a channel receive", labelled("stuck"))
	assert.Len(t, found, 2)
}

func TestWithoutALabelEqualStacksAreGroupedAndALockIsLikeliest(t *testing.T) {
	j := newJam(t)
	for i := range 7 {
		work := j.onChannel
		if i < 2 {
			work = j.onLock
		}
		j.Go(func() { wrapper(fmt.Sprint(i), work) })
	}
	j.Go(j.onLock)
	// The sentence is right once two have parked, while the other five may still be on their way.
	require.Eventually(t, func() bool {
		found := expect(t, "it, probably at "+lockPlace+", waiting on a mutex (2 goroutines)",
			labelled("nobody"), Inside(thisPackage+"wrapper"))
		return len(found) == 2 && found[1].Goroutines == 5
	}, 30*time.Second, time.Millisecond)
}

func worker(jobs chan func()) {
	for job := range jobs {
		job()
	}
}

func TestATraceFromOneWorkerFindsThePool(t *testing.T) {
	j := newJam(t)
	jobs := make(chan func())
	defer close(jobs)
	for range 3 {
		j.Go(func() { worker(jobs) })
	}
	j.Go(j.onLock) // started the same way, but no worker
	crew, enlisted := NewCrew("test"), make(chan struct{})
	defer crew.Retire()
	jobs <- func() { crew.Enlist(); close(enlisted) }
	<-enlisted
	for range 3 {
		jobs <- j.onChannel
	}
	found := expect(t, "it, at "+channelPlace+", waiting on a channel receive (3 goroutines)", Observer{}.Suspects(Work{Crew: crew}))
	assert.Len(t, found, 1)
	expect(t, "it", Observer{}.Suspects(Work{Crew: NewCrew("test")}))
	expect(t, "it, probably at "+lockPlace+", waiting on a mutex", Blocked())
}

func recurse(depth int, then func()) {
	if depth == 0 {
		then()
		return
	}
	recurse(depth-1, then)
}

func TestStacksAreBounded(t *testing.T) {
	j := newJam(t)
	for depth := range 3 * maxStacks {
		j.Go(func() { wrapper("deep", func() { recurse(maxFrames+depth, j.onChannel) }) })
	}
	j.Go(func() { wrapper("deeper than a profile", func() { recurse(1000, j.onLock) }) })
	expect(t, "it, at "+lockPlace+", waiting on a mutex", labelled("deeper than a profile"))
	require.Eventually(t, func() bool {
		found := expect(t, "it, at "+channelPlace+", waiting on a channel receive (24 goroutines)", labelled("deep"))
		return len(found) == maxStacks && !slices.ContainsFunc(found, func(s messages.Stack) bool { return len(s.Frames) != maxFrames })
	}, 30*time.Second, time.Millisecond)
}

func TestAStackThatLastsComesFirst(t *testing.T) {
	at := func(line int, wait string) group {
		return group{count: 1, frames: []messages.Frame{{Function: wait}, {Function: "main.work", File: "a.go", Line: line}, {Function: "wrap"}}}
	}
	before := []group{at(1, "runtime.selectgo")}
	now := []group{at(2, "sync.(*Mutex).Lock"), at(1, "runtime.selectgo")}
	assert.Equal(t, "it, probably at a.go:1, waiting on a select", told(before, now, Inside("wrap")).Summary)
}

func TestCapturesAreLimitedInRateAndNumber(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var captured []messages.Evidence
		c := NewCollector(true, func(e messages.Evidence) { captured = append(captured, e) })
		c.Start()
		c.Ask(Request{Trigger: messages.ReasonStalled, Stuck: Stuck{Stall: messages.StallActor}, Subject: "grave"})
		for i := range 100 {
			c.Ask(Request{Trigger: messages.ReasonSuspected, Stuck: Stuck{Stall: messages.StallActor}, Subject: fmt.Sprint(i)})
			time.Sleep(100 * time.Millisecond)
		}
		require.True(t, c.Stop())

		assert.LessOrEqual(t, len(captured), 1+captureBurst+int(10*time.Second/captureEvery)+1)
		kept := c.Evidence()
		require.Len(t, kept, 2)
		assert.Equal(t, "grave", kept[0].Summary)
		assert.Equal(t, "99", kept[1].Summary, "what waited for the limit is captured at Stop")
	})
}

func TestAStallThatHealedIsNotCaptured(t *testing.T) {
	c := NewCollector(true, func(messages.Evidence) {})
	c.Ask(Request{Trigger: messages.ReasonSuspected, Stuck: Stuck{Stall: messages.StallKernel}})
	c.End(time.Now(), func(work Stuck) bool { return work.Stall == messages.StallKernel })
	c.Start()
	require.True(t, c.Stop())
	assert.Empty(t, c.Evidence())
}

func TestAFatalNamesTheLineThatPanicked(t *testing.T) {
	c := NewCollector(true, func(messages.Evidence) {})
	var place string
	func() {
		defer func() {
			_ = recover()
			c.Fatal(time.Time{}, "it panicked", Here())
		}()
		place = placeAfter(1)
		_ = strings.Repeat("a", -len(place))
	}()
	assert.Equal(t, "it panicked, at "+place, c.Evidence()[0].Summary)
}

func TestLinePrefersTheHostsOwnCode(t *testing.T) {
	frames := []messages.Frame{
		{Function: "sync.(*Mutex).Lock"},
		{Function: "net/http.(*Client).Do"},
		{Function: library + "/backends/postgres.Exec"},
		{Function: "github.com/jackc/pgx/v5.(*Conn).Exec"},
		{Function: "bankers/x.F"},
		{Function: "bank/accounts.(*Account).Receive"},
		{Function: "main.main"},
	}
	for length, want := range map[int]int{7: 5, 5: 3, 3: 2} {
		line, ok := Module("bank").Line(frames[:length])
		assert.True(t, ok)
		assert.Equal(t, frames[want], line)
	}
	_, ok := Module("bank").Line(frames[:2])
	assert.False(t, ok)
}

func TestAge(t *testing.T) {
	for want, d := range map[string]time.Duration{
		"3m": 180400 * time.Millisecond, "1m30s": 90 * time.Second, "10s": 10 * time.Second,
		"4.5s": 4512 * time.Millisecond, "200ms": 200100 * time.Microsecond, "0s": 0,
	} {
		assert.Equal(t, want, Age(d))
	}
}

func TestEvidenceOfWorkThatIsStillStuckOutlastsThatOfOtherWork(t *testing.T) {
	var list []messages.Evidence
	sources := func() (all string) {
		for _, e := range list {
			all += e.Source
		}
		return all
	}
	for i, source := range strings.Split("abac", "") {
		list = Supersede(list, messages.Evidence{Source: source, At: time.Unix(int64(i), 0)})
	}
	assert.Equal(t, "bac", sources())
	ended := list[1]
	ended.EndedAt = time.Unix(9, 0)
	list = Supersede(list, ended)
	assert.Equal(t, "bac", sources(), "an end keeps its place")
	list = Supersede(list, messages.Evidence{Source: "d"})
	assert.Equal(t, "bcd", sources())
	list = Supersede(Supersede(list, messages.Evidence{Source: "e"}), messages.Evidence{Source: "f"})
	assert.Equal(t, "cdef", sources())
}

// Only some builds mark a leak, so the traceback is written out.
func TestALeakProvesWhichDescendantIsStuck(t *testing.T) {
	summary := func(leaked string) string {
		var groups []group
		for _, stack := range []string{
			"goroutine 7 [chan receive" + leaked + ", 2 minutes labels:{\"a\": \"b, c]\"}]:\nmain.serve()\n\t/a.go:1 +0x1d\n",
			"goroutine 8 [select]:\nmain.heartbeat()\n\t/a.go:2 +0x1d\ncreated by main.open in goroutine 7\n\t/a.go:9 +0x4f\n",
			"goroutine 9 [select" + leaked + "]:\nmain.pump()\n\t/a.go:3 +0x1d\ncreated by main.open in goroutine 7\n\t/a.go:9 +0x4f\n",
			"goroutine 10 [chan send" + leaked + "]:\nmain.stranger()\n\t/a.go:4 +0x1d\n",
		} {
			g, ok := parseGoroutine(stack, map[string]string{})
			require.True(t, ok)
			groups = append(groups, g)
		}
		e, s := messages.Evidence{Summary: "it"}, newSnapshot(groups, true)
		newScene(s, s).account([]Suspects{Observer{}.Suspects(Work{Pieces: []Piece{{Goroutine: 7}}})}).write(&e)
		return e.Summary
	}
	assert.Equal(t, "it, probably at a.go:2, waiting on a select, and probably at a.go:3, waiting on a select, in goroutines that it started; "+
		"it waits at a.go:1, on a channel receive", summary(""))
	assert.Equal(t, "it, at a.go:3, waiting on a select for good, in a goroutine that it started; it waits at a.go:1, on a channel receive for good",
		summary(" (leaked)"))
}
