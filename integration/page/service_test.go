package page_test

import (
	"testing"

	"github.com/nodehealth/nodehealth/internal/testkit/node"
)

func TestRoutesJobsListenersAndTheProcessOpenToTheirDetails(t *testing.T) {
	t.Parallel()
	n := node.Start(t, "node-1")
	n.AddFailingService()
	p := show(t, n)
	for path, shown := range map[string]string{
		"routes/api":    `POST /orders/\{id\} DEGRADED mostly_failing.* failure share 75% GET /cart requests 1`,
		"jobs/billing":  "runs 1 failed 1 last error card declined",
		"listeners/api": "accepting no closed yes",
		"process":       `goroutines [\d,]+`,
	} {
		p.press(`[data-key="open:` + path + `"]`)
		p.sees(`.details[data-path="`+path+`"]`, shown)
	}
}
