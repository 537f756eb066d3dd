// Feeds is an ordinary service on chi and lib/pq, with a worker pool and a scheduler. It keeps a copy of each feed
// that it is given. All that it knows of its health is ten statements in this file.
//
//	DATABASE_URL='postgres://127.0.0.1/postgres?sslmode=disable' go -C examples/feeds run .
//	curl -d url=https://go.dev/blog/feed.atom 127.0.0.1:8080/feeds
//	curl 127.0.0.1:8080/feeds/1
//	curl 127.0.0.1:8080/health
//
// It fetches any URL that a caller names, so do not open its port to strangers.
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

	"github.com/go-chi/chi/v5"
	_ "github.com/lib/pq"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends/httpwatch"
	"github.com/nodehealth/nodehealth/backends/sqlwatch"
	"github.com/nodehealth/nodehealth/probes"
)

const (
	connections     = 8
	workers         = 4
	shutdownTimeout = 10 * time.Second
)

type settings struct {
	node, address, databaseURL               string
	refreshEvery, requestTimeout, drainDelay time.Duration
	options                                  []actors.Option
}

func main() {
	// The URL may hold a password, which a flag would show to every user of the machine.
	s := settings{databaseURL: cmp.Or(os.Getenv("DATABASE_URL"), "postgres://127.0.0.1/postgres?sslmode=disable")}
	flag.StringVar(&s.node, "node", "node-1", "this node's name")
	flag.StringVar(&s.address, "http", "127.0.0.1:8080", "where to listen")
	flag.DurationVar(&s.refreshEvery, "refresh-every", time.Minute, "how often feeds are fetched")
	flag.DurationVar(&s.requestTimeout, "timeout", 30*time.Second, "how long a request may take")
	flag.DurationVar(&s.drainDelay, "drain", 2*time.Second, "how long load balancers take to notice a shutdown")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, s, &reader{}, chi.NewRouter())
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

// run sets the reader up, and serves until ctx ends or the server fails.
func run(ctx context.Context, s settings, app *reader, router chi.Router) error {
	health, err := actors.New(s.node, s.options...)
	if err != nil {
		return err
	}
	defer health.Close()
	db, err := sqlwatch.Open(health, "feeds", "postgres", s.databaseURL)
	if err != nil {
		return err
	}
	defer db.Close()
	db.SetMaxOpenConns(connections)
	if err := migrate(ctx, db); err != nil {
		return err
	}
	transport, err := httpwatch.Transport(health, "sites", http.DefaultTransport)
	if err != nil {
		return err
	}
	pool := make(pool, queueLength)
	_, err = health.AddPool("workers", pool.submit)
	if err != nil {
		return err
	}
	scheduler, err := health.AddJob("scheduler", actors.Every(s.refreshEvery))
	if err != nil {
		return err
	}

	*app = reader{db: db, pool: pool, client: &http.Client{Transport: transport, Timeout: time.Minute}}
	app.addRoutes(router)
	router.Mount("/", probes.Handler(health)) // /readyz, /livez, /startupz, /health
	handler, err := httpwatch.Handler(health, "api", router)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", s.address)
	if err != nil {
		return err
	}

	var background sync.WaitGroup
	defer background.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	for range workers {
		background.Go(func() { pool.work(ctx) })
	}
	background.Go(func() {
		every(ctx, s.refreshEvery, func() {
			_ = scheduler.Do(ctx, app.schedule) // its error is in the report and the log
		})
	})
	server := &http.Server{Handler: http.TimeoutHandler(handler, s.requestTimeout, ""), ReadHeaderTimeout: 5 * time.Second}
	served := make(chan error, 1)
	go func() {
		served <- server.Serve(listener)
		stop()
	}()

	health.RunUntil(ctx, s.drainDelay)

	patience, cancel := context.WithTimeout(context.Background(), shutdownTimeout)
	defer cancel()
	err = server.Shutdown(patience)
	if cause := <-served; !errors.Is(cause, http.ErrServerClosed) {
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
