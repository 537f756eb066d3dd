// Package embedded runs a NATS server inside the ledger's process.
package embedded

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/nats-io/nats-server/v2/server"
)

const startTimeout = time.Minute

// Server is a NATS server with JetStream, on a free loopback port.
type Server struct {
	nats *server.Server
	lock *flock.Flock
}

// Start starts a server that keeps its data in dir. It refuses a folder that another server is using.
func Start(dir string) (*Server, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !locked {
		return nil, fmt.Errorf("another ledger is using %s: give this one its own --data, or join that one with --nats", dir)
	}

	nats, err := server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: dir, NoSigs: true,
	})
	if err != nil {
		return nil, errors.Join(err, lock.Unlock())
	}
	var log fatalLog
	nats.SetLogger(&log, false, false)
	nats.Start()
	s := &Server{nats: nats, lock: lock}
	if fatal := log.first.Load(); fatal != nil {
		err = errors.New(*fatal)
	} else if !nats.ReadyForConnections(startTimeout) {
		err = fmt.Errorf("not ready after %s", startTimeout)
	}
	if err != nil {
		s.Close()
		return nil, fmt.Errorf("start NATS: %w", err)
	}
	return s, nil
}

// URL returns the address to which clients connect.
func (s *Server) URL() string { return s.nats.ClientURL() }

// Close stops the server, and frees its folder.
func (s *Server) Close() {
	s.nats.Shutdown()
	s.nats.WaitForShutdown()
	_ = s.lock.Unlock()
}

// fatalLog keeps the first reason why the server could not start. The server tells that reason only to its logger.
type fatalLog struct{ first atomic.Pointer[string] }

func (l *fatalLog) Fatalf(format string, args ...any) {
	l.first.CompareAndSwap(nil, new(fmt.Sprintf(format, args...)))
}

func (*fatalLog) Noticef(string, ...any) {}
func (*fatalLog) Warnf(string, ...any)   {}
func (*fatalLog) Errorf(string, ...any)  {}
func (*fatalLog) Debugf(string, ...any)  {}
func (*fatalLog) Tracef(string, ...any)  {}
