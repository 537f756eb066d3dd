package actors_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"time"

	"github.com/nodehealth/nodehealth/actors"
)

func ExampleNodeHealth_AddJob() {
	health, err := actors.New("node-1", actors.WithLogger(slog.New(slog.DiscardHandler)))
	if err != nil {
		log.Fatal(err)
	}
	billing, err := health.AddJob("billing", actors.Every(time.Hour))
	if err != nil {
		log.Fatal(err)
	}

	err = billing.Do(context.Background(), func(context.Context) error {
		billing.Progress() // after each invoice, in a run that is long
		return errors.New("card declined")
	})
	fmt.Println(err)

	report, err := health.Health(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.Find("jobs/billing").Status, report.Find("jobs/billing").Reason)
	// Output:
	// card declined
	// DEGRADED job_failed
}

// If this server's loop ends, liveness fails, although the probes are served on another port.
func ExampleNodeHealth_AddListener() {
	health, err := actors.New("node-1")
	if err != nil {
		log.Fatal(err)
	}
	inner, err := net.Listen("tcp", "127.0.0.1:8080")
	if err != nil {
		log.Fatal(err)
	}
	listener, err := health.AddListener("api", inner)
	if err != nil {
		log.Fatal(err)
	}
	defer health.Close()
	server := &http.Server{ReadHeaderTimeout: 5 * time.Second}
	defer server.Close()
	go func() { log.Print(server.Serve(listener)) }()

	interrupted, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	health.RunUntil(interrupted, 2*time.Second)
}
