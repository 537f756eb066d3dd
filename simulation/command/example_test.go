package command_test

import (
	"log"

	"github.com/nodehealth/nodehealth/simulation/command"
)

// The scenario in this file fails a store, and expects the node to be unready but live for an hour.
func ExampleNew() {
	sim := command.New()
	sim.SetArgs([]string{"run", "testdata/outage.yaml"})
	if err := sim.Execute(); err != nil {
		log.Fatal(err)
	}
	// Output:
	// ok   an outage makes the node unready and leaves it live
	// 1 passed, 0 failed
}
