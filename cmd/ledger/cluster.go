package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/nodehealth/nodehealth/internal/text"
)

// runCluster runs several ledgers on one NATS server. Each ledger is a process of its own, so that one can be
// killed or paused while the others go on.
//
// The server and the data stay until ctx ends, even while no ledger runs, because any ledger may be brought back.
func runCluster(ctx context.Context, flags flags) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	release, err := provide(&flags)
	if err != nil {
		return err
	}
	defer release()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	launcher, err := startLauncher(ctx, flags.drainDelay+memberPatience)
	if err != nil {
		return err
	}
	defer launcher.close() // before release, so that the members can hand their partitions back
	flags.launcher = launcher.address()
	members, err := flags.members()
	if err != nil {
		return err
	}
	var urls []string
	for _, member := range members {
		urls = append(urls, "http://"+member.listen)
	}
	fmt.Printf("Starting %d ledgers, until Ctrl-C\n  data  %s\n  NATS  %s\n\nTry:\n  nodehealth fleet --watch %s\n  curl -X POST %s/faults/reconcile-hang\n\n",
		flags.cluster, flags.data, text.Mask(flags.nats), strings.Join(urls, " "), urls[0])

	var running errgroup.Group
	started := make([]bool, len(members))
	for n, member := range members {
		running.Go(func() (err error) {
			started[n], err = runMember(ctx, program, member)
			return err
		})
	}
	err = running.Wait()
	if !slices.Contains(started, true) && ctx.Err() == nil {
		stop()
		return cmp.Or(err, errors.New("no ledger of the cluster could start"))
	}
	<-ctx.Done()
	return err
}

// members returns the flags of each ledger of a cluster. The paths are absolute and the ports are fixed, so that
// a ledger which is brought back from any folder is the same ledger.
func (f flags) members() (members []flags, err error) {
	f.data, err = filepath.Abs(f.data)
	if err == nil && f.optionsFile != "" {
		f.optionsFile, err = filepath.Abs(f.optionsFile)
	}
	if err != nil {
		return nil, err
	}
	for n := range f.cluster {
		member := f
		member.cluster = 0
		member.id = fmt.Sprintf("%s-%d", cmp.Or(f.id, "ledger"), n+1)
		member.data = filepath.Join(f.data, member.id)
		member.gossip = cmp.Or(f.gossip, "127.0.0.1:0")
		for name, address := range map[string]*string{"listen": &member.listen, "grpc": &member.grpc, "gossip": &member.gossip} {
			if *address == "" {
				continue
			}
			wanted, _ := nthAddress(*address, n) // flags.check has passed
			listener, err := listenOn(name, wanted)
			if err != nil {
				return nil, err
			}
			defer listener.Close() // only at the end, so that no two members get the same port
			*address = listener.Addr().String()
		}
		members = append(members, member)
		f.join = append(f.join, dialled(member.gossip))
	}
	for n := range members {
		members[n].join = f.join
	}
	return members, nil
}

// dialled turns an address such as 0.0.0.0:7946 into one that this machine can dial.
func dialled(address string) string {
	if host, port, _ := net.SplitHostPort(address); net.ParseIP(host).IsUnspecified() {
		return net.JoinHostPort("127.0.0.1", port)
	}
	return address
}

// runMember runs one ledger until it ends. If that is before ctx ends, it prints the command that it ran.
func runMember(ctx context.Context, program string, member flags) (started bool, _ error) {
	cmd := exec.CommandContext(ctx, program, member.args()...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	// The launcher's connection tells a member to drain. After a Ctrl-C, a second signal would cut the drain short.
	cmd.Cancel, cmd.WaitDelay = nil, member.drainDelay+memberPatience
	err := cmd.Run()
	if cmd.ProcessState == nil || ctx.Err() != nil && err != nil {
		return false, fmt.Errorf("%s: %w", member.id, err)
	}
	if ctx.Err() == nil {
		fmt.Printf("%s has ended (%v). To bring it back:\n  %s\n", member.id, cmd.ProcessState, shellLine(cmd.Args))
	}
	return cmd.ProcessState.ExitCode() != exitFailure, nil
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// shellLine writes a command so that it can be pasted into a shell. A password is masked, and must be typed in again.
func shellLine(args []string) string {
	words := make([]string, len(args))
	for i, word := range args {
		if i > 0 && args[i-1] == "--nats" {
			word = text.Mask(word)
		}
		if !plainWord.MatchString(word) {
			word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		words[i] = word
	}
	return strings.Join(words, " ")
}
