package redishealth_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"os"

	"github.com/redis/go-redis/v9"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends"
	redishealth "github.com/nodehealth/nodehealth/backends/redis"
	"github.com/nodehealth/nodehealth/messages"
)

func ExampleOpen() {
	health, err := actors.New("node-1")
	if err != nil {
		log.Fatal(err)
	}
	// The node stays ready without its cache.
	cache, err := redishealth.Open(health, "cache", os.Getenv("REDIS_URL"), backends.AsSecondary())
	if err != nil {
		log.Fatal(err)
	}
	defer cache.Close()
	health.Start()
	defer health.Close()

	if err := cache.Get(context.Background(), "greeting").Err(); errors.Is(err, redis.Nil) {
		log.Print("a miss, which is an answer and no failure")
	}
}

// A server that does not answer makes the node unready. The node stays live, because a restart would not help.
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
	client, err := redishealth.Open(health, "sessions", "redis://"+frozen.Addr().String())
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
	fmt.Println("stores/sessions is", report.Find("stores/sessions").Status)
	fmt.Println("ready:", report.Ready, "live:", report.Live)
	// Output:
	// stores/sessions is DOWN
	// ready: false live: true
}
