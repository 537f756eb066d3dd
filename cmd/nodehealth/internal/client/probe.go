package client

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/nodehealth/nodehealth/messages"
)

// Route is one of the plain probes.
type Route string

// The plain probes.
const (
	Readiness Route = "readyz"
	Liveness  Route = "livez"
	Startup   Route = "startupz"
)

// firstChecks has the check that a node lists first on each route. Other servers answer in Kubernetes' form too.
var firstChecks = map[Route]string{Readiness: messages.PathNode, Liveness: string(messages.ReasonFatal)}

var checkLine = regexp.MustCompile(`(?m)^\[([+-])\](\S+) (?:failed: (.*)|.*)$`)

// Probe is a question to a plain probe.
type Probe struct {
	Route   Route
	Check   string   // the one check that counts; empty for all
	Exclude []string // checks that do not count
}

// Failed returns the checks of a probe that fail, which is none when the probe passes.
func (n Node) Failed(ctx context.Context, probe Probe) ([]messages.Check, error) {
	return ask(ctx, n, func(ctx context.Context, m mount) ([]messages.Check, error) { return m.failed(ctx, probe) })
}

// failed always asks for the verbose form, since any server might answer "ok".
func (m mount) failed(ctx context.Context, probe Probe) ([]messages.Check, error) {
	query := url.Values{"verbose": {""}, "exclude": probe.Exclude}
	answer, err := m.send(ctx, http.MethodGet, "/"+string(probe.Route)+"?"+query.Encode(), nil, probeLimit)
	if err != nil {
		return nil, err
	}
	checks, ok := readChecks(answer, probe.Route)
	if !ok {
		return nil, unexpected(answer)
	}
	if probe.Check != "" {
		checks = slices.DeleteFunc(checks, func(check messages.Check) bool { return check.Name != probe.Check })
		if len(checks) == 0 {
			return nil, fmt.Errorf("%s has no check called %s", answer.route, probe.Check)
		}
	}
	return slices.DeleteFunc(checks, func(check messages.Check) bool { return check.Passed }), nil
}

func readChecks(answer response, route Route) (checks []messages.Check, ok bool) {
	body := strings.TrimSpace(string(answer.body))
	status, outcome := http.StatusOK, "passed"
	for _, line := range checkLine.FindAllStringSubmatch(body, -1) {
		check := messages.Check{Name: line[2], Passed: line[1] == "+", Reason: messages.Reason(line[3])}
		if !check.Passed {
			status, outcome = http.StatusServiceUnavailable, "failed"
		}
		checks = append(checks, check)
	}
	first, known := firstChecks[route]
	return checks, len(checks) > 0 && (!known || checks[0].Name == first) &&
		answer.status == status && strings.HasSuffix(body, fmt.Sprintf("%s check %s", route, outcome))
}
