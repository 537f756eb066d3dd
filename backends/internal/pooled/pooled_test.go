package pooled

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestWhatAFullPoolDoesInATick(t *testing.T) {
	const tick = time.Second
	type outcome struct{ room, moved bool }
	for name, c := range map[string]struct {
		step func(*Reading)
		want outcome
	}{
		"nothing":                        {func(*Reading) {}, outcome{}},
		"callers give up in its queue":   {func(r *Reading) { r.Waited += tick }, outcome{}},
		"it empties":                     {func(r *Reading) { r.Full = false }, outcome{true, true}},
		"it serves callers at once":      {func(r *Reading) { r.HandedOut++ }, outcome{true, true}},
		"it serves a long queue":         {func(r *Reading) { r.HandedOut, r.Waited = r.HandedOut+1, r.Waited+tick }, outcome{false, true}},
		"its holders work":               {func(r *Reading) { r.Worked++ }, outcome{false, true}},
		"a dial hangs":                   {func(r *Reading) { r.Dialing = true }, outcome{true, true}},
		"calls time out on its own lock": {func(r *Reading) { r.HandedOut, r.Full, r.Jammed = r.HandedOut+1, false, true }, outcome{}},
	} {
		pool, now := Reading{Full: true}, time.Now()
		gauge := NewGauge(func() Reading { return pool })
		trail := newTrail(gauge.Read(), now)
		for range readingsPerTick + roomyReadings {
			c.step(&pool)
			now = now.Add(tick / readingsPerTick)
			trail.follow(gauge.Read(), now, tick)
		}
		assert.Equal(t, c.want, outcome{trail.roomy >= roomyReadings, trail.moved}, name)
	}
}

func TestACallIsCutShortOnlyByAWaitThatMatters(t *testing.T) {
	pool := Reading{HandedOut: 4, Waited: 200 * time.Millisecond}
	gauge := NewGauge(func() Reading { return pool })
	assert.True(t, gauge.Read().CutShort(100*time.Millisecond))
	assert.False(t, gauge.Read().CutShort(time.Second))
}
