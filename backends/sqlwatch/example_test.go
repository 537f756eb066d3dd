package sqlwatch_test

import (
	"log"
	"os"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends/sqlwatch"
)

func ExampleOpen() {
	health, err := actors.New("node-1")
	if err != nil {
		log.Fatal(err)
	}
	defer health.Close()

	// The program imports its driver as before: _ "github.com/lib/pq"
	db, err := sqlwatch.Open(health, "orders", "postgres", os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()
	db.SetMaxOpenConns(20)
}
