package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nodehealth/nodehealth/internal/testkit/node"
)

func TestStatusShowsAnActorSystem(t *testing.T) {
	t.Parallel()
	n := node.Start(t, "node-1")
	n.AddFailingActors()
	status := nodehealth(t, "status", serve(t, n)).stdout
	for _, shown := range []string{
		`actors/prices +DEGRADED +unanswered.*\n +The actor "pricer" has left 100% of the recent node.quote requests`,
		`prices +DEGRADED +\d+s +unanswered \(1 actor, 100% of node.quote unanswered\)`,
		`system +UP +\d+s +\(1 dead letter\)`,
	} {
		assert.Regexp(t, shown, status)
	}
}
