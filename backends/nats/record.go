package natshealth

import (
	"context"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends/internal/wiring"
)

// recorder is what one store's calls count for.
type recorder struct {
	store      *actors.Store
	connection *connection
}

func record[Result any](ctx context.Context, r recorder, operation string, call func() (Result, error)) (result Result, err error) {
	if wiring.Over(ctx) {
		return call()
	}
	_ = r.store.Operation(wiring.Operation(ctx, operation)).Do(ctx, func(context.Context) error {
		result, err = call()
		r.connection.note(err)
		return outcomeOf(err).Of(err)
	})
	return result, err
}
