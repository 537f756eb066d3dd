package rules_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodehealth/nodehealth/internal/rules"
)

func TestOnlyACountThatKeepsRisingIsGrowing(t *testing.T) {
	const minute, hour, day = 60, 3600, 24 * 3600
	dice := rand.New(rand.NewPCG(1, 2))
	walk := 0
	for name, c := range map[string]struct {
		count       func(second int) int
		from, until int // growing, in minutes
	}{
		"a leak":                  {func(s int) int { return 50 + s }, 6, 2 * 24 * 60},
		"a leak under traffic":    {func(s int) int { return 50 + s + dice.IntN(300) }, 6, 2 * 24 * 60},
		"a slow leak":             {func(s int) int { return 50 + 3*s/minute }, 72, 2 * 24 * 60},
		"a leak that takes a day": {func(s int) int { return 50 + 15*s/hour }, 864, 2 * 24 * 60},
		"a leak that stops":       {func(s int) int { return 50 + min(s, 10*minute) }, 6, 12},
		"a leak that is let go":   {func(s int) int { return 50 + s*(1-min(s/(10*minute), 1)) }, 6, 10},
		"a plateau":               {count: func(int) int { return 5000 + dice.IntN(500) }},
		"a start that warms up":   {count: func(s int) int { return 20 * min(s, 3*minute) }},
		"a step, and a creep":     {count: func(s int) int { return 50 + 5000*min(s/hour, 1) + min(s, 2*hour)/minute }},
		"ever higher bursts":      {count: func(s int) int { return 50 + s*(s/20%2) }},
		"one long burst":          {count: func(s int) int { return 50 + 9000*(min(s/hour, 1)-min(s/(2*hour), 1)) }},
		"a count that wanders":    {count: func(int) int { walk += dice.IntN(11) - 5 - walk/200; return 2000 + walk }},
	} {
		var growth rules.Growth
		from, until := 0, 0
		for second := range 2*day + 1 {
			growth.Observe(time.Duration(second)*time.Second, time.Minute, c.count(second))
			if growth.Rise() == rules.Growing {
				until = (second + 1) / minute
				if from == 0 {
					from = until
				}
			}
		}
		assert.Equal(t, []int{c.from, c.until}, []int{from, until}, name)
	}
}
