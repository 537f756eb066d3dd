package peers_test

import (
	"log"
	"os"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/actors/peers"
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
