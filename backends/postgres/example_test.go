package postgres_test

import (
	"context"
	"fmt"
	"log"
	"net"
	"os"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends"
	"github.com/nodehealth/nodehealth/backends/postgres"
	"github.com/nodehealth/nodehealth/messages"
)

func ExampleOpen() {
	health, err := actors.New("node-1")
	if err != nil {
		log.Fatal(err)
	}
	pool, err := postgres.Open(health, "events", os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Close()
	health.Start()
	defer health.Close()

	// A server that has turned read-only shows as failingOperations: ["append"].
	ctx := backends.WithOperation(context.Background(), "append")
	if _, err := pool.Exec(ctx, "insert into events (body) values ($1)", "opened"); err != nil {
		log.Print(err)
	}
}

func ExampleOpenDB() {
	health, err := actors.New("node-1")
	if err != nil {
		log.Fatal(err)
	}
	db, err := postgres.OpenDB(health, "reports", os.Getenv("DATABASE_URL"), backends.AsSecondary())
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()
	db.SetMaxOpenConns(16) // a leak of all 16 is then the stall "drivers"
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
	pool, err := postgres.Open(health, "events", "postgres://app@"+frozen.Addr().String()+"/shop")
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Close()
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
