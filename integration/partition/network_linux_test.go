package partition

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/internal/testkit/ledger"
)

// network is some hosts, each a network namespace with one cable to a switch. The switch is a namespace too,
// so the machine's own network is not touched, and nothing can leave. A cable is in one of two bridges.
type network struct {
	t     *testing.T
	ip    string // the program
	hosts int
}

func newNetwork(t *testing.T, hosts int) *network {
	n := &network{t, testkit.Program(t, "ip", "apt-get install iproute2"), hosts}
	hub := n.add("switch")
	for _, bridge := range []string{"near", "far"} {
		n.run("-n %s link add name %s up type bridge", hub, bridge)
	}
	for host := range hosts {
		name := n.add(fmt.Sprint(host))
		n.run("-n %s link add name cable%d up type veth peer name eth0 netns %s", hub, host, name)
		n.run("-n %s address add %s/24 dev eth0", name, addressOf(host))
		n.run("-n %s link set eth0 up", name)
		n.run("-n %s link set lo up", name)
	}
	n.heal()
	return n
}

func addressOf(host int) string { return fmt.Sprint("10.77.0.", host+1) }

func namespace(name string) string { return fmt.Sprintf("nodehealth-%d-%s", os.Getpid(), name) }

func (n *network) add(name string) string {
	n.run("netns add %s", namespace(name))
	n.t.Cleanup(func() { n.run("netns delete %s", namespace(name)) })
	return namespace(name)
}

func (n *network) run(format string, args ...any) {
	line := fmt.Sprintf(format, args...)
	output, err := exec.Command(n.ip, strings.Fields(line)...).CombinedOutput()
	require.NoError(n.t, err, "ip %s, which needs root: %s", line, output)
}

// cutOff leaves these hosts in reach of only each other. No link goes down, so packets vanish with no error.
func (n *network) cutOff(far ...int) {
	for host := range n.hosts {
		bridge := "near"
		if slices.Contains(far, host) {
			bridge = "far"
		}
		n.run("-n %s link set cable%d master %s", namespace("switch"), host, bridge)
	}
}

func (n *network) heal() { n.cutOff() }

func (n *network) host(host int) ledger.Host {
	name := namespace(fmt.Sprint(host))
	return ledger.Host{
		Enter: []string{n.ip, "netns", "exec", name},
		Dial: func(ctx context.Context, protocol, address string) (conn net.Conn, err error) {
			dialled := make(chan struct{})
			go func() {
				defer close(dialled)
				runtime.LockOSThread() // and never unlocked, so that the thread ends with the goroutine
				err = enter(name)
				if err == nil {
					conn, err = new(net.Dialer).DialContext(ctx, protocol, address)
				}
			}()
			<-dialled
			return conn, err
		},
	}
}

// enter moves the calling thread into a namespace.
func enter(name string) error {
	file, err := os.Open("/run/netns/" + name)
	if err != nil {
		return err
	}
	defer file.Close()
	return unix.Setns(int(file.Fd()), unix.CLONE_NEWNET)
}
