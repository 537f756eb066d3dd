package probes

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nodehealth/nodehealth/messages"
)

const unaddressed = `Read the errors on the status page, under "stores/events".`

func nextStepFor(s *snapshot, url string) string {
	report, _ := s.addressed(httptest.NewRequest(http.MethodGet, url, nil))
	return report.Diagnosis.NextStep
}

func TestACommandHasTheAddressThatTheClientUsed(t *testing.T) {
	s := &snapshot{report: &messages.Report{Diagnosis: &messages.Diagnosis{NextStep: unaddressed}}}
	for url, address := range map[string]string{
		"http://localhost:8080/debug/health/report":      "http://localhost:8080",
		"https://localhost/admin/debug/health/report?x":  "https://localhost/admin",
		"http://[::1]:8080/debug/health/report":          "'http://[::1]:8080'",
		"http://localhost/a;b/debug/health/report":       "'http://localhost/a;b'",
		"http://me:secret@localhost/debug/health/report": "http://localhost",
	} {
		assert.Equal(t, "Read the errors with `nodehealth errors "+address+" stores/events`.", nextStepFor(s, url))
	}
	assert.Equal(t, unaddressed, s.report.Diagnosis.NextStep, "other clients share that report")
}

func TestAReportIsEncodedOnlyForAFewAddresses(t *testing.T) {
	s := &snapshot{report: &messages.Report{Diagnosis: &messages.Diagnosis{NextStep: unaddressed}}}
	for port := range maxAddresses {
		assert.Contains(t, nextStepFor(s, fmt.Sprint("http://localhost:", port+1, "/debug/health/report")), "`nodehealth")
	}
	assert.Equal(t, unaddressed, nextStepFor(s, "http://localhost:99/debug/health/report"))
}

// Requests that come together are all addressed before the first of them has encoded the report.
func TestRequestsForOneAddressCountOnceTowardsTheLimit(t *testing.T) {
	s := &snapshot{report: &messages.Report{Diagnosis: &messages.Diagnosis{NextStep: unaddressed}}}
	for range 2 * maxAddresses {
		assert.Contains(t, nextStepFor(s, "http://localhost:1/debug/health/report"), "`nodehealth")
	}
	assert.Contains(t, nextStepFor(s, "http://localhost:2/debug/health/report"), "`nodehealth")
}
