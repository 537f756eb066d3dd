//go:build unix

// Package postgresd runs a real PostgreSQL server for a test.
package postgresd

import (
	"context"
	"encoding/json"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/internal/testkit/drill"
)

// Server is a cluster in a directory of its own. It implements [drill.Server].
type Server struct {
	URL, Addr, Dir string
	Owner          *syscall.Credential // nil unless the test runs as root, which PostgreSQL refuses

	t          testing.TB
	bin        string
	postmaster *testkit.Process
	stopped    []int
}

// New starts one, which ends with the test. NODEHEALTH_POSTGRES may name the folder of the programs to use.
func New(t testing.TB) *Server {
	initdb := "initdb"
	if debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(debian) > 0 { // not on PATH
		initdb = debian[len(debian)-1]
	}
	if bin := os.Getenv("NODEHEALTH_POSTGRES"); bin != "" {
		initdb = filepath.Join(bin, "initdb")
	}
	initdb = testkit.Program(t, initdb, "sudo apt-get install postgresql")
	s := &Server{t: t, bin: filepath.Dir(initdb), Addr: testkit.FreeAddr(t)}
	s.URL = "postgres://app@" + s.Addr + "/postgres?sslmode=disable"

	var err error
	s.Dir, err = os.MkdirTemp("", "postgres") // another user could not enter t.TempDir
	require.NoError(t, err)
	t.Cleanup(func() { os.RemoveAll(s.Dir) })
	if os.Geteuid() == 0 {
		nobody, err := user.Lookup("nobody")
		require.NoError(t, err)
		uid, _ := strconv.Atoi(nobody.Uid)
		gid, _ := strconv.Atoi(nobody.Gid)
		require.NoError(t, os.Chown(s.Dir, uid, gid))
		s.Owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	}
	require.NoError(t, testkit.Start(t, s.command("initdb", "--username=app", "--auth=trust", "--no-sync", "--no-locale")).Wait())
	s.Start()
	return s
}

// sharedVariable describes the server of [Shared] to the test's child processes.
const sharedVariable = "NODEHEALTH_SHARED_POSTGRES"

// Shared is [New] for a test whose subtests run in processes of their own. In such a process, Shared returns the
// parent's server, which that process cannot pause or kill. Only one test of a package may call Shared.
func Shared(t testing.TB) *Server {
	if described := os.Getenv(sharedVariable); described != "" {
		s := &Server{t: t}
		require.NoError(t, json.Unmarshal([]byte(described), s))
		return s
	}
	s := New(t)
	described, err := json.Marshal(s)
	require.NoError(t, err)
	require.NoError(t, os.Setenv(sharedVariable, string(described))) // t.Setenv is not for parallel tests
	t.Cleanup(func() { os.Unsetenv(sharedVariable) })
	return s
}

func (s *Server) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(s.bin, name), append([]string{"-D", s.Dir}, args...)...)
	cmd.Dir, cmd.SysProcAttr = s.Dir, &syscall.SysProcAttr{Credential: s.Owner}
	return cmd
}

// Start starts it again after Kill, and waits until it answers.
func (s *Server) Start() {
	host, port, _ := net.SplitHostPort(s.Addr)
	postmaster := testkit.Start(s.t, s.command("postgres", "-h", host, "-p", port, "-k", "", "-F", "-N", "300", "-c", "dynamic_shared_memory_type=mmap"))
	s.postmaster = postmaster
	s.t.Cleanup(func() {
		select {
		case <-postmaster.Done():
		default: // a shutdown, unlike a kill, frees the shared memory
			s.Resume()
			require.NoError(s.t, syscall.Kill(postmaster.PID(), syscall.SIGQUIT))
			<-postmaster.Done()
		}
	})
	drill.Eventually(s.t, func(c *assert.CollectT) { require.NoError(c, s.Try("select 1")) })
}

// Pause stops the postmaster and then its children, each of which leads a process group.
func (s *Server) Pause() {
	s.postmaster.Pause()
	pgrep := testkit.Program(s.t, "pgrep", "sudo apt-get install procps")
	children, err := exec.Command(pgrep, "-P", strconv.Itoa(s.postmaster.PID())).Output()
	require.NoError(s.t, err)
	for child := range strings.FieldsSeq(string(children)) {
		pid, err := strconv.Atoi(child)
		require.NoError(s.t, err)
		s.stopped = append(s.stopped, pid)
	}
	s.signal(syscall.SIGSTOP)
}

// Resume undoes Pause.
func (s *Server) Resume() {
	s.signal(syscall.SIGCONT)
	s.stopped = nil
	s.postmaster.Resume()
}

// Kill ends all its processes at once.
func (s *Server) Kill() {
	s.Pause()
	s.signal(syscall.SIGKILL)
	s.stopped = nil
	s.postmaster.Kill()
}

func (s *Server) signal(signal syscall.Signal) {
	for _, pid := range s.stopped {
		_ = syscall.Kill(pid, signal) // it may have ended
	}
}

// Try runs a statement on a connection of its own.
func (s *Server) Try(statement string) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, s.URL)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statement)
	return err
}
