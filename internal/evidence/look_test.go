package evidence

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/internal/rules"
)

// sightOfFirst looks at the work of the first goroutine in a traceback.
func sightOfFirst(t *testing.T, at time.Time, stacks ...string) rules.Sight {
	var groups []group
	for _, stack := range stacks {
		g, ok := parseGoroutine(stack, map[string]string{})
		require.True(t, ok)
		groups = append(groups, g)
	}
	s := newSnapshot(groups, true)
	s.began = at
	return Observer{Call: "none"}.sighting(s, Work{Pieces: []Piece{{Goroutine: groups[0].id}}, Paced: true}).Sights[0]
}

func TestAWaitShorterThanTheTimeSinceACollectionShowsThatWorkWakes(t *testing.T) {
	processStamps.collect()
	t.Cleanup(func() { processStamps.made = nil })
	collected := time.Now()
	const export = "goroutine 7 [%s]:\nmain.export()\n\t/src/main.go:9 +0x1d\n"
	const worker = "goroutine 8 [chan receive]:\nmain.export.func1()\n\t/src/main.go:5 +0x1d\ncreated by main.export in goroutine 7\n\t/src/main.go:4 +0x4f"
	wakes := func(after time.Duration, state string, children ...string) bool {
		return sightOfFirst(t, collected.Add(after), append([]string{fmt.Sprintf(export, state)}, children...)...).RanWithin >= after
	}
	assert.True(t, wakes(110*time.Second, "chan receive"))
	assert.True(t, wakes(110*time.Second, "sync.WaitGroup.Wait, 1 minutes", worker))
	assert.True(t, wakes(5*time.Minute, "chan send, 2 minutes"))
	assert.False(t, wakes(110*time.Second, "chan receive, 1 minutes"))
	assert.False(t, wakes(50*time.Second, "chan receive"), "no minute can show yet")
	assert.False(t, wakes(110*time.Second, "chan receive (durable), synctest bubble 1"))
}

func TestWorkTakesTheWaitOfWhatALibraryStartedAndWaitsFor(t *testing.T) {
	const export = "goroutine 7 [chan receive]:\ncorp.io/zip.Compress()\n\t/zip/zip.go:9 +0x1d\nmain.export()\n\t/src/main.go:9 +0x1d\n"
	const helper = "goroutine 8 [runnable]:\ncorp.io/zip.block()\n\t/zip/zip.go:30 +0x1d\ncreated by corp.io/zip.%s in goroutine 7\n\t/zip/zip.go:4 +0x4f"
	assert.True(t, sightOfFirst(t, time.Now(), export, fmt.Sprintf(helper, "Compress")).MayWake)
	assert.False(t, sightOfFirst(t, time.Now(), export, fmt.Sprintf(helper, "Open")).MayWake, "one that was started in passing")
}
