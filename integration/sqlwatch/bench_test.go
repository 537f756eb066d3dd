//go:build unix

package sqlwatch_test

import (
	"database/sql"
	"fmt"
	"strings"
	"testing"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/testkit/drill"
)

func BenchmarkWatched(b *testing.B) {
	_, _, engines := startEngines(b)
	node := drill.NewNode(b, func(o *actors.Options) { *o = actors.DefaultOptions() })
	for name := range strings.FieldsSeq(onAll) {
		d := engines[name](b)
		bare, watched := openBare(b, d.driver, d.dsn), d.watch(b, node, name, 0)
		bare.SetMaxIdleConns(2)
		watched.SetMaxIdleConns(2)
		for id := 1; id < 100; id++ {
			require.NoError(b, second(bare.Exec(fmt.Sprintf("insert into events values (%d, 0)", id))))
		}
		for _, c := range []struct{ name, query string }{{"row", "select n from events where id = ?"}, {"100rows", "select n from events where id >= ?"}} {
			query := sqlx.Rebind(sqlx.BindType(d.driver), c.query)
			b.Run(name+"/"+c.name, func(b *testing.B) {
				drill.Compare(b, func() error { return readAll(b, bare, query) }, func() error { return readAll(b, watched, query) })
			})
		}
	}
}

func readAll(b *testing.B, db *sql.DB, query string) error {
	rows, err := db.QueryContext(b.Context(), query, 0)
	if err != nil {
		return err
	}
	defer rows.Close()
	for n := 0; rows.Next(); {
		if err := rows.Scan(&n); err != nil {
			return err
		}
	}
	return rows.Err()
}
