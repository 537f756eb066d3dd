package postgres

import (
	"context"
	"errors"
	"os"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/nodehealth/nodehealth/backends/internal/sqlstore"
	"github.com/nodehealth/nodehealth/backends/internal/wiring"
)

// judge says what a call's error shows, given whether it closed the connection.
func judge(err error, closed bool) sqlstore.Fault {
	var fault sqlstore.Fault
	reply, replied := errors.AsType[*pgconn.PgError](err)
	_, unscanned := errors.AsType[pgx.ScanArgError](err)
	switch {
	case replied:
		fault = sqlstore.JudgeSQLState(reply.Code, reply.Routine)
	case closed, pgconn.Timeout(err):
		fault.Outcome = wiring.Failure
	case unscanned, errors.Is(err, pgx.ErrNoRows):
		fault.Outcome = wiring.Answer
	default: // pgx closes a connection at any error of the network, so this arose in the process
		fault.Outcome = wiring.Ruined
	}
	fault.Interrupted = fault.Interrupted || pgconn.Timeout(err) || errors.Is(err, context.Canceled) ||
		errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded)
	return fault
}
