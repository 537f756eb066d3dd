package drill

import (
	"io"
	"net"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// Middlebox stands between a client and its server, as a NAT or a firewall does.
type Middlebox struct {
	Addr string

	generation atomic.Int64
}

// NewMiddlebox passes connections on to the server at addr, until the test ends.
func NewMiddlebox(t testing.TB, addr string) *Middlebox {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	m := &Middlebox{Addr: listener.Addr().String()}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", addr)
			if err != nil {
				client.Close()
				continue
			}
			born := m.generation.Load()
			pass := func(to, from net.Conn) {
				defer to.Close()
				_, _ = io.Copy(untilForgotten{to, m, born}, from)
			}
			go pass(server, client)
			go pass(client, server)
		}
	}()
	return m
}

// Forget drops all that is sent on the connections that are open, and tells neither end. New ones work.
func (m *Middlebox) Forget() { m.generation.Add(1) }

type untilForgotten struct {
	to   io.Writer
	box  *Middlebox
	born int64
}

func (w untilForgotten) Write(p []byte) (int, error) {
	if w.box.generation.Load() != w.born {
		return len(p), nil
	}
	return w.to.Write(p)
}
