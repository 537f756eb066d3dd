package peers

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/nodehealth/nodehealth/internal/rules/peering"
)

const (
	defaultBind = "127.0.0.1:7946"
	minKey      = 16
)

// Config says where a node gossips, and with whom. The zero value gossips on 127.0.0.1:7946, and waits to be joined.
type Config struct {
	// Bind is the HOST:PORT to gossip on, over both UDP and TCP. The host is an IP address, "localhost", or empty for
	// every interface. Port 0 picks a free port.
	Bind string
	// Advertise is the IP:PORT at which the other nodes reach this one, if that differs from Bind. If Bind names every
	// interface, the default is the machine's first private address.
	Advertise string
	// Join has the HOST:PORT of some peers. One peer that answers is enough, and the node's own address does no harm. A
	// name may stand for many addresses, as the name of a headless service does. The node keeps trying these addresses
	// for as long as it runs.
	Join []string
	// Key is a secret of 16 bytes or more that the fleet shares. White space around it is ignored. All gossip is
	// encrypted and authenticated with the key. A key is required if any address is not on loopback.
	Key string

	// MaxDelay is the longest that peers can put a restart off. Zero means a day, and the maximum is 30 days.
	MaxDelay time.Duration
	// ReturnWithin is how long a peer may be out of reach while it restarts, before another node is restarted in its
	// place. Zero means three times StallTimeout, and the maximum is 30 days.
	ReturnWithin time.Duration
}

// Validate returns every mistake in the config that [Start] would refuse. It binds no port.
func (c Config) Validate() error {
	_, err := c.parse()
	return err
}

// settings are a Config that is valid.
type settings struct {
	bind, advertise netip.AddrPort // advertise may be zero
	seeds           []seed
	key             []byte // or nil
}

type seed struct {
	host string
	port uint16
}

func (c Config) parse() (s settings, _ error) {
	var problems []error
	if key := strings.TrimSpace(c.Key); len(key) >= minKey {
		s.key = new(sha256.Sum256([]byte(key)))[:]
	} else if key != "" {
		problems = append(problems, fmt.Errorf("the gossip's key has %d bytes, and must have %d or more", len(key), minKey))
	}
	address := func(role, text string, check func(seed) error) seed {
		parsed, err := parseAddress(text)
		if err == nil {
			err = check(parsed)
		}
		if ip := parsed.ip(); err == nil && !ip.IsLoopback() && strings.TrimSpace(c.Key) == "" {
			err = errors.New("off loopback, gossip needs a key")
		}
		if err != nil {
			problems = append(problems, fmt.Errorf("the address to %s is %q: %w", role, text, err))
		}
		return parsed
	}
	s.bind = address("gossip on", cmp.Or(c.Bind, defaultBind), seed.numeric).addrPort()
	if c.Advertise != "" {
		s.advertise = address("advertise", c.Advertise, func(a seed) error { return cmp.Or(a.numeric(), a.reachable()) }).addrPort()
	}
	for _, text := range c.Join {
		s.seeds = append(s.seeds, address("join", text, seed.reachable))
	}
	return s, errors.Join(append(problems, checkLength("MaxDelay", c.MaxDelay), checkLength("ReturnWithin", c.ReturnWithin))...)
}

func checkLength(name string, length time.Duration) error {
	if length < 0 || length > peering.MaxLength {
		return fmt.Errorf("%s is %s, and must be from 0 to %s", name, length, peering.MaxLength)
	}
	return nil
}

func parseAddress(text string) (seed, error) {
	host, digits, err := net.SplitHostPort(strings.TrimSpace(text))
	if err != nil || strings.ContainsAny(host, "/ ") {
		return seed{}, errors.New("want HOST:PORT, such as " + defaultBind)
	}
	port, err := strconv.ParseUint(digits, 10, 16)
	if err != nil {
		return seed{}, errors.New("want a port from 0 to 65535")
	}
	return seed{host, uint16(port)}, nil
}

// ip returns the zero address for a name that only DNS can resolve.
func (s seed) ip() netip.Addr {
	ip, _ := netip.ParseAddr(s.host)
	switch {
	case strings.EqualFold(s.host, "localhost"):
		return netip.AddrFrom4([4]byte{127, 0, 0, 1})
	case s.host == "" || ip.IsUnspecified():
		return netip.IPv4Unspecified() // the only spelling for which memberlist looks for an address to advertise
	default:
		return ip.Unmap().WithZone("")
	}
}

func (s seed) addrPort() netip.AddrPort { return netip.AddrPortFrom(s.ip(), s.port) }

func (s seed) numeric() error {
	if !s.ip().IsValid() {
		return errors.New("want an IP address or localhost as its host")
	}
	return nil
}

func (s seed) reachable() error {
	if s.port == 0 || s.ip().IsUnspecified() {
		return errors.New("want a host, and a port other than 0")
	}
	return nil
}
