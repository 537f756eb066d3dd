package kafka_test

import (
	"context"
	"fmt"
	"log"
	"net"
	"os"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends/kafka"
	"github.com/nodehealth/nodehealth/messages"
)

func ExampleOpen() {
	health, err := actors.New("node-1")
	if err != nil {
		log.Fatal(err)
	}
	client, err := kafka.Open(health, "kafka", os.Getenv("KAFKA_BROKERS"),
		[]kgo.Opt{kgo.ConsumerGroup("billing"), kgo.ConsumeTopics("orders")})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	health.Start()
	defer health.Close()

	ctx := context.Background()
	client.Produce(ctx, &kgo.Record{Topic: "orders", Value: []byte("two coffees")}, nil)
	fetches := client.PollFetches(ctx)
	if err := kafka.FetchError(fetches); err != nil {
		log.Print(err)
	}
	fetches.EachRecord(func(record *kgo.Record) { fmt.Printf("%s\n", record.Value) })

	if report, err := health.Health(ctx); err == nil {
		fmt.Println("topics/orders is", report.Find("topics/orders").Status)
	}
}

func ExampleFetchError() {
	health, err := actors.New("node-1")
	if err != nil {
		log.Fatal(err)
	}
	client, err := kafka.Open(health, "kafka", os.Getenv("KAFKA_BROKERS"), []kgo.Opt{kgo.ConsumeTopics("payments")})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	supervisor, err := health.AddSupervisor("payments")
	if err != nil {
		log.Fatal(err)
	}

	err = supervisor.Run(context.Background(), func(ctx context.Context, run *actors.Run) error {
		if err := client.Ping(ctx); err != nil {
			return kafka.StreamError(err)
		}
		run.Enter(messages.PhaseDiscover)
		poll, cancel := context.WithTimeout(ctx, 10*time.Second) // a quiet topic is a clean run
		defer cancel()
		fetches := client.PollFetches(poll)
		fetches.EachRecord(func(record *kgo.Record) { log.Printf("payment %q", record.Key) })
		return kafka.FetchError(fetches)
	})
	log.Print("the run ended with: ", err)
}

// A cluster that does not answer makes the node unready. The node stays live, because a restart would not help.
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
	client, err := kafka.Open(health, "kafka", frozen.Addr().String(), nil)
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	health.Start()
	health.SetState(messages.Running)

	report, err := health.Health(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("stores/kafka is", report.Find("stores/kafka").Status)
	fmt.Println("ready:", report.Ready, "live:", report.Live)
	// Output:
	// stores/kafka is DOWN
	// ready: false live: true
}
