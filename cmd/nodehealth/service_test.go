package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nodehealth/nodehealth/internal/testkit/node"
)

func TestStatusAndFleetShowRoutesJobsAndListeners(t *testing.T) {
	t.Parallel()
	var urls []string
	for _, id := range []string{"node-1", "node-2"} {
		n := node.Start(t, id)
		n.AddFailingService()
		urls = append(urls, serve(t, n))
	}
	status := nodehealth(t, "status", urls[0]).stdout
	for _, shown := range []string{
		`routes/api +DEGRADED +mostly_failing.*\n +75% of the recent requests to POST /orders/\{id\}.*\n +last error: no such table`,
		`jobs/billing +DEGRADED +job_failed.*\n.*\n +last error: card declined`,
		`\n    api +DEGRADED +\d+s +mostly_failing \(2 routes, 0 in flight\)\n      POST /orders/\{id\} +DEGRADED +mostly_failing \(75% fail\)\n  jobs`,
		`billing +DEGRADED +\d+s +job_failed \(has never succeeded\)`,
		`api +DEGRADED +\d+s +not_accepting \(accepted 0\)`,
		`process .*\d+ goroutines\)`,
	} {
		assert.Regexp(t, shown, status)
	}

	fleet := nodehealth(t, "fleet", urls[0], urls[1])
	assert.Zero(t, fleet.code)
	for _, cause := range []string{"routes/api mostly_failing", "jobs/billing job_failed", "listeners/api not_accepting"} {
		assert.Contains(t, fleet.stdout, "all 2: "+cause)
	}
}
