// Broker runs kfake as a process that a drill can kill or stop.
package main

import (
	"flag"
	"log"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
)

func main() {
	port := flag.Int("port", 0, "the loopback port")
	dir := flag.String("dir", "", "where the log is kept")
	flag.Parse()
	_, err := kfake.NewCluster(kfake.Ports(*port), kfake.DataDir(*dir), kfake.SyncWrites(), kfake.SeedTopics(2, "orders"),
		kfake.BrokerConfigs(map[string]string{"group.consumer.heartbeat.interval.ms": "100"}))
	if err != nil {
		log.Fatal(err)
	}
	time.Sleep(time.Hour)
}
