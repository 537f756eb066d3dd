package main

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/internal/testkit/node"
)

// reportWith is an answer with more components, and more fields.
func reportWith(components, fields string) string {
	return `{"node":"n","status":"UP","components":{"node":{"status":"UP"},"liveness":{"status":"UP"}` + components + `}` + fields + `}`
}

func TestAnAnswerPastALimitIsRefusedByName(t *testing.T) {
	t.Parallel()
	for limit, answer := range map[string]string{
		"nested deeper than the limit of 32": reportWith(`,"a":`+strings.Repeat(`{"components":{"a":`, 4000)+`{}`+strings.Repeat(`}}`, 4000), ""),
		"more records than the limit":        reportWith("", `,"evidence":[{}`+strings.Repeat(`,{}`, 100_000)+`]`),
		"key longer than the limit":          reportWith(`,"`+strings.Repeat("x", 2000)+`":{}`, ""),
	} {
		url := node.Serve(t, saying(answer))
		for _, command := range []string{"status", "errors", "fleet"} {
			got := nodehealth(t, command, url)
			assert.NotZero(t, got.code, command)
			assert.Contains(t, got.stdout+got.stderr, limit, command)
		}
	}
	groups := strings.Repeat(`,"g":{"kind":"leaseGroup","status":"UP","details":{"partitions":65536}}`, 1000)
	assert.Contains(t, nodehealth(t, "fleet", node.Serve(t, saying(reportWith(groups, "")))).stdout, "more partitions than the limit")
}

// This test is not parallel, since it counts what the whole process allocates.
func TestMemoryIsInStepWithAnAnswer(t *testing.T) {
	var leaves strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&leaves, `,"leaf-%d":{"status":"DOWN","reason":"lost_contact"}`, i)
	}
	long := strings.Repeat("x", 1000)
	for name, answer := range map[string]string{
		"one wide cell": reportWith(`,"wide":{"status":"`+strings.Repeat(long, 100)+`","reason":"x"}`+leaves.String(), ""),
		"a deep text":   reportWith(`,"a":`+strings.Repeat(`{"components":{"a":`, 14)+`{"message":"`+strings.Repeat(long, 1000)+`"}`+strings.Repeat(`}}`, 14), ""),
		"much evidence": reportWith("", `,"evidence":[{}`+strings.Repeat(`,{"trigger":"stalled","summary":"stuck"}`, 20_000)+`]`),
	} {
		url := node.Serve(t, saying(answer))
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got := nodehealth(t, "status", url)
		runtime.ReadMemStats(&after)
		assert.Zero(t, got.code, name, got.stderr)
		if !testkit.UnderRace { // the race detector changes what is allocated, and empties sync.Pool at random
			assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(80*len(answer)), name)
		}
	}
}
