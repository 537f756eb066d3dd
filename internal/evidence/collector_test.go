package evidence

import (
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/benbjohnson/clock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/internal/waitgraph"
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

var camera = &Camera{Clock: clock.New()}

func graphOf(film waitgraph.Film) *waitgraph.Graph {
	return (*waitgraph.Graph)(nil).Next(1, 1, film, waitgraph.Facts{})
}

// wrapper stands for the frame in which the runtime runs a piece of work.
func wrapper(work func()) { work() }

// start runs some work on a goroutine of its own.
func (j *jam) start(work func()) []waitgraph.Work {
	id := make(chan uint64)
	j.Go(func() {
		id <- GoroutineID()
		wrapper(work)
	})
	return []waitgraph.Work{{Goroutine: <-id}}
}

// expect waits until the suspects give a sentence, and returns their stacks.
func expect(t *testing.T, want string, suspects Suspects) []messages.Stack {
	t.Helper()
	suspects.Question.Timeout = time.Minute
	// The test's own goroutine does the waiting, since any other in this package could be taken for a link.
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
		accounts, err := NewCollector(camera, graphOf, nil).investigate([]Request{{Suspects: &suspects}})
		e := messages.Evidence{Summary: "it"}
		accounts[0].write(&e)
		if got := strings.ReplaceAll(e.Summary, " for good", ""); got == want || time.Now().After(deadline) {
			require.NoError(t, err)
			require.Equal(t, want, got)
			return e.Stacks
		}
	}
}

func TestTheLineOfAChildComesBeforeItsParents(t *testing.T) {
	j := newJam(t)
	work := j.start(func() {
		j.Go(func() { j.onLock() })
		j.onChannel()
	})
	found := expect(t, "it, at "+lockPlace+", waiting on a mutex, in a goroutine that it started; it waits at "+channelPlace+", on a channel receive", Suspects{Work: work})
	assert.Len(t, found, 2)
}

func TestEqualStacksAreGroupedAndALockIsLikeliest(t *testing.T) {
	j := newJam(t)
	for i := range 7 {
		work := j.onChannel
		if i < 2 {
			work = j.onLock
		}
		j.start(work)
	}
	j.Go(j.onLock)
	// The sentence is right once two have parked, while the other five may still be on their way.
	require.Eventually(t, func() bool {
		found := expect(t, "it, probably at "+lockPlace+", waiting on a mutex (2 goroutines)", Suspects{Inside: thisPackage + "wrapper"})
		return len(found) == 2 && found[1].Goroutines == 5
	}, time.Minute, time.Millisecond)
}

func worker(jobs chan func()) {
	for job := range jobs {
		job()
	}
}

func pool(crew *Crew, orOthers bool) Suspects {
	return Suspects{Work: []waitgraph.Work{{Sort: waitgraph.Queue, Find: crew.Find}}, OrOthers: orOthers}
}

func TestATraceFromOneWorkerFindsThePool(t *testing.T) {
	j := newJam(t)
	jobs := make(chan func())
	defer close(jobs)
	for range 3 {
		j.Go(func() { worker(jobs) })
	}
	j.Go(j.onLock) // started the same way, but no worker
	crew, enlisted := &Crew{}, make(chan struct{})
	jobs <- func() { crew.Enlist(); close(enlisted) }
	<-enlisted
	for range 3 {
		jobs <- j.onChannel
	}
	found := expect(t, "it, at "+channelPlace+", waiting on a channel receive (3 goroutines)", pool(crew, false))
	assert.Len(t, found, 1)
	expect(t, "it", pool(&Crew{}, false))
	expect(t, "it, probably at "+lockPlace+", waiting on a mutex", pool(&Crew{}, true))
}

func TestStacksAreBounded(t *testing.T) {
	j := newJam(t)
	var deep []waitgraph.Work
	for depth := range 3 * maxStacks {
		deep = append(deep, j.start(func() { recurse(maxFrames+depth, j.onChannel) })...)
	}
	found := expect(t, "it, at "+channelPlace+", waiting on a channel receive (24 goroutines)", Suspects{Work: deep})
	require.Len(t, found, maxStacks)
	for _, stack := range found {
		assert.Len(t, stack.Frames, maxFrames)
	}
	expect(t, "it, at "+lockPlace+", waiting on a mutex", Suspects{Work: j.start(func() { recurse(1000, j.onLock) })})
}

func TestCapturesAreLimitedInRateAndNumber(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var captured []messages.Evidence
		c := NewCollector(camera, graphOf, func(e messages.Evidence) { captured = append(captured, e) })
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
	c := NewCollector(camera, graphOf, func(messages.Evidence) {})
	c.Ask(Request{Trigger: messages.ReasonSuspected, Stuck: Stuck{Stall: messages.StallKernel}})
	c.End(time.Now(), func(work Stuck) bool { return work.Stall == messages.StallKernel })
	c.Start()
	require.True(t, c.Stop())
	assert.Empty(t, c.Evidence())
}

func TestAFatalNamesTheLineThatPanicked(t *testing.T) {
	c := NewCollector(camera, graphOf, func(messages.Evidence) {})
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
		film := Observer{}.parseFilm(strings.Join([]string{
			"goroutine 7 [chan receive" + leaked + ", 2 minutes labels:{\"a\": \"b, c]\"}]:\nmain.serve()\n\t/a.go:1 +0x1d",
			"goroutine 8 [select]:\nmain.heartbeat()\n\t/a.go:2 +0x1d\ncreated by main.serve in goroutine 7\n\t/a.go:9 +0x4f",
			"goroutine 9 [select" + leaked + "]:\nmain.pump()\n\t/a.go:3 +0x1d\ncreated by main.serve in goroutine 7\n\t/a.go:9 +0x4f",
			"goroutine 10 [chan send" + leaked + "]:\nother.org/x.stranger()\n\t/a.go:4 +0x1d",
		}, "\n\n"), "")
		e := messages.Evidence{Summary: "it"}
		(&Suspects{Work: []waitgraph.Work{{Goroutine: 7}}}).account(graphOf(film)).write(&e)
		return e.Summary
	}
	assert.True(t, strings.HasPrefix(summary(""), "it, at a.go:2, waiting on a select"), summary(""))
	assert.Equal(t, "it, at a.go:3, waiting on a select for good, in a goroutine that it started; it waits at a.go:1, on a channel receive for good",
		summary(" (leaked)"))
}
