package actors_test

import (
	"fmt"
	"log/slog"
	"time"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation"
)

// Try the runtime without the power to restart, and give it that once its thresholds fit.
func ExampleNodeHealth_SetOptions() {
	sim := simulation.New(1)
	defer sim.Close()
	options := actors.DefaultOptions()
	options.ObserveOnly = true
	health, _ := actors.New("node-1", actors.WithOptions(options), actors.WithClock(sim.Clock()), actors.WithLogger(slog.New(slog.DiscardHandler)))
	exports, _ := health.AddCommands("exports")
	exports.Begin()
	health.Start()
	defer health.Close()
	health.SetState(messages.Running)

	sim.Advance(239 * time.Second)
	fmt.Println("live:", health.Live())
	exports.End()
	sim.Advance(time.Second)

	proposal := health.Advice().Proposals[0]
	fmt.Println(proposal.Option, "should be", proposal.Why)
	options.ObserveOnly, options.StallTimeout = false, time.Duration(proposal.Proposed)*time.Second
	fmt.Println(health.SetOptions(options), health.Options().StallTimeout)
	// Output:
	// live: true
	// stallTimeout should be 3 times the longest standstill, of 4m0s
	// <nil> 12m0s
}
