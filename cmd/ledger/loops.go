package main

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/nodehealth/nodehealth/cmd/ledger/internal/store"
	"github.com/nodehealth/nodehealth/cmd/ledger/internal/traffic"
	"github.com/nodehealth/nodehealth/cmd/ledger/internal/work"
)

const (
	stepPeriod      = 250 * time.Millisecond
	heartbeatPeriod = store.LeaseTTL / 4
	sweepPeriod     = time.Minute
	// firstStepsWait bounds the wait for the loops' first steps, which hang while NATS does.
	firstStepsWait = 500 * time.Millisecond
)

// open tries once to open the store. It is no error if NATS is away, because the reconcile loop tries again.
func (n *node) open(ctx context.Context) error {
	if n.store.IsOpen() {
		return nil
	}
	err := n.store.Open(ctx)
	if errors.Is(err, store.ErrFormat) {
		return err
	}
	if err != nil {
		n.logger.Debug("the store is not open yet", "error", err)
	}
	return nil
}

// start starts the node's loops, and waits for each to take its first step. The returned function ends the loops, and
// hands the node's partitions back.
func (n *node) start() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var loops sync.WaitGroup
	run := func(name string, loop func(context.Context)) {
		loops.Go(func() { n.guard(name, func() { loop(ctx) }) })
	}
	starting, stopWaiting := context.WithTimeout(ctx, firstStepsWait)
	defer stopWaiting()
	runAndAwait := func(name string, loop func(ctx context.Context, stepped func())) {
		firstStep, stepped := context.WithCancel(starting)
		run(name, func(ctx context.Context) { loop(ctx, stepped) })
		<-firstStep.Done()
	}
	every := func(name string, period time.Duration, step func(context.Context) error) {
		runAndAwait(name, func(ctx context.Context, stepped func()) {
			work.Every(ctx, period, func(ctx context.Context) {
				defer stepped()
				if err := step(ctx); err != nil { // the next step tries again
					n.logger.Debug("a step failed", "loop", name, "error", err)
				}
			})
		})
	}

	if !n.flags.standby {
		n.group.Join()
	}
	every("reconcile", stepPeriod, func(ctx context.Context) error {
		if err := n.open(ctx); err != nil {
			panic(err) // data of another format must not be touched, now or later
		}
		return n.group.Reconcile(ctx)
	})
	every("heartbeat", heartbeatPeriod, n.group.Heartbeat)
	every("projection", stepPeriod, n.faults.Loop(func(ctx context.Context) error { return n.projection.Follow(ctx, n.group.Owned()) }))
	run("sweep", func(ctx context.Context) {
		work.Every(ctx, sweepPeriod, func(context.Context) { n.bank.Sweep(sweepPeriod) })
	})
	run("traffic", traffic.Customers{PerSecond: n.flags.traffic, Active: n.group.Joined, Deposit: n.teller.Deposit, Pay: n.store.Pay}.Run)
	if n.ingest != nil { // an unwatched node has none
		runAndAwait("ingest", n.ingest.Loop)
	}

	return func() {
		cancel()
		loops.Wait()
		n.projection.Stop()
		if err := n.group.Leave(context.Background()); err != nil {
			n.logger.Warn("the leases were not handed back, and will lapse", "error", err)
		}
		n.teller.Finish()
	}
}
