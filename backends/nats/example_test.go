package natshealth_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nodehealth/nodehealth/actors"
	natshealth "github.com/nodehealth/nodehealth/backends/nats"
	"github.com/nodehealth/nodehealth/messages"
)

func ExampleOpen() {
	health, err := actors.New("node-1")
	if err != nil {
		log.Fatal(err)
	}
	client, err := natshealth.Open(health, os.Getenv("NATS_URL"))
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	events, err := client.AddStream("events", "EVENTS")
	if err != nil {
		log.Fatal(err)
	}
	consumers := func() map[int]string { return map[int]string{0: "balances"} }
	if _, err := health.AddSubscription("accounts", "balances", client.Lag("EVENTS", consumers)); err != nil {
		log.Fatal(err)
	}

	// This is recorded as the operation "publish" of stores/events.
	if _, err := events.Publish(context.Background(), "events.alice", []byte("opened")); err != nil {
		log.Print(err)
	}
}

// Each publish counts for the store of its stream.
func Example() {
	folder, err := os.MkdirTemp("", "nats")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(folder)
	broker, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: folder, NoSigs: true})
	if err != nil {
		log.Fatal(err)
	}
	broker.Start()
	defer broker.Shutdown()
	broker.ReadyForConnections(time.Minute)

	health, err := actors.New("node-1")
	if err != nil {
		log.Fatal(err)
	}
	defer health.Close()
	client, err := natshealth.Open(health, broker.ClientURL())
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	events, err := client.AddStream("events", "EVENTS")
	if err != nil {
		log.Fatal(err)
	}

	ctx := context.Background()
	if _, err := events.CreateStream(ctx, jetstream.StreamConfig{Name: "EVENTS", Subjects: []string{"events.*"}}); err != nil {
		log.Fatal(err)
	}
	health.Start()
	if _, err := events.Publish(ctx, "events.alice", []byte("opened")); err != nil {
		log.Fatal(err)
	}

	report, err := health.Health(ctx)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("calls that succeeded:", report.Find("stores/events").Details.(*messages.StoreDetails).Calls.Succeeded)
	// Output: calls that succeeded: 1
}
