package main

import (
	"context"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/nodehealth/nodehealth/cmd/ledger/internal/bank"
)

const (
	depositors   = 32
	depositsEach = 16
)

// BenchmarkDeposits compares the deposits a second of the ledger with those of the same node with
// nothing watched. The two take short turns, so that whatever else the machine does falls on both.
// A turn lasts until its events are projected, or that work would be charged to the other node.
func BenchmarkDeposits(b *testing.B) {
	watched, _ := startNode(b, true)
	unwatched, _ := startNode(b, false)
	nodes := [2]*node{watched, unwatched}
	for _, n := range nodes {
		takeTurn(b, n)
	}

	var spent [2]time.Duration
	for round := 0; b.Loop(); round++ {
		for _, side := range [2]int{round % 2, 1 - round%2} {
			start := time.Now()
			takeTurn(b, nodes[side])
			spent[side] += time.Since(start)
		}
	}
	deposits := float64(b.N * depositors * depositsEach)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(deposits/spent[0].Seconds(), "watched-deposits/s")
	b.ReportMetric(deposits/spent[1].Seconds(), "unwatched-deposits/s")
	b.ReportMetric(100*spent[1].Seconds()/spent[0].Seconds(), "%-of-unwatched")
}

func takeTurn(b *testing.B, n *node) {
	ctx := context.Background()
	var turn errgroup.Group
	for depositor := range depositors {
		turn.Go(func() (err error) {
			var receipt bank.Receipt
			for range depositsEach {
				receipt, err = n.teller.Deposit(ctx, bank.Deposit{Account: "bench-" + strconv.Itoa(depositor), Amount: 1})
				if err != nil {
					return err
				}
			}
			for {
				if projected, err := n.store.ProjectedBalance(ctx, receipt.Account); err != nil || projected == receipt.Balance {
					return err
				}
				time.Sleep(5 * time.Millisecond)
			}
		})
	}
	require.NoError(b, turn.Wait())
}
