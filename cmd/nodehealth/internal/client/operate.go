package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/nodehealth/nodehealth/internal/wire"
	"github.com/nodehealth/nodehealth/messages"
)

// Advice asks a node for its proposed thresholds.
func (c *Client) Advice(ctx context.Context, address Address) (messages.Advice, error) {
	return operate(ctx, c, address, http.MethodGet, "advice", nil, func(advice *messages.Advice) bool { return advice.Node != "" })
}

// Maintenance returns a node's current maintenance.
func (c *Client) Maintenance(ctx context.Context, address Address) (wire.Maintenance, error) {
	return c.maintenance(ctx, address, http.MethodGet, nil)
}

// BeginMaintenance begins a maintenance on a node, and returns it.
func (c *Client) BeginMaintenance(ctx context.Context, address Address, asked wire.MaintenanceRequest) (wire.Maintenance, error) {
	content, err := json.Marshal(asked)
	if err != nil {
		return wire.Maintenance{}, err
	}
	return c.maintenance(ctx, address, http.MethodPut, content)
}

// EndMaintenance ends a node's maintenance, if there is one.
func (c *Client) EndMaintenance(ctx context.Context, address Address) (wire.Maintenance, error) {
	return c.maintenance(ctx, address, http.MethodDelete, nil)
}

func (c *Client) maintenance(ctx context.Context, address Address, method string, content []byte) (wire.Maintenance, error) {
	return operate(ctx, c, address, method, "maintenance", content, func(m *wire.Maintenance) bool { return m.Node != "" })
}

// operate uses a diagnostics route that a node of the first release does not have.
func operate[T any](ctx context.Context, c *Client, address Address, method, route string, content []byte, isNodes func(*T) bool) (T, error) {
	return ask(ctx, c, address, func(ctx context.Context, m mount) (decoded T, err error) {
		answer, err := m.send(ctx, method, diagnostics+route, content, reportLimit)
		if err != nil {
			return decoded, err
		}
		var problem wire.Problem
		if answer.status == http.StatusBadRequest && json.Unmarshal(answer.body, &problem) == nil && problem.Error != "" {
			return decoded, errors.New(problem.Error)
		}
		err = m.refusal(answer)
		if err == nil {
			err = decode(answer, &decoded, func() bool { return isNodes(&decoded) })
		}
		if isUnexpected(err) {
			err = m.explainAbsence(ctx, route, err)
		}
		return decoded, err
	})
}

// explainAbsence tells a node that lacks the route from a server that is no node.
func (m mount) explainAbsence(ctx context.Context, route string, unexpected error) error {
	if _, err := m.report(ctx); err == nil {
		return fmt.Errorf("its diagnostics do not offer %s: they are read-only, or of an earlier release", route)
	}
	if _, err := m.openReport(ctx); err == nil {
		return NoDiagnostics
	}
	return unexpected
}
