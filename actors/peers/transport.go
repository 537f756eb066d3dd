package peers

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/netip"
	"time"

	"github.com/hashicorp/memberlist"
)

// silent discards memberlist's log. The report has what matters, and the rest is a line for each lost packet.
var silent = log.New(io.Discard, "", 0)

// transport is memberlist's transport with two changes. Its connections end when the gossip closes. Without a key it
// sends only to loopback, whatever address a peer names.
type transport struct {
	*memberlist.NetTransport
	open  context.Context
	keyed bool
}

func listen(open context.Context, s settings) (*transport, error) {
	config := &memberlist.NetTransportConfig{BindAddrs: []string{s.bind.Addr().String()}, BindPort: int(s.bind.Port()), Logger: silent}
	for tries := 1; ; tries++ {
		inner, err := memberlist.NewNetTransport(config)
		if err == nil {
			return &transport{inner, open, s.key != nil}, nil
		}
		if config.BindPort != 0 || tries == 10 { // a port that is free for TCP may be taken for UDP
			return nil, fmt.Errorf("gossip: %w", err)
		}
	}
}

// abandon shuts down a transport that no memberlist reads from. Shutdown alone would wait for ever if a packet had
// arrived.
func (t *transport) abandon() {
	closed := make(chan error, 1)
	go func() { closed <- t.Shutdown() }()
	for {
		select {
		case <-t.PacketCh():
		case conn := <-t.StreamCh():
			conn.Close()
		case <-closed:
			return
		}
	}
}

func (t *transport) allow(to memberlist.Address) error {
	if address, _ := netip.ParseAddrPort(to.Addr); !t.keyed && !address.Addr().IsLoopback() {
		return fmt.Errorf("%s is off loopback, where gossip needs a key", to.Addr)
	}
	return nil
}

// WriteToAddress implements [memberlist.NodeAwareTransport].
func (t *transport) WriteToAddress(packet []byte, to memberlist.Address) (time.Time, error) {
	if err := t.allow(to); err != nil {
		return time.Time{}, err
	}
	return t.NetTransport.WriteToAddress(packet, to)
}

// DialAddressTimeout implements [memberlist.NodeAwareTransport].
func (t *transport) DialAddressTimeout(to memberlist.Address, timeout time.Duration) (net.Conn, error) {
	if err := t.allow(to); err != nil {
		return nil, err
	}
	conn, err := (&net.Dialer{Timeout: timeout}).DialContext(t.open, "tcp", to.Addr)
	if err != nil {
		return nil, err
	}
	return &stream{conn, context.AfterFunc(t.open, func() { conn.Close() })}, nil
}

type stream struct {
	net.Conn
	release func() bool
}

func (s *stream) Close() error {
	s.release()
	return s.Conn.Close()
}
