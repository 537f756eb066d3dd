package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/nodehealth/nodehealth/internal/jsonlimit"
	"github.com/nodehealth/nodehealth/internal/wire"
	"github.com/nodehealth/nodehealth/messages"
)

const diagnostics = "/debug/health/"

// Limit says why the diagnostics gave no answer, and how to get one.
type Limit string

func (l Limit) Error() string { return string(l) }

// The limits.
const (
	NeedsSecret   Limit = "the diagnostics need their secret: set " + TokenVariable
	WrongToken    Limit = "the diagnostics refused the secret: check " + TokenVariable
	WrongPassword Limit = "the diagnostics refused the URL's password: check it, or leave it out and set " + TokenVariable
	NoDiagnostics Limit = "there are no diagnostics at this URL: use the one where the node serves " + diagnostics +
		", with its secret in " + TokenVariable
)

// Health is what a node says of itself.
type Health struct {
	messages.Report
	// Limit is set when the answer is the open handler's, which has no node id, times, sentences or details.
	Limit Limit
}

// Health asks the diagnostics for the report. If they give none, it asks the open handler.
func (c *Client) Health(ctx context.Context, address Address) (*Health, error) {
	return ask(ctx, c, address, func(ctx context.Context, m mount) (*Health, error) {
		report, err := m.report(ctx)
		if err == nil {
			return &Health{Report: report}, nil
		}
		limit, refused := errors.AsType[Limit](err)
		if !refused && !isUnexpected(err) {
			return nil, err
		}
		report, err = m.openReport(ctx)
		if refused && isUnexpected(err) {
			return nil, limit // the diagnostics have a port to themselves
		}
		if !refused {
			limit = NoDiagnostics
		}
		return &Health{Report: report, Limit: limit}, err
	})
}

// Errors returns the error histories of a node, and its report, which is nil if it could not be had.
func (c *Client) Errors(ctx context.Context, address Address) ([]messages.ErrorHistory, *messages.Report, error) {
	var report *messages.Report
	histories, err := ask(ctx, c, address, func(ctx context.Context, m mount) ([]messages.ErrorHistory, error) {
		var all wire.Errors
		answer, err := m.diagnose(ctx, "errors", errorsLimit)
		if err != nil {
			return nil, err
		}
		if err := decode(answer, &all, func() bool { return all.Components != nil }); err != nil {
			return nil, err
		}
		// The errors are worth most just when the node is too stuck to make a report.
		if found, err := m.report(ctx); err == nil {
			report = &found
		}
		return all.Components, nil
	})
	return histories, report, err
}

func (m mount) report(ctx context.Context) (report messages.Report, err error) {
	answer, err := m.diagnose(ctx, "report", reportLimit)
	if err == nil {
		err = decode(answer, &report, func() bool { return isTree(report.Status, report.Components) })
	}
	return report, err
}

// decode reads an answer. It fails unless isNodes then finds that the answer came from a node.
func decode[T any](answer response, into *T, isNodes func() bool) error {
	err := jsonlimit.Unmarshal(answer.body, into)
	if limit, past := errors.AsType[jsonlimit.Error](err); past {
		return fmt.Errorf("the answer to %s %w", answer.route, limit)
	}
	if err != nil || !isNodes() {
		return answer.unexpected()
	}
	return nil
}

// diagnose returns the 200 answer of a diagnostics route. If the request is refused, the error is a [Limit].
func (m mount) diagnose(ctx context.Context, route string, limit int64) (response, error) {
	answer, err := m.get(ctx, diagnostics+route, limit)
	if err != nil {
		return answer, err
	}
	return answer, m.refusal(answer)
}

// refusal turns the answer of a diagnostics route into an error, or nil for a 200.
func (m mount) refusal(answer response) error {
	switch {
	case answer.status == http.StatusOK:
		return nil
	case answer.status != http.StatusUnauthorized && answer.status != http.StatusForbidden:
		return answer.unexpected()
	case m.address.user != nil:
		return WrongPassword
	case m.client.token != "":
		return WrongToken
	default:
		return NeedsSecret
	}
}

// openReport fills in as much of a report as the open handler gives.
func (m mount) openReport(ctx context.Context) (messages.Report, error) {
	answer, err := m.get(ctx, "/health", reportLimit)
	if err != nil {
		return messages.Report{}, err
	}
	var root wire.Health
	if err := decode(answer, &root, func() bool { return isTree(root.Status, root.Components) }); err != nil {
		return messages.Report{}, err
	}
	report := messages.Report{
		Verdict:    root.Verdict,
		Components: root.Components,
		Ready:      root.Status != messages.Down,
		Live:       root.Components.Find(messages.PathLiveness).Status != messages.Down,
	}
	report.Causes = unhealthyLeaves(&report)
	if !report.Live { // the root is then DOWN whether or not the node is ready
		failed, err := m.failed(ctx, Probe{Route: Readiness})
		report.Ready = len(failed) == 0
		return report, err
	}
	return report, nil
}

// isTree tells a node's health from the like-shaped JSON of other servers.
func isTree(status messages.Status, components messages.Components) bool {
	return status != "" && components.Find(messages.PathNode) != nil && components.Find(messages.PathLiveness) != nil
}

// maxOpenCauses bounds the causes that are read from an open handler's answer. Each path repeats its parents' names,
// so without a bound the paths could be far larger than the answer.
const maxOpenCauses = 1000

// unhealthyLeaves stands in for the causes, gravest first. Unlike the causes, it includes mere symptoms.
func unhealthyLeaves(report *messages.Report) []string {
	down, degraded := []string{}, []string{}
	for path, component := range report.All() {
		switch {
		case len(down)+len(degraded) == maxOpenCauses:
			return append(down, degraded...)
		case len(component.Components) > 0 || component.Status == messages.Up:
		case component.Status == messages.Degraded:
			degraded = append(degraded, path)
		default:
			down = append(down, path)
		}
	}
	return append(down, degraded...)
}

// ComponentsAt finds the components at some paths, in one walk of the tree. A path that has none maps to nil.
func ComponentsAt(report *messages.Report, paths []string) map[string]*messages.Component {
	found := make(map[string]*messages.Component, len(paths))
	for _, path := range paths {
		found[path] = nil
	}
	for path, component := range report.All() {
		if _, wanted := found[path]; wanted {
			found[path] = component
		}
	}
	return found
}
