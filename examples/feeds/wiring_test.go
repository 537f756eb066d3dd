package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nodehealth/nodehealth/internal/testkit/manual"
)

func TestTheWiringIsTenStatements(t *testing.T) {
	statements := manual.StatementsThatName(t, "health", "scheduler", "actors", "backends", "httpwatch", "messages", "probes", "sqlwatch")
	assert.NotEmpty(t, statements)
	assert.LessOrEqual(t, len(statements), 10, statements)
}
