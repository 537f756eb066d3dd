package rules

import (
	"fmt"

	"github.com/nodehealth/nodehealth/messages"
)

// StuckOnMutex is the verdict of a process in which goroutines have waited on a mutex for the stall timeout.
func StuckOnMutex(wait messages.MutexWait, stalled bool) messages.Verdict {
	verdict := degraded
	if stalled {
		verdict = down
	}
	return verdict(messages.ReasonStuck, "%s stuck on a mutex%s.", GoroutinesAre(wait.Goroutines, "is", "are"), Prefixed(" at ", wait.Line))
}

// GoroutinesAre counts goroutines as the subject of a verb, as in "3 goroutines are".
func GoroutinesAre(count int, singular, plural string) string {
	if count == 1 {
		return "1 goroutine " + singular
	}
	return fmt.Sprintf("%d goroutines %s", count, plural)
}
