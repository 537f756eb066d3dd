package faults

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/nodehealth/nodehealth/cmd/ledger/internal/bank"
	"github.com/nodehealth/nodehealth/cmd/ledger/internal/gate"
)

// dependency is an HTTP server on loopback that takes requests and does not answer. The ledger declares
// no store for it.
type dependency struct {
	url     string
	server  *http.Server
	client  *http.Client
	silence gate.Gate
}

// Screen is where an account asks a server about each deposit, with no deadline. There is no server until the
// fault is set.
func (f *Faults) Screen(deposit bank.Deposit) {
	if d := f.dependency.Load(); d != nil {
		d.ask(deposit.Account)
	}
}

func (d *dependency) ask(account string) {
	request, err := http.NewRequestWithContext(context.Background(), http.MethodPost, d.url, strings.NewReader(account))
	if err != nil {
		return
	}
	if response, err := d.client.Do(request); err == nil { // its answer is only advice
		response.Body.Close()
	}
}

func startDependency(ctx context.Context) (*dependency, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start the server: %w", err)
	}
	d := &dependency{url: "http://" + listener.Addr().String(), client: &http.Client{Transport: &http.Transport{}}}
	d.silence.Shut()
	d.server = &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		d.silence.Pass(r.Context())
	})}
	go func() { _ = d.server.Serve(listener) }() // it ends with Close
	return d, nil
}

func (d *dependency) close() error {
	d.silence.Open()
	return d.server.Close()
}

func (f *Faults) hangDependency(ctx context.Context) error {
	d, err := startDependency(ctx)
	if err != nil {
		return err
	}
	f.dependency.Store(d)
	go f.deposit(f.OwnAccount())
	return nil
}

func (f *Faults) endDependency(context.Context) error { return f.dependency.Swap(nil).close() }

// hangReview keeps an account frozen while it asks a server about that account. The account's actor then waits on
// the same line as in a deadlock, and only the holder of the lock shows the difference.
func (f *Faults) hangReview(ctx context.Context) error {
	review, err := startDependency(ctx)
	if err != nil {
		return err
	}
	f.review = review
	account := f.OwnAccount()
	go f.Bank.WhileFrozen(account, func() {
		go f.deposit(account)
		review.ask(account)
	})
	return nil
}
