package main

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/cmd/ledger/internal/bank"
	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/internal/testkit/ledger"
	"github.com/nodehealth/nodehealth/messages"
)

// cluster is a launcher whose folders have names that a shell would split.
type cluster struct {
	*testkit.Process
	t         *testing.T
	temporary string
	env       []string
}

func startCluster(t *testing.T, args ...string) *cluster {
	folder := filepath.Join(t.TempDir(), "it's a $folder")
	c := &cluster{t: t, temporary: filepath.Join(folder, "tmp")}
	require.NoError(t, os.MkdirAll(c.temporary, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "options.yaml"), []byte("sampleInterval: 250ms\nmaxInFlight: 77"), 0o600))
	cmd := ledger.Command(t, append(args, "--listen", "127.0.0.1:0", "--drain-delay", "0", "--traffic", "0", "--options", "options.yaml")...)
	c.env = cmd.Env
	cmd.Dir, cmd.Env = folder, append(slices.Clip(cmd.Env), "TMPDIR="+c.temporary)
	c.Process = testkit.Start(t, cmd)
	return c
}

// printed waits until the launcher has printed a pattern, and returns the pattern's groups.
func (c *cluster) printed(pattern string) []string {
	c.t.Helper()
	wanted := regexp.MustCompile(pattern)
	require.Eventually(c.t, func() bool { return wanted.MatchString(c.Output()) }, patience, pollGap, pattern)
	return wanted.FindStringSubmatch(c.Output())[1:]
}

func (c *cluster) member(id string) (_ *ledger.Ledger, pid int) {
	found := c.printed(id + ` is serving on (\S+) \(pid (\d+)\)`)
	pid, err := strconv.Atoi(found[1])
	require.NoError(c.t, err)
	return ledger.At(c.t, c.Process, found[0]), pid
}

// restart ends a member, and pastes the printed command into a shell in another folder.
func (c *cluster) restart(id string, signal syscall.Signal) *ledger.Ledger {
	old, pid := c.member(id)
	process, err := os.FindProcess(pid)
	require.NoError(c.t, err)
	require.NoError(c.t, process.Signal(signal))
	shell := exec.Command("sh", "-c", "exec "+c.printed(id + ` has ended .*\n +(.*)\n`)[0])
	shell.Env = c.env
	back := ledger.At(c.t, testkit.Start(c.t, shell), old.URL)
	back.AwaitStatus("/readyz", http.StatusOK)
	return back
}

func deposit(t *testing.T, l *ledger.Ledger, key string) {
	t.Helper()
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		status, answer := l.Do(http.MethodPost, "/accounts/alice/deposit", `{"amount": 1, "key": "`+key+`"}`)
		require.Equal(t, http.StatusOK, status, answer)
	}, patience, pollGap)
}

func TestARollingRestartOfAClusterLosesNothing(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "--cluster", "3")
	ids := []string{"ledger-1", "ledger-2", "ledger-3"}
	var members []*ledger.Ledger
	awaitShares := func() {
		for n, member := range members {
			awaitPeers(member, 2)
			member.AwaitReport("its share", func(report *messages.Report) bool {
				return slices.Equal(actors.Share(ids[n], ids, bank.Partitions), details[*messages.LeaseGroupDetails](report, "ownership/accounts").Owned)
			})
		}
	}
	for _, id := range ids {
		member, _ := c.member(id)
		members = append(members, member)
	}
	awaitShares()
	c.HangUp()
	awaitOutput(t, c.Process, "options reread", 3)

	for n, id := range ids {
		deposit(t, members[n], "before-"+id)
		members[n] = c.restart(id, syscall.SIGTERM)
		report := members[n].AwaitReport("the previous run", func(report *messages.Report) bool { return report.PostMortem.Previous != nil })
		assert.Equal(t, id, report.Node)
		assert.Equal(t, 77, details[*messages.ExecutorDetails](report, "executor").MaxInFlight, "the options are kept")
		deposit(t, members[n], "after-"+id)
	}
	awaitShares()
	require.EqualValues(t, 6, settledBalance(t, members[0], "alice"))

	c.HangUp()
	for _, member := range members {
		awaitOutput(t, member.Process, "options reread", 1)
	}
	c.Terminate()
	require.NoError(t, c.Wait())
	for _, member := range members {
		require.NoError(t, member.Wait(), "a ledger that was brought back drains with its cluster")
		assert.NotContains(t, member.Output(), "were not handed back")
	}
	left, err := os.ReadDir(c.temporary)
	require.NoError(t, err)
	require.Empty(t, left, "the temporary folder is removed")
}

func TestAClusterKeepsItsDataWhileNoLedgerRuns(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "--cluster", "1", "--data", "relative")
	first, _ := c.member("ledger-1")
	deposit(t, first, "only")
	back := c.restart("ledger-1", syscall.SIGKILL)
	require.EqualValues(t, 1, settledBalance(t, back, "alice"))
	back.AwaitReport("the previous run", func(report *messages.Report) bool { return report.PostMortem.Previous != nil })

	c.Kill()
	require.NoError(t, back.Wait(), "no ledger outlives a launcher that is killed")
}

func TestAClusterDrainsItsOwnLedgers(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "--cluster", "1")
	c.member("ledger-1")
	c.Terminate()
	require.NoError(t, c.Wait())
	assert.NotContains(t, c.Output(), "To bring it back")
}

func TestAMembersCommandKeepsEveryFlag(t *testing.T) {
	parse := func(args []string) (f flags, set *pflag.FlagSet) {
		set = pflag.NewFlagSet("ledger", pflag.ContinueOnError)
		f.define(set)
		require.NoError(t, set.Parse(args))
		return f, set
	}
	var args []string
	_, set := parse(nil)
	set.VisitAll(func(flag *pflag.Flag) {
		value := map[string]string{"string": "- a 'b'", "stringSlice": "a,b", "int": "3", "duration": "7s", "bool": "true"}[flag.Value.Type()]
		args = append(args, fmt.Sprintf("--%s=%s", flag.Name, value))
	})
	given, _ := parse(args)
	words, err := exec.Command("sh", "-c", `printf '%s\n' `+shellLine(given.args())).Output()
	require.NoError(t, err)
	pasted, _ := parse(strings.Split(strings.TrimSpace(string(words)), "\n"))
	assert.Equal(t, given, pasted)

	assert.NotContains(t, shellLine(flags{nats: "nats://app:hunter2@127.0.0.1:1"}.args()), "hunter2")
}
