package main

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"google.golang.org/grpc"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/cmd/ledger/internal/teller"
	"github.com/nodehealth/nodehealth/internal/text"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/probes/grpchealth"
)

// shutdownTimeout lets a deposit that has just begun get its answer.
const shutdownTimeout = teller.Timeout + time.Second

// servers are the ledger's HTTP server and, if asked for, its gRPC server.
type servers struct {
	httpListener, grpcListener net.Listener
	http                       *http.Server
	grpc                       *grpc.Server
}

// listen takes the ports before anything else starts, so that a port in use is the first error that the user sees.
func listen(flags flags) (s *servers, err error) {
	s = &servers{grpc: grpc.NewServer()}
	s.httpListener, err = listenOn("listen", flags.listen)
	if err == nil && flags.grpc != "" {
		s.grpcListener, err = listenOn("grpc", flags.grpc)
	}
	return s, err
}

// listenOn listens on the address that a flag gives, and names that flag in an error.
func listenOn(flag, address string) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --%s", err, flag)
	}
	return listener, nil
}

func (s *servers) address() *net.TCPAddr { return s.httpListener.Addr().(*net.TCPAddr) }

func (s *servers) exposure() exposure {
	return exposure{loopback: s.address().IP.IsLoopback(), token: strings.TrimSpace(os.Getenv("NODEHEALTH_TOKEN"))}
}

func (s *servers) defaultID() string {
	host, _ := os.Hostname() // empty after an error
	return fmt.Sprintf("%.100s-%d", cmp.Or(host, "ledger"), s.address().Port)
}

func (s *servers) serve(handler http.Handler, health *actors.NodeHealth) {
	keepServing := func(name string, serve func(net.Listener) error, listener net.Listener) {
		if err := serve(listener); health.State() == messages.Running {
			health.Fatal(messages.Origin{Part: "ledger", Task: name}, err)
		}
	}
	// There is no write timeout, since the event stream stays open.
	s.http = &http.Server{Handler: handler, ReadTimeout: 10 * time.Second, IdleTimeout: time.Minute}
	go keepServing("http", s.http.Serve, s.httpListener)
	if s.grpcListener != nil {
		grpchealth.Register(s.grpc, health)
		go keepServing("grpc", s.grpc.Serve, s.grpcListener)
	}
}

func (s *servers) shutDown() {
	ctx, cancel := context.WithTimeout(context.Background(), shutdownTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, s.grpc.Stop)()
	if s.http.Shutdown(ctx) != nil {
		s.http.Close()
	}
	s.grpc.GracefulStop()
}

func (s *servers) announce(flags flags) {
	url, to := "http://"+s.address().String(), s.exposure()
	if flags.launcher != "" {
		fmt.Printf("%s is serving on %s (pid %d)\n", flags.id, url, os.Getpid())
		return
	}
	fmt.Printf("Ledger %s is serving on %s\n  data  %s\n  NATS  %s\n", flags.id, url, flags.data, text.Mask(flags.nats))
	if s.grpcListener != nil {
		fmt.Printf("  gRPC  %s\n", s.grpcListener.Addr())
	}
	if flags.gossip != "" {
		fmt.Printf("  peers --join %s\n", flags.gossip)
	}
	fmt.Printf("\nTry:\n  curl '%[1]s/readyz?verbose'\n  curl %[1]s/health\n  curl -d '{\"amount\": 100}' %[1]s/accounts/alice/deposit\n  curl %[1]s/accounts/alice\n", url)
	switch {
	case to.loopback:
		fmt.Printf("  curl -X POST %[1]s/faults/store-outage\n  curl -X DELETE %[1]s/faults/store-outage\nIn a browser:\n  %[1]s/debug/health/  the status page\n  %[1]s/               the faults beside it\n\n", url)
	case to.token != "":
		fmt.Printf("In a browser, with NODEHEALTH_TOKEN as the password:\n  %s/debug/health/\n\n", url)
	default:
		fmt.Print("Set NODEHEALTH_TOKEN to serve the diagnostics on this address.\n\n")
	}
}
