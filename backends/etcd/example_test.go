package etcd_test

import (
	"context"
	"fmt"
	"log"
	"net"
	"os"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends"
	"github.com/nodehealth/nodehealth/backends/etcd"
	"github.com/nodehealth/nodehealth/messages"
)

func ExampleOpen() {
	health, err := actors.New("node-1")
	if err != nil {
		log.Fatal(err)
	}
	client, err := etcd.Open(health, "leases", os.Getenv("ETCD_ENDPOINTS"))
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	// Without a quorum, the group is DOWN lease_store_down.
	group, err := health.AddLeaseGroup("accounts", 16, client.Store)
	if err != nil {
		log.Fatal(err)
	}
	group.SetRunning(true)
}

// A primary store that does not answer makes the node unready. The node stays live, because a restart would not help.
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
	client, err := etcd.Open(health, "config", frozen.Addr().String(), backends.AsPrimary())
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
	fmt.Println("stores/config is", report.Find("stores/config").Status)
	fmt.Println("ready:", report.Ready, "live:", report.Live)
	// Output:
	// stores/config is DOWN
	// ready: false live: true
}
