package postgres

import (
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"

	"github.com/nodehealth/nodehealth/backends/internal/wiring"
)

func TestJudge(t *testing.T) {
	assert.Equal(t, wiring.Answer, judge(fmt.Errorf("wrapped: %w", &pgconn.PgError{Code: "42501", Routine: "ExecWithCheckOptions"}), false).Outcome)
	assert.Equal(t, wiring.Failure, judge(io.ErrUnexpectedEOF, true).Outcome)
	assert.Equal(t, wiring.Answer, judge(pgx.ScanArgError{Err: io.EOF}, false).Outcome)
	assert.Equal(t, wiring.Ruined, judge(errors.New("failed to encode args[0]"), false).Outcome)
}
