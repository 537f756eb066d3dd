package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/internal/testkit/manual"
)

// ours are the runtime, its handles that are no driver's, and its packages.
var ours = []string{"health", "billing", "actors", "backends", "httpwatch", "messages", "postgres", "probes", "redishealth"}

func TestTheWiringIsTenStatementsAndInTheREADME(t *testing.T) {
	statements := manual.StatementsThatName(t, ours...)
	assert.LessOrEqual(t, len(statements), 10)

	readme, err := os.ReadFile("../../README.md")
	require.NoError(t, err)
	_, example, _ := strings.Cut(string(readme), "(examples/service/main.go)")
	_, example, _ = strings.Cut(example, "```go\n")
	example, _, _ = strings.Cut(example, "```")
	var shown []string
	for line := range strings.Lines(example) {
		if code, _, _ := strings.Cut(strings.TrimSpace(line), " // "); code != "" {
			shown = append(shown, code)
		}
	}
	assert.Equal(t, statements, shown)
}
