package client

import (
	"context"
	"encoding/json"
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
func (n Node) Health(ctx context.Context) (*Health, error) {
	return ask(ctx, n, func(ctx context.Context, m mount) (*Health, error) {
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
func (n Node) Errors(ctx context.Context) ([]messages.ErrorHistory, *messages.Report, error) {
	var report *messages.Report
	all, err := ask(ctx, n, func(ctx context.Context, m mount) (wire.Errors, error) {
		all, err := diagnose(ctx, m, http.MethodGet, "errors", nil, errorsLimit, func(all wire.Errors) bool { return all.Components != nil })
		if err != nil {
			return all, err
		}
		// The errors are worth most just when the node is too stuck to make a report.
		if found, err := m.report(ctx); err == nil {
			report = &found
		}
		return all, nil
	})
	return all.Components, report, err
}

// Advice asks a node for its proposed thresholds.
func (n Node) Advice(ctx context.Context) (messages.Advice, error) {
	return operate(ctx, n, http.MethodGet, "advice", nil, func(advice messages.Advice) bool { return advice.Node != "" })
}

// Maintenance reads a node's maintenance with GET, ends it with DELETE, or begins one with PUT and a
// [wire.MaintenanceRequest] as the content. It returns the maintenance that is then in force.
func (n Node) Maintenance(ctx context.Context, method string, content []byte) (wire.Maintenance, error) {
	return operate(ctx, n, method, "maintenance", content, func(m wire.Maintenance) bool { return m.Node != "" })
}

// operate uses a diagnostics route that a node of the first release does not have.
func operate[T any](ctx context.Context, n Node, method, route string, content []byte, isNodes func(T) bool) (T, error) {
	return ask(ctx, n, func(ctx context.Context, m mount) (T, error) {
		answer, err := diagnose(ctx, m, method, route, content, reportLimit, isNodes)
		refusal, refused := errors.AsType[unexpected](err)
		if !refused {
			return answer, err
		}
		var problem wire.Problem
		if refusal.status == http.StatusBadRequest && json.Unmarshal(refusal.body, &problem) == nil && problem.Error != "" {
			return answer, errors.New(problem.Error)
		}
		// Tell a node that lacks the route from a server that is no node.
		if _, err := m.report(ctx); err == nil {
			return answer, fmt.Errorf("its diagnostics do not offer %s: they are read-only, or of an earlier release", route)
		}
		if _, err := m.openReport(ctx); err == nil {
			return answer, NoDiagnostics
		}
		return answer, err
	})
}

func (m mount) report(ctx context.Context) (messages.Report, error) {
	return diagnose(ctx, m, http.MethodGet, "report", nil, reportLimit, func(r messages.Report) bool { return isTree(r.Status, r.Components) })
}

// diagnose returns the 200 answer of a diagnostics route. If the request lacks the right secret, the error is a [Limit].
func diagnose[T any](ctx context.Context, m mount, method, route string, content []byte, limit int64, isNodes func(T) bool) (none T, _ error) {
	answer, err := m.send(ctx, method, diagnostics+route, content, limit)
	switch {
	case err != nil:
		return none, err
	case answer.status == http.StatusOK:
		return decode(answer, isNodes)
	case answer.status != http.StatusUnauthorized && answer.status != http.StatusForbidden:
		return none, unexpected(answer)
	case m.user != nil:
		return none, WrongPassword
	case token() != "":
		return none, WrongToken
	default:
		return none, NeedsSecret
	}
}

// decode reads an answer. It fails unless isNodes then finds that the answer came from a node.
func decode[T any](answer response, isNodes func(T) bool) (decoded T, _ error) {
	err := jsonlimit.Unmarshal(answer.body, &decoded)
	if limit, past := errors.AsType[jsonlimit.Error](err); past {
		return decoded, fmt.Errorf("the answer to %s %w", answer.route, limit)
	}
	if err != nil || !isNodes(decoded) {
		return decoded, unexpected(answer)
	}
	return decoded, nil
}

// openReport fills in as much of a report as the open handler gives.
func (m mount) openReport(ctx context.Context) (messages.Report, error) {
	answer, err := m.send(ctx, http.MethodGet, "/health", nil, reportLimit)
	if err != nil {
		return messages.Report{}, err
	}
	root, err := decode(answer, func(root wire.Health) bool { return isTree(root.Status, root.Components) })
	if err != nil {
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
