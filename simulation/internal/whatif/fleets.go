package whatif

import (
	"context"
	"fmt"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/rules/peering"
	"github.com/nodehealth/nodehealth/simulation/internal/fleet"
)

const (
	// MaxNodes bounds the nodes of all the fleets together. The work grows with the square of a fleet's size.
	MaxNodes = 2000

	// A restart is a drain, the time with no process, and a start-up.
	drain, down, startUp = 10 * time.Second, 5 * time.Second, 15 * time.Second
	// RestartTakes is the time from the kubelet's stopping a node until the node is ready again.
	RestartTakes = drain + down + startUp

	stallsAt = 10 * time.Second // once the nodes have met
)

// FleetRow is what happens to one fleet in the hour after all its nodes stall, without peers and with them.
type FleetRow struct {
	Nodes        int
	Curable      bool
	Alone, Peers fleet.Summary
}

// CheckFleets returns the error that [Fleets] would return for these sizes, without playing anything.
func CheckFleets(sizes []int) error {
	total := 0
	for _, size := range sizes {
		total += min(size, MaxNodes+1)
		if size < 1 || total > MaxNodes {
			return fmt.Errorf("a fleet has 1 node or more, and all together have %d at most, not %v", MaxNodes, sizes)
		}
	}
	return nil
}

// Fleets plays two stalls for each size: one that a restart cures, and one that no restart cures. Every node remembers
// its earlier restarts.
func Fleets(ctx context.Context, options actors.Options, kubelet Kubelet, sizes []int) (rows []FleetRow, _ error) {
	if err := CheckFleets(sizes); err != nil {
		return nil, err
	}
	for _, curable := range []bool{true, false} {
		for _, size := range sizes {
			rows = append(rows, FleetRow{Nodes: size, Curable: curable})
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range rows {
		row := &rows[i]
		play := func(network *fleet.Network, into *fleet.Summary) {
			group.Go(func() error {
				plan := fleetPlan(options, kubelet, row.Nodes, row.Curable, network)
				events, err := fleet.Play(ctx, plan)
				*into = fleet.Summarise(plan, events)
				if into.AllCured != fleet.Never {
					into.AllCured = (into.AllCured - stallsAt).Round(time.Second)
				}
				return err
			})
		}
		notice := peering.Notice(options.StallTimeout)
		play(nil, &row.Alone)
		play(&fleet.Network{Delay: notice / 3, Loss: 0.05, Detect: 10 * time.Second, Find: min(notice/3, time.Second)}, &row.Peers)
	}
	return rows, group.Wait()
}

func fleetPlan(options actors.Options, k Kubelet, size int, curable bool, network *fleet.Network) fleet.Plan {
	plan := fleet.Plan{
		Seed: 1, Length: stallsAt + time.Hour, Options: options, Nodes: make([]fleet.Node, size), Network: network, ComesBack: !curable, RulesOnly: true,
		Kubelet: fleet.Kubelet{Period: k.Period, FailureThreshold: k.FailureThreshold, Drain: drain, Down: down, StartUp: startUp},
	}
	for i := range plan.Nodes {
		plan.Nodes[i].StallsAt = stallsAt
	}
	return plan
}
