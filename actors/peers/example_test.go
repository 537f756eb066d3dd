package peers_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/actors/peers"
	"github.com/nodehealth/nodehealth/messages"
)

func ExampleStart() {
	health, err := actors.New(os.Getenv("POD_NAME"))
	if err != nil {
		log.Fatal(err)
	}
	gossip, err := peers.Start(health, peers.Config{
		Bind: ":7946",
		Join: []string{"orders-peers:7946"}, // a headless service
		Key:  os.Getenv("GOSSIP_KEY"),
	})
	if err != nil {
		log.Fatal(err)
	}
	defer gossip.Close()
}

// Two nodes find each other on loopback, where gossip needs no key.
func Example() {
	var last *actors.NodeHealth
	var join []string
	for _, id := range []string{"node-1", "node-2"} {
		health, err := actors.New(id)
		if err != nil {
			log.Fatal(err)
		}
		defer health.Close()
		gossip, err := peers.Start(health, peers.Config{Bind: "127.0.0.1:0", Join: join})
		if err != nil {
			log.Fatal(err)
		}
		defer gossip.Close()
		health.Start()
		last, join = health, []string{gossip.Addr()}
	}

	inReach := 0
	for ; inReach == 0; time.Sleep(10 * time.Millisecond) { // a node joins in the background
		report, err := last.Health(context.Background())
		if err != nil {
			log.Fatal(err)
		}
		inReach = report.Find("peers").Details.(*messages.PeersDetails).InReach.Count
	}
	fmt.Println("peers in reach:", inReach)
	// Output: peers in reach: 1
}
