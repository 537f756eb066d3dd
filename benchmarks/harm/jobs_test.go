package harm

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"
)

// BenchmarkJobRun steps by one run, and not by a second.
func BenchmarkJobRun(b *testing.B) {
	for _, underWay := range []int{0, 1000} {
		b.Run(fmt.Sprint("beside=", underWay), func(b *testing.B) {
			h := newHost(b, time.Hour, 0)
			job := h.job("export")
			var begun sync.WaitGroup
			begun.Add(underWay)
			for range underWay {
				h.run(job, func() { begun.Done(); h.idle() })
			}
			begun.Wait()
			b.ReportAllocs()
			for b.Loop() {
				_ = job.Do(b.Context(), func(context.Context) error { return nil })
			}
		})
	}
}

// BenchmarkJobAdded steps by one job that is added and removed.
func BenchmarkJobAdded(b *testing.B) {
	for _, others := range []int{10, 10_000} {
		b.Run(fmt.Sprint("among=", others), func(b *testing.B) {
			h := newHost(b, time.Hour, 0)
			for i := range others {
				h.job(fmt.Sprint(i))
			}
			b.ReportAllocs()
			for b.Loop() {
				h.job("export").Remove()
			}
		})
	}
}
