package actors_test

import (
	"encoding/json"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/internal/testkit/load"
	"github.com/nodehealth/nodehealth/messages"
)

// raisesNoAlarm allows the reasons that a loaded machine gives the process.
func (f *field) raisesNoAlarm() {
	testkit.Stays(f.t, func() bool {
		report := must(f.Health(f.ctx))
		process := report.Find(messages.PathProcess)
		return assert.True(f.t, f.Live()) && assert.NotEqual(f.t, messages.ReasonStuck, process.Reason, "%s", must(json.Marshal(report)))
	}, 3*f.Options().StallTimeout, 20*time.Millisecond, "no goroutine is taken for stuck")
}

// takeTurns keeps a mutex busy, with four goroutines that each hold it for a time.
func takeTurns(work *sync.WaitGroup, stop <-chan struct{}, hold time.Duration) {
	var busy sync.Mutex
	for range 4 {
		work.Go(func() {
			for stopped := false; !stopped; {
				busy.Lock()
				select {
				case <-time.After(hold):
				case <-stop:
					stopped = true
				}
				busy.Unlock()
			}
		})
	}
}

func TestGoroutinesThatNobodyWired(t *testing.T) {
	t.Parallel()
	testkit.EachAlone(t, map[string]func(*field){
		"a deadlock degrades the process": func(f *field) {
			must(f.AddProcess())
			began := time.Now()
			for range 3 {
				f.work.Go(f.onLock)
			}
			report := f.shows(messages.PathProcess, "DEGRADED stuck")
			assert.GreaterOrEqual(f.t, time.Since(began), f.Options().StallTimeout)
			assert.Contains(f.t, report.Diagnosis.Summary, "3 goroutines are stuck on a mutex at "+lockLine)
			assert.NotEmpty(f.t, report.Find(messages.PathProcess).Details.(*messages.ProcessDetails).MutexWait.Chain)
			assert.Contains(f.t, awaitEvidence(f.t, f.NodeHealth, messages.ReasonStuck, "").Summary, lockLine)
			assert.True(f.t, f.Live() && f.Ready())

			f.release()
			eventually(f.t, func() bool { return must(f.Health(f.ctx)).Find(messages.PathProcess).Reason != messages.ReasonStuck }, "it clears")
		},
		"a deadlock stalls a critical process": func(f *field) {
			must(f.AddProcess(actors.Critical()))
			f.work.Go(f.onLock)
			f.expect(messages.StallMutex, messages.FindingInside, lockLine)
			f.shows(messages.PathProcess, "DOWN stuck")
			assert.Contains(f.t, awaitEvidence(f.t, f.NodeHealth, messages.ReasonStalled, messages.StallMutex).Summary, "1 goroutine has been stuck")
		},
		"a holder on the network is no proof": func(f *field) {
			must(f.AddProcess(actors.Critical()))
			f.work.Go(f.onNetwork)
			f.work.Go(f.onLock)
			f.expect(messages.StallMutex, messages.FindingUnclear, "the network")
		},
		"watched work is left to its own component": func(f *field) {
			must(f.AddProcess(actors.Critical()))
			f.spawn(must(f.AddActors("accounts")), f.onLock)
			f.raisesNoAlarm()
		},
		"idle workers, a long poll and busy mutexes": func(f *field) {
			must(f.AddProcess(actors.Critical()))
			f.work.Go(f.onChannel)
			f.work.Go(f.onNetwork)
			takeTurns(&f.work, f.ctx.Done(), 5*time.Millisecond)
			takeTurns(&f.work, f.ctx.Done(), f.Options().StallTimeout/6)
			f.raisesNoAlarm()
		},
	}, func(t *testing.T, play func(*field)) { play(newField(t, timeForALook)) })
}

// BenchmarkProcess runs a node with the default options among 10,000 goroutines, with and without AddProcess. The
// component costs the difference. A mutex that always has waiters costs more, since it is filmed once in each stall timeout.
func BenchmarkProcess(b *testing.B) {
	for _, busy := range []bool{false, true} {
		for _, added := range []bool{false, true} {
			b.Run(fmt.Sprintf("busy=%t,added=%t", busy, added), func(b *testing.B) { measureProcess(b, busy, added) })
		}
	}
}

func measureProcess(b *testing.B, busy, added bool) {
	var work sync.WaitGroup
	stop := make(chan struct{})
	defer work.Wait()
	defer close(stop)
	for range 10_000 {
		work.Go(func() { <-stop })
	}
	if busy {
		takeTurns(&work, stop, 200*time.Millisecond)
	}
	h := realNode(b)
	if added {
		must(h.AddProcess())
	}
	h.Start()
	h.SetState(messages.Running)
	time.Sleep(time.Minute) // censuses are more frequent in a young node
	before := load.Read()
	for b.Loop() {
		time.Sleep(h.Options().StallTimeout)
	}
	spent := load.Read().Since(before)
	require.NotEqual(b, messages.ReasonStuck, must(h.Health(b.Context())).Reason)
	b.ReportMetric(100*spent.CPU.Seconds()/spent.Wall.Seconds(), "%-of-a-core")
	b.ReportMetric(1000*spent.LongestStop.Seconds(), "longest-stop-ms")
}
