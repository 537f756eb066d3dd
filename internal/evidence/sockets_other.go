//go:build !unix

package evidence

// ownPorts lists nothing, since this system does not list a process's sockets.
func ownPorts() map[uint16]bool { return nil }
