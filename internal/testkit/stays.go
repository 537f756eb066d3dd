package testkit

import (
	"testing"
	"time"
)

// Stays fails the test unless something holds at each look for a stretch of real time. It looks on the caller's goroutine.
// Testify's Never leaves its last look running while the test is torn down, and passes if the first look hangs.
func Stays(t testing.TB, holds func() bool, stretch, gap time.Duration, what string) {
	t.Helper()
	for began := time.Now(); ; time.Sleep(gap) {
		passed := time.Since(began)
		if !holds() {
			t.Fatalf("after %s it is no longer so that %s", passed.Round(time.Millisecond), what)
		}
		if passed >= stretch {
			return
		}
	}
}
