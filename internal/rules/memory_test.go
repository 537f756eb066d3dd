package rules

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodehealth/nodehealth/messages"
)

func TestAnActorBehindADispatcherThatIsStuckAgainIsNotNew(t *testing.T) {
	const timeout, retryAfter = 3 * time.Minute, 15 * time.Minute
	stuck := func(kind messages.StallKind, age time.Duration, sight Sight) StallReport {
		r := StallReport{Kind: kind, Source: "accounts", Timeout: timeout, StallReading: Unexcused(age, timeout)}
		r.Finding = new(Stall[int]).find(age, &stallClock{sights: []Sight{sight}}, Surroundings{}, false)
		return r
	}
	wedged, queued := Sight{Wait: OnChannel, Place: "a.go:1"}, stuck(messages.StallActor, timeout, Sight{Wait: OnWorker})
	dispatcher, elsewhere := stuck(messages.StallDispatcher, timeout, wedged), stuck(messages.StallDispatcher, timeout-1, Sight{Wait: OnLock, Place: "b.go:1"})
	memory := Memory{}.afterRestart([]StallReport{dispatcher})
	for name, c := range map[string]struct {
		stalls []StallReport
		wait   time.Duration
	}{
		"it gets mail during the wait":     {[]StallReport{dispatcher, queued}, retryAfter},
		"it holds a tick before":           {[]StallReport{stuck(messages.StallDispatcher, timeout-1, wedged), queued}, retryAfter},
		"it spins":                         {[]StallReport{dispatcher, stuck(messages.StallActor, timeout, Sight{Wait: Spinning})}, 0},
		"the dispatcher waits elsewhere":   {[]StallReport{elsewhere, queued}, 0},
		"the dispatcher is not even stuck": {[]StallReport{stuck(messages.StallDispatcher, 0, wedged), queued}, 0},
	} {
		wait, _ := memory.wait(c.stalls, retryAfter)
		assert.Equal(t, c.wait, wait, name)
	}
}
