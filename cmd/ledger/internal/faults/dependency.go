package faults

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/nodehealth/nodehealth/cmd/ledger/internal/bank"
)

// dependency is an HTTP server on loopback that takes requests and does not answer. The ledger declares
// no store for it.
type dependency struct {
	url     string
	server  *http.Server
	client  *http.Client
	silence gate
}

// Screen is where an account asks a server about each deposit, with no deadline. There is no server until the
// fault is set.
func (f *Faults) Screen(deposit bank.Deposit) {
	d := f.dependency.Load()
	if d == nil {
		return
	}
	request, err := http.NewRequestWithContext(context.Background(), http.MethodPost, d.url, strings.NewReader(deposit.Account))
	if err != nil {
		return
	}
	if response, err := d.client.Do(request); err == nil { // its answer is only advice
		response.Body.Close()
	}
}

func (f *Faults) hangDependency(ctx context.Context) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return fmt.Errorf("start the server: %w", err)
	}
	d := &dependency{url: "http://" + listener.Addr().String(), client: &http.Client{Transport: &http.Transport{}}}
	d.silence.shut()
	d.server = &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		d.silence.pass(r.Context())
	})}
	go func() { _ = d.server.Serve(listener) }() // it ends with Close
	f.dependency.Store(d)
	go f.deposit(f.OwnAccount())
	return nil
}

func (f *Faults) endDependency(context.Context) error {
	d := f.dependency.Swap(nil)
	d.silence.open()
	return d.server.Close()
}
