package actors_test

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/messages"
)

// startExample returns a node that is running. Its stores are DOWN at their first failure.
func startExample() *actors.NodeHealth {
	options := actors.DefaultOptions()
	options.StoreDownAfter = 0
	health, err := actors.New("node-1", actors.WithOptions(options), actors.WithLogger(slog.New(slog.DiscardHandler)))
	if err != nil {
		log.Fatal(err)
	}
	health.Start()
	health.SetState(messages.Running)
	return health
}

// printVerdict takes a sample, and prints the verdict of one component.
func printVerdict(health *actors.NodeHealth, path string) {
	if err := health.Sample(context.Background()); err != nil {
		log.Fatal(err)
	}
	report, err := health.Health(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.Find(path).Status, report.Find(path).Reason, "ready:", report.Ready)
}

// A consumer's loop ends when its broker closes the channel. Liveness fails unless the loop runs again.
func ExampleNodeHealth_Loop() {
	health := startExample()
	defer health.Close()
	deliveries := make(chan string)
	close(deliveries)

	err := health.Loop("deliveries", func() error {
		for delivery := range deliveries {
			fmt.Println(delivery)
		}
		return errors.New("the broker closed the channel")
	})
	fmt.Println(err)

	printVerdict(health, "loops/deliveries")
	// Output:
	// the broker closed the channel
	// DEGRADED loop_ended ready: true
}

// A certificate that was loaded at the start expires in memory. A restart loads the renewed one.
func Example_expiredCertificate() {
	health := startExample()
	defer health.Close()
	loaded := &x509.Certificate{NotAfter: time.Now().Add(-time.Minute)}

	_, err := health.AddCondition("certificate", actors.Critical(), actors.CheckedBy(func(context.Context) (messages.Verdict, error) {
		if time.Now().After(loaded.NotAfter) {
			return messages.Verdict{Status: messages.Down, Reason: "expired"}, nil
		}
		return messages.Verdict{Status: messages.Up}, nil
	}))
	if err != nil {
		log.Fatal(err)
	}

	printVerdict(health, "conditions/certificate")
	// Output: DOWN expired ready: true
}

// A watch stays open and delivers nothing. Ask its server for bookmarks or progress notifications, so that a
// healthy watch is never silent for long.
func Example_silentWatch() {
	health := startExample()
	defer health.Close()
	var heard atomic.Int64 // the watch stores the time at each event or bookmark
	heard.Store(time.Now().Add(-time.Hour).Unix())

	_, err := health.AddCondition("watch", actors.Critical(), actors.CheckedBy(func(context.Context) (messages.Verdict, error) {
		if time.Since(time.Unix(heard.Load(), 0)) > 15*time.Minute {
			return messages.Verdict{Status: messages.Down, Reason: "silent"}, nil
		}
		return messages.Verdict{Status: messages.Up}, nil
	}))
	if err != nil {
		log.Fatal(err)
	}

	printVerdict(health, "conditions/watch")
	// Output: DOWN silent ready: true
}

// The node is of no use without another service, so that service is a store and not a secondary store.
func Example_requiredDependency() {
	health := startExample()
	defer health.Close()
	ping := func(context.Context) error { return errors.New("connection refused") }

	_, err := health.AddStore("payments", ping, actors.Dependency())
	if err != nil {
		log.Fatal(err)
	}

	printVerdict(health, "stores/payments")
	// Output: DOWN never_connected ready: false
}
