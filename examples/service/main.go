// Service is an ordinary HTTP service with PostgreSQL, Redis, one outside API and a background job. Ten statements
// in this file are all of its health wiring.
//
//	psql "$DATABASE_URL" -f examples/service/schema.sql
//	go run ./examples/service
//	curl -d cents=1250 127.0.0.1:8080/orders
//	curl 127.0.0.1:8080/health
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends"
	"github.com/nodehealth/nodehealth/backends/httpwatch"
	"github.com/nodehealth/nodehealth/backends/postgres"
	redishealth "github.com/nodehealth/nodehealth/backends/redis"
	"github.com/nodehealth/nodehealth/probes"
)

const shutdownTimeout = 10 * time.Second

type settings struct {
	node, address                      string
	databaseURL, redisURL, paymentsURL string
	billEvery, drainDelay              time.Duration
	options                            []actors.Option
}

func main() {
	// The URLs may hold passwords, which flags would show to every user of the machine.
	s := settings{
		databaseURL: cmp.Or(os.Getenv("DATABASE_URL"), "postgres://127.0.0.1/postgres"),
		redisURL:    cmp.Or(os.Getenv("REDIS_URL"), "redis://127.0.0.1"),
		paymentsURL: cmp.Or(os.Getenv("PAYMENTS_URL"), "http://127.0.0.1:8081/charges"),
	}
	flag.StringVar(&s.node, "node", "node-1", "this node's name")
	flag.StringVar(&s.address, "http", "127.0.0.1:8080", "where to listen")
	flag.DurationVar(&s.billEvery, "bill-every", time.Minute, "how often orders are charged")
	flag.DurationVar(&s.drainDelay, "drain", 2*time.Second, "how long load balancers take to notice a shutdown")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, s, http.NewServeMux())
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

// run serves until ctx ends, or the server fails.
func run(ctx context.Context, s settings, mux *http.ServeMux) error {
	health, err := actors.New(s.node, s.options...)
	if err != nil {
		return err
	}
	defer health.Close()
	db, err := postgres.Open(health, "orders", s.databaseURL)
	if err != nil {
		return err
	}
	defer db.Close()
	cache, err := redishealth.Open(health, "cache", s.redisURL, backends.AsSecondary())
	if err != nil {
		return err
	}
	defer cache.Close()
	payments, err := httpwatch.Transport(health, "payments", http.DefaultTransport)
	if err != nil {
		return err
	}
	billing, err := health.AddJob("billing", actors.Every(s.billEvery))
	if err != nil {
		return err
	}

	shop := newShop(db.Pool, cache.Client, &http.Client{Transport: payments, Timeout: time.Minute}, s.paymentsURL)
	shop.addRoutes(mux)
	mux.Handle("/", probes.Handler(health)) // /readyz, /livez, /startupz, /health
	handler, err := httpwatch.Handler(health, "api", mux)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", s.address)
	if err != nil {
		return err
	}

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var jobs sync.WaitGroup
	defer jobs.Wait()
	jobs.Go(func() {
		every(ctx, s.billEvery, func() {
			_ = billing.Do(ctx, shop.bill) // the job's error is in the health report and the log
		})
	})
	server, served := &http.Server{Handler: handler, ReadHeaderTimeout: 5 * time.Second}, make(chan error, 1)
	server.RegisterOnShutdown(shop.news.close)
	go func() {
		served <- server.Serve(listener)
		stop()
	}()

	health.RunUntil(ctx, s.drainDelay)

	patience, cancel := context.WithTimeout(context.Background(), shutdownTimeout)
	defer cancel()
	err = server.Shutdown(patience)
	cause := <-served
	if !errors.Is(cause, http.ErrServerClosed) {
		return cause
	}
	return err
}

func every(ctx context.Context, period time.Duration, work func()) {
	for ticks := time.Tick(period); ; {
		select {
		case <-ticks:
			work()
		case <-ctx.Done():
			return
		}
	}
}
