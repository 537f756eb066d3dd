//go:build unix

package evidence

import (
	"net/netip"
	"os"
	"strconv"
	"syscall"
)

// ownPorts lists the loopback ports to which the process has sockets bound. It lists none if the system does not say.
func ownPorts() map[uint16]bool {
	ports := map[uint16]bool{}
	folder, err := os.Open("/dev/fd")
	if err != nil {
		return nil
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(0) // what was read before an error is still true
	for _, name := range names {
		descriptor, _ := strconv.Atoi(name)
		address, _ := syscall.Getsockname(descriptor) // it fails for what is no socket
		switch address := address.(type) {
		case *syscall.SockaddrInet4:
			ports[uint16(address.Port)] = ports[uint16(address.Port)] || netip.AddrFrom4(address.Addr).IsLoopback()
		case *syscall.SockaddrInet6:
			ports[uint16(address.Port)] = ports[uint16(address.Port)] || netip.AddrFrom16(address.Addr).Unmap().IsLoopback()
		}
	}
	return ports
}
