package probes

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

// maxAddresses bounds the addresses for which one report is encoded, since a client chooses its Host header.
const maxAddresses = 8

// addressed returns the report for a request, with commands in its diagnosis that ask this node at the address which
// the client used. The address is empty if the report is the same for every client.
func (s *snapshot) addressed(r *http.Request) (report *messages.Report, address string) {
	if s.report.Diagnosis == nil {
		return s.report, ""
	}
	address, diagnosis := addressOf(r), *s.report.Diagnosis
	diagnosis.NextStep = rules.WithCommands(diagnosis, address)
	if diagnosis == *s.report.Diagnosis {
		return s.report, ""
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.addresses) < maxAddresses && !slices.Contains(s.addresses, address) {
		s.addresses = append(s.addresses, address)
	}
	if !slices.Contains(s.addresses, address) {
		return s.report, ""
	}
	report = new(*s.report)
	report.Diagnosis = &diagnosis
	return report, address
}

// addressOf is where the client reached the diagnostics, with any prefix under which the host has mounted them.
func addressOf(r *http.Request) string {
	if r.Host == "" {
		return ""
	}
	scheme, prefix := "http://", ""
	if r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https" {
		scheme = "https://"
	}
	if asked, err := url.ParseRequestURI(r.RequestURI); err == nil {
		prefix = asked.EscapedPath()[:max(strings.LastIndex(asked.EscapedPath(), "/debug/health/"), 0)]
	}
	return scheme + r.Host + prefix
}
