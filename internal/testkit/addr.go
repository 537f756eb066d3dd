// Package testkit runs real programs in tests: it finds or builds them, gives
// them loopback ports, and sees to it that none outlives the test binary.
package testkit

import (
	"math/rand/v2"
	"net"
	"net/netip"
	"strconv"
	"testing"
)

// These ports lie below the range from which kernels pick a connection's local
// port, so none is taken by chance while its server is down for a restart.
const (
	firstPort = 20000
	portCount = 12000
)

// FreeAddr returns a loopback "host:port" on which nothing listens for TCP.
// No other call returns it until the test ends, in this process or another.
func FreeAddr(t testing.TB) string {
	t.Helper()
	var err error
	for range 100 {
		addr := net.JoinHostPort("127.0.0.1", strconv.Itoa(firstPort+rand.IntN(portCount)))
		err = reserve(t, addr)
		if err == nil {
			return addr
		}
	}
	t.Fatalf("no free loopback port: %v", err)
	return ""
}

// FreeGossipAddr is [FreeAddr] for a server that also takes the port for UDP. Its lock is another port, in the
// range below.
func FreeGossipAddr(t testing.TB) netip.AddrPort {
	t.Helper()
	const count = 4000
	for range 100 {
		addr := netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), uint16(firstPort-1-rand.IntN(count)))
		if reserve(t, netip.AddrPortFrom(addr.Addr(), addr.Port()-count).String()) != nil {
			continue
		}
		if listener, err := net.Listen("tcp", addr.String()); err == nil && listener.Close() == nil {
			return addr
		}
	}
	t.Fatal("no free loopback port for gossip")
	return netip.AddrPort{}
}

// reserve holds the UDP port of the same number as a lock on the TCP port.
func reserve(t testing.TB, addr string) error {
	lock, err := net.ListenPacket("udp", addr)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		lock.Close()
		return err
	}
	t.Cleanup(func() { lock.Close() })
	return listener.Close()
}
