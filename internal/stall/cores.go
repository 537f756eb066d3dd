package stall

import (
	"runtime"
	"runtime/metrics"
	"sync/atomic"
	"time"
)

// longWaitForACore is the wait of a goroutine that shows the process to be starved.
const longWaitForACore = 500 * time.Millisecond

// cores notices when the process is starved.
type cores struct {
	queued    atomic.Bool   // a goroutine that has gone to the back of the queue for a core has not had its turn yet
	queuedAt  time.Duration // the ticker's own
	starvedAt atomic.Int64
}

// StarvedAt returns the latest time at which the process was starved of cores, or zero.
func (b *Board) StarvedAt() time.Duration { return time.Duration(b.cores.starvedAt.Load()) }

func (b *Board) measureCores(now time.Duration) {
	c := &b.cores
	switch {
	case b.config.Node.Simulated():
	case !c.queued.Swap(true):
		c.queuedAt = now
		b.config.Scheduler.Go(func() {
			runtime.Gosched()
			c.queued.Store(false)
		})
	case now-c.queuedAt >= longWaitForACore && queueIsLong(): // otherwise the operating system has held the whole process up
		c.starvedAt.Store(int64(now))
	}
}

func queueIsLong() bool {
	runnable := [...]metrics.Sample{{Name: "/sched/goroutines/runnable:goroutines"}}
	metrics.Read(runnable[:])
	return runnable[0].Value.Kind() != metrics.KindUint64 || runnable[0].Value.Uint64() > 8*uint64(runtime.GOMAXPROCS(0))
}
