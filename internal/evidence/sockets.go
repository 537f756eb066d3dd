package evidence

import (
	"net/netip"
	"sync"
)

// OwnAddresses returns a test of whether a caller's address belongs to this process, as that of a gateway or of a
// test's client does. It lists the process's sockets at most once, and only for an address on loopback.
func OwnAddresses() func(address string) bool {
	ports := sync.OnceValue(ownPorts)
	return func(address string) bool {
		if address == "bufconn" || address == "pipe" { // connections in memory
			return true
		}
		parsed, err := netip.ParseAddrPort(address)
		return err == nil && parsed.Addr().Unmap().IsLoopback() && ports()[parsed.Port()]
	}
}
