package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"
)

// memberPatience is how long a member of a cluster has to end after its drain delay.
const memberPatience = 20 * time.Second

// launcher keeps a loopback connection to each ledger of a cluster. A ledger that was brought back by hand is not the
// launcher's child, so neither a pipe nor a signal would reach it.
//
// A byte from the launcher stands for SIGHUP. The end of the stream tells the ledger to drain, and also comes if the
// launcher is killed.
type launcher struct {
	listener  net.Listener
	attending sync.WaitGroup
}

// startLauncher tells the ledgers to drain when ctx ends. Each ledger then has patience to end.
func startLauncher(ctx context.Context, patience time.Duration) (*launcher, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	hangUps() // SIGHUP must not end the launcher while no ledger is connected
	l := &launcher{listener: listener}
	l.attending.Go(func() {
		for {
			conn, err := listener.AcceptTCP()
			if err != nil {
				return
			}
			reloads := hangUps()
			l.attending.Go(func() { attend(ctx, conn, reloads, patience) })
		}
	})
	return l, nil
}

// attend returns when the ledger at the other end of conn has ended.
func attend(ctx context.Context, conn *net.TCPConn, reloads chan os.Signal, patience time.Duration) {
	defer conn.Close()
	defer signal.Stop(reloads)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		// These calls fail only if the ledger has ended.
		atEach(ctx, reloads, func() { _, _ = conn.Write([]byte{'\n'}) })
		_ = conn.CloseWrite()
		_ = conn.SetReadDeadline(time.Now().Add(patience))
	}()
	_, _ = io.Copy(io.Discard, conn)
}

func (l *launcher) address() string { return l.listener.Addr().String() }

// close waits for the ledgers to end.
func (l *launcher) close() {
	l.listener.Close()
	l.attending.Wait()
}

// followLauncher is the ledger's side. Close the connection last of all, because the launcher then stops NATS.
func followLauncher(address string, reloads chan<- os.Signal, drain func()) (net.Conn, error) {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("the cluster has ended, so start it again or leave out --launcher: %w", err)
	}
	go func() {
		defer drain()
		for {
			if _, err := conn.Read(make([]byte, 1)); err != nil {
				return
			}
			reloads <- syscall.SIGHUP
		}
	}()
	return conn, nil
}
