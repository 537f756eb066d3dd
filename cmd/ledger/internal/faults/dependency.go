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

// dependency is an HTTP server on loopback that takes requests and does not answer. The health runtime is not told of it.
type dependency struct {
	url    string
	client *http.Client
}

// startDependency serves until the fault is cleared.
func startDependency(ctx context.Context, cleared <-chan struct{}) (*dependency, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start the server: %w", err)
	}
	server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-cleared })}
	go func() { _ = server.Serve(listener) }() // it ends with Close
	go func() {
		<-cleared
		server.Close()
	}()
	return &dependency{url: "http://" + listener.Addr().String(), client: &http.Client{Transport: &http.Transport{}}}, nil
}

// ask has no deadline, which is the bug. The answer is only advice, so an error is ignored.
func (d *dependency) ask(account string) {
	response, err := d.client.Post(d.url, "text/plain", strings.NewReader(account)) //nolint:noctx // the fault is a call that nothing ends
	if err == nil {
		response.Body.Close()
	}
}

// Screen asks a server about a deposit, on the account's actor. It does nothing unless dependency-hang is set.
func (f *Faults) Screen(deposit bank.Deposit) {
	if d := f.dependency.Load(); d != nil && f.gates[dependencyHang].IsShut() {
		d.ask(deposit.Account)
	}
}

func (f *Faults) hangDependency(ctx context.Context, cleared <-chan struct{}) error {
	d, err := startDependency(ctx, cleared)
	if err != nil {
		return err
	}
	f.dependency.Store(d)
	go f.deposit(f.OwnAccount())
	return nil
}

// hangReview keeps an account frozen while it asks a server about that account. The account's actor then waits on
// the same line as in a deadlock, and only the holder of the lock shows the difference.
func (f *Faults) hangReview(ctx context.Context, cleared <-chan struct{}) error {
	review, err := startDependency(ctx, cleared)
	if err != nil {
		return err
	}
	account := f.OwnAccount()
	go f.Bank.WhileFrozen(account, func() {
		go f.deposit(account)
		review.ask(account)
	})
	return nil
}
