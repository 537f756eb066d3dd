package main

import (
	"errors"
	"fmt"
	"net"
	"os"

	"github.com/nodehealth/nodehealth/actors/peers"
)

// keyVariable names the environment variable with the gossip's key. Every user of the machine could read a flag.
const keyVariable = "NODEHEALTH_GOSSIP_KEY"

func (f flags) peers() peers.Config {
	return peers.Config{Bind: f.gossip, Join: f.join, Key: os.Getenv(keyVariable)}
}

func (f flags) checkGossip() error {
	if f.gossip == "" && f.cluster == 0 {
		if len(f.join) > 0 {
			return errors.New("--join needs --gossip, the address at which the others reach this ledger")
		}
		return nil
	}
	if _, err := nthAddress(f.gossip, max(f.cluster-1, 0)); err != nil && f.gossip != "" {
		return fmt.Errorf("--gossip is %q: %w", f.gossip, err)
	}
	if err := f.peers().Validate(); err != nil {
		// With a colon right after the variable's name, the next word would be masked as its value.
		return fmt.Errorf("--gossip, --join or %s is wrong: %w", keyVariable, err)
	}
	return nil
}

// dialled turns an address such as 0.0.0.0:7946 into one that this machine can dial.
func dialled(address string) string {
	if host, port, _ := net.SplitHostPort(address); net.ParseIP(host).IsUnspecified() {
		return net.JoinHostPort("127.0.0.1", port)
	}
	return address
}
