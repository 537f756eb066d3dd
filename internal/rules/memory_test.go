package rules

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodehealth/nodehealth/internal/waitgraph"
	"github.com/nodehealth/nodehealth/messages"
)

func TestAnActorBehindADispatcherThatIsStuckAgainIsNotNew(t *testing.T) {
	const timeout, retryAfter = 3 * time.Minute, 15 * time.Minute
	stuck := func(kind messages.StallKind, age time.Duration, found waitgraph.Finding) StallReport {
		r := StallReport{Kind: kind, Source: "accounts", Timeout: timeout, StallReading: Unexcused(age, timeout)}
		r.Finding = found
		return r
	}
	wedged, queued := waitgraph.Finding{Place: "a.go:1"}, stuck(messages.StallActor, timeout, waitgraph.Finding{Queued: true})
	dispatcher, elsewhere := stuck(messages.StallDispatcher, timeout, wedged), stuck(messages.StallDispatcher, timeout-1, waitgraph.Finding{Place: "b.go:1"})
	memory := Memory{}.afterRestart([]StallReport{dispatcher})
	for name, c := range map[string]struct {
		stalls []StallReport
		wait   time.Duration
	}{
		"it gets mail during the wait":     {[]StallReport{dispatcher, queued}, retryAfter},
		"it holds a tick before":           {[]StallReport{stuck(messages.StallDispatcher, timeout-1, wedged), queued}, retryAfter},
		"it spins":                         {[]StallReport{dispatcher, stuck(messages.StallActor, timeout, waitgraph.Finding{})}, 0},
		"the dispatcher waits elsewhere":   {[]StallReport{elsewhere, queued}, 0},
		"the dispatcher is not even stuck": {[]StallReport{stuck(messages.StallDispatcher, 0, wedged), queued}, 0},
	} {
		wait, _ := memory.wait(c.stalls, retryAfter)
		assert.Equal(t, c.wait, wait, name)
	}
}
