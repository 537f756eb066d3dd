package sqlwatch_test

import (
	"context"
	"fmt"
	"log"
	"net"
	"os"

	_ "github.com/jackc/pgx/v5/stdlib" // or any other driver

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends/sqlwatch"
	"github.com/nodehealth/nodehealth/messages"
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

// A database that does not answer makes the node unready. The node stays live, because a restart would not help.
func Example() {
	frozen, err := net.Listen("tcp", "127.0.0.1:0") // stands for a server that never answers
	if err != nil {
		log.Fatal(err)
	}
	defer frozen.Close()

	health, err := actors.New("node-1")
	if err != nil {
		log.Fatal(err)
	}
	defer health.Close()
	db, err := sqlwatch.Open(health, "events", "pgx", "postgres://app@"+frozen.Addr().String()+"/shop")
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()
	health.Start()
	health.SetState(messages.Running)

	report, err := health.Health(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("stores/events is", report.Find("stores/events").Status)
	fmt.Println("ready:", report.Ready, "live:", report.Live)
	// Output:
	// stores/events is DOWN
	// ready: false live: true
}
