package part

import (
	"database/sql"

	"github.com/nodehealth/nodehealth/internal/incidents/testdata/shop/stage"
)

// hasRefunds never closes its rows. It is alone in this file, so that a test can tell its line from a victim's.
func hasRefunds(db *sql.DB) bool {
	return stage.Must(db.Query("select id from refunds")).Next()
}
