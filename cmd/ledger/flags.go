package main

import (
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/actors/peers"
	"github.com/nodehealth/nodehealth/cmd/ledger/internal/bank"
	"github.com/nodehealth/nodehealth/cmd/ledger/internal/faults"
	"github.com/nodehealth/nodehealth/cmd/ledger/internal/traffic"
	"github.com/nodehealth/nodehealth/internal/optionsfile"
)

// keyVariable names the environment variable with the gossip's key. Every user of the machine could read a flag.
const keyVariable = "NODEHEALTH_GOSSIP_KEY"

type flags struct {
	listen, grpc, gossip, launcher, id, data, nats, optionsFile, terminationLog string
	traffic, cluster                                                            int
	standby                                                                     bool
	faults, join                                                                []string
	drainDelay                                                                  time.Duration

	options actors.Options // set by check
}

func (f *flags) define(set *pflag.FlagSet) {
	set.SortFlags = false
	set.StringVar(&f.id, "id", "", "this ledger's `NAME` among those on one NATS server (default HOST-PORT)")
	set.StringVar(&f.listen, "listen", "127.0.0.1:8080", "serve HTTP on `ADDR`")
	set.StringVar(&f.grpc, "grpc", "", "serve the gRPC health service on `ADDR`")
	set.StringVar(&f.gossip, "gossip", "", "gossip with other ledgers on `ADDR`, to take turns at restarts; off loopback it needs "+keyVariable)
	set.StringSliceVar(&f.join, "join", nil, "join the ledger that gossips on `ADDR`; repeatable")
	set.StringVar(&f.data, "data", "", "keep the data and the post-mortems in `DIR` (default a temporary folder)")
	set.StringVar(&f.nats, "nats", "", "use the NATS server at `URL` (default an embedded one)")
	set.StringVar(&f.optionsFile, "options", "", "read the health options from a YAML `FILE`, and again at SIGHUP")
	set.IntVar(&f.traffic, "traffic", 10, "make `N` deposits of its own a second")
	set.BoolVar(&f.standby, "standby", false, "serve only reads, and own no partition, until POST /activate")
	set.StringSliceVar(&f.faults, "fault", nil, "start with the fault `NAME` set; repeatable")
	set.DurationVar(&f.drainDelay, "drain-delay", 2*time.Second, "how long to go on serving, unready, after SIGTERM")
	set.StringVar(&f.terminationLog, "termination-log", "", "write the cause of a stall or a fatal error to `FILE`, for Kubernetes")
	set.IntVar(&f.cluster, "cluster", 0, "run `N` ledgers on one NATS server, on consecutive ports, as peers")
	set.StringVar(&f.launcher, "launcher", "", "reread the options and drain with the --cluster at `ADDR`, which sets this flag itself")
}

// args returns a command line that gives these flags. It goes by the definitions, so that no flag can be forgotten.
func (f flags) args() (args []string) {
	var bound flags
	var set pflag.FlagSet
	bound.define(&set)
	bound = f
	set.VisitAll(func(flag *pflag.Flag) {
		list, isList := flag.Value.(pflag.SliceValue)
		switch {
		case flag.Value.String() == flag.DefValue && flag.Name != "listen": // the address tells the members apart
		case isList:
			args = append(args, "--"+flag.Name, strings.Join(list.GetSlice(), ","))
		case flag.NoOptDefVal != "":
			args = append(args, "--"+flag.Name)
		default:
			args = append(args, "--"+flag.Name, flag.Value.String())
		}
	})
	return args
}

// check reports every wrong flag in one error, and loads the options file. It starts nothing.
func (f *flags) check() error {
	var problems []error
	refuse := func(format string, args ...any) { problems = append(problems, fmt.Errorf(format, args...)) }
	if _, err := nthAddress(f.listen, max(f.cluster-1, 0)); err != nil {
		refuse("--listen is %q: %w", f.listen, err)
	}
	if _, err := nthAddress(f.grpc, max(f.cluster-1, 0)); err != nil && f.grpc != "" {
		refuse("--grpc is %q: %w", f.grpc, err)
	}
	if f.traffic < 0 || f.traffic > traffic.MaxRate {
		refuse("--traffic is %d: want 0 to %d", f.traffic, traffic.MaxRate)
	}
	if f.drainDelay < 0 {
		refuse("--drain-delay is %s: want 0 or more", f.drainDelay)
	}
	if f.cluster < 0 || f.cluster > bank.Partitions {
		refuse("--cluster is %d: want 1 to %d", f.cluster, bank.Partitions)
	}
	if f.cluster > 0 && f.terminationLog != "" {
		refuse("--termination-log is for one ledger, and cannot go with --cluster")
	}
	for _, name := range f.faults {
		problems = append(problems, faults.Check(name))
	}
	problems = append(problems, f.checkGossip())
	f.options = actors.DefaultOptions()
	if f.optionsFile != "" {
		var err error
		f.options, err = optionsfile.Load(f.optionsFile, actors.DefaultOptions())
		problems = append(problems, err)
	}
	return errors.Join(problems...)
}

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

// nthAddress returns the address n ports after addr. Port 0 means any free port, and stays 0.
func nthAddress(addr string, n int) (string, error) {
	host, digits, err := net.SplitHostPort(addr)
	if err != nil {
		return "", errors.New("want HOST:PORT, such as 127.0.0.1:8080")
	}
	port, err := strconv.Atoi(digits)
	if last := 1<<16 - 1 - n; err != nil || port < 0 || port > last {
		return "", fmt.Errorf("want a port from 0 to %d", last)
	}
	if port != 0 {
		port += n
	}
	return net.JoinHostPort(host, strconv.Itoa(port)), nil
}
