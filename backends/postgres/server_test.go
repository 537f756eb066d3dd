//go:build unix

package postgres_test

import (
	"context"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/internal/testkit/postgresd"
)

// server has a table of events.
type server struct {
	*postgresd.Server
	t testing.TB
}

func startServer(t testing.TB) *server {
	s := &server{postgresd.New(t), t}
	s.exec("create table events (id serial primary key)")
	return s
}

func (s *server) exec(statement string) { require.NoError(s.t, s.Try(statement)) }

// hold runs a statement in another client's transaction, which stays open until the test ends.
func (s *server) hold(t *testing.T, statement string) (pid uint32, release func()) {
	conn, err := pgx.Connect(t.Context(), s.URL+"&application_name=migration")
	require.NoError(t, err)
	release = func() { conn.Close(context.Background()) }
	t.Cleanup(release)
	require.NoError(t, second(conn.Exec(t.Context(), "begin; "+statement)))
	return conn.PgConn().PID(), release
}
