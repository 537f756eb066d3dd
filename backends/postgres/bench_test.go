//go:build unix

package postgres_test

import (
	"database/sql"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends/postgres"
	"github.com/nodehealth/nodehealth/internal/testkit/drill"
)

func BenchmarkWatched(b *testing.B) {
	const query = "select id from events where id = $1"
	s, node := startServer(b), drill.NewNode(b, func(o *actors.Options) { *o = actors.DefaultOptions() })
	s.exec(insert)
	var id int

	b.Run("pgx", func(b *testing.B) {
		bare, err := pgxpool.New(b.Context(), s.URL)
		require.NoError(b, err)
		defer bare.Close()
		watched, err := postgres.Open(node.NodeHealth, "events", s.URL)
		require.NoError(b, err)
		defer watched.Close()
		drill.Compare(b,
			func() error { return bare.QueryRow(b.Context(), query, 1).Scan(&id) },
			func() error { return watched.QueryRow(b.Context(), query, 1).Scan(&id) })
	})
	b.Run("sql", func(b *testing.B) {
		bare, err := sql.Open("pgx", s.URL)
		require.NoError(b, err)
		defer bare.Close()
		watched, err := postgres.OpenDB(node.NodeHealth, "events", s.URL)
		require.NoError(b, err)
		defer watched.Close()
		drill.Compare(b,
			func() error { return bare.QueryRowContext(b.Context(), query, 1).Scan(&id) },
			func() error { return watched.QueryRowContext(b.Context(), query, 1).Scan(&id) })
	})
}
