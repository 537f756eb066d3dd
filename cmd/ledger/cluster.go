package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"

	"github.com/nodehealth/nodehealth/internal/text"
)

// memberPatience is how long a member has to end after its drain delay, before it is killed.
const memberPatience = 20 * time.Second

// runCluster runs several ledgers on one NATS server. Each is a process of its own, so that one can be
// killed or paused while the others go on.
func runCluster(ctx context.Context, flags flags, given *pflag.FlagSet) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	release, err := provide(&flags)
	if err != nil {
		return err
	}
	defer release()
	var urls []string
	for n := range flags.cluster {
		servers, err := listen(flags.ofMember(n))
		if err != nil {
			return err
		}
		servers.release()
		urls = append(urls, "http://"+servers.address().String())
	}
	gossips, err := flags.gossipAddresses()
	if err != nil {
		return err
	}
	for _, address := range gossips {
		flags.join = append(flags.join, dialled(address))
	}
	fmt.Printf("Starting %d ledgers\n  data  %s\n  NATS  %s\n\nTry:\n  nodehealth fleet --watch %s\n  curl -X POST %s/faults/reconcile-hang\n\n",
		flags.cluster, flags.data, text.Mask(flags.nats), strings.Join(urls, " "), urls[0])

	var members errgroup.Group
	for n := range flags.cluster {
		member := flags.ofMember(n)
		member.listen, member.gossip = strings.TrimPrefix(urls[n], "http://"), gossips[n]
		members.Go(func() error { return runMember(ctx, program, member, given) })
	}
	if err := members.Wait(); err != nil || ctx.Err() != nil {
		return err
	}
	return errors.New("every ledger of the cluster has ended")
}

// ofMember returns the flags of a cluster's nth ledger, from 0. The addresses have been checked.
func (f flags) ofMember(n int) flags {
	f.id = fmt.Sprintf("%s-%d", cmp.Or(f.id, "ledger"), n+1)
	f.data = filepath.Join(f.data, f.id)
	f.listen, _ = nthAddress(f.listen, n)
	f.grpc, _ = nthAddress(f.grpc, n)
	return f
}

func runMember(ctx context.Context, program string, member flags, given *pflag.FlagSet) error {
	args := []string{"--id", member.id, "--listen", member.listen, "--grpc", member.grpc, "--data", member.data, "--nats", member.nats, "--member"}
	args = append(args, "--gossip", member.gossip, "--join", strings.Join(member.join, ","))
	for _, name := range []string{"options", "traffic", "standby", "drain-delay"} {
		args = append(args, "--"+name+"="+given.Lookup(name).Value.String())
	}
	for _, name := range member.faults {
		args = append(args, "--fault", name)
	}
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	// The pipe also closes if this process is killed, so no member outlives it.
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	cmd.Cancel, cmd.WaitDelay = stdin.Close, member.drainDelay+memberPatience
	reloads := hangUps()
	err = cmd.Start()
	if err == nil {
		go atEach(ctx, reloads, func() { _ = cmd.Process.Signal(syscall.SIGHUP) }) // a member that has ended needs none
		err = cmd.Wait()
	}
	switch {
	case ctx.Err() == nil:
		fmt.Printf("%s has ended (%v). To bring it back:\n  ledger --id %[1]s --listen %[3]s --gossip %[5]s --nats %[4]s\n",
			member.id, cmd.ProcessState, member.listen, text.Mask(member.nats), member.gossip)
		return nil
	case cmd.ProcessState != nil && cmd.ProcessState.Success():
		return nil
	}
	return fmt.Errorf("%s: %w", member.id, err)
}
