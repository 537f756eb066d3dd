//go:build unix

package postgres_test

import (
	"context"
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

// server is a PostgreSQL cluster in a directory of its own.
type server struct {
	t             testing.TB
	bin, dir, url string
	addr          string
	owner         *syscall.Credential // nil unless the test runs as root, which PostgreSQL refuses
	postmaster    *testkit.Process
	stopped       []int
}

func startServer(t testing.TB) *server {
	initdb := "initdb"
	if debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(debian) > 0 { // not on PATH
		initdb = debian[len(debian)-1]
	}
	initdb = testkit.Program(t, initdb, "sudo apt-get install postgresql")
	s := &server{t: t, bin: filepath.Dir(initdb), addr: testkit.FreeAddr(t)}
	s.url = "postgres://app@" + s.addr + "/postgres?sslmode=disable"

	var err error
	s.dir, err = os.MkdirTemp("", "postgres") // another user could not enter t.TempDir
	require.NoError(t, err)
	t.Cleanup(func() { os.RemoveAll(s.dir) })
	if os.Geteuid() == 0 {
		nobody, err := user.Lookup("nobody")
		require.NoError(t, err)
		uid, _ := strconv.Atoi(nobody.Uid)
		gid, _ := strconv.Atoi(nobody.Gid)
		require.NoError(t, os.Chown(s.dir, uid, gid))
		s.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	}
	require.NoError(t, testkit.Start(t, s.command("initdb", "--username=app", "--auth=trust", "--no-sync", "--no-locale")).Wait())
	s.Start()
	s.exec("create table events (id serial primary key)")
	return s
}

func (s *server) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(s.bin, name), append([]string{"-D", s.dir}, args...)...)
	cmd.Dir, cmd.SysProcAttr = s.dir, &syscall.SysProcAttr{Credential: s.owner}
	return cmd
}

func (s *server) Start() {
	host, port, _ := net.SplitHostPort(s.addr)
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
	drill.Eventually(s.t, func(c *assert.CollectT) { require.NoError(c, s.try("select 1")) })
}

// Pause stops the postmaster and then its children, each of which leads a process group.
func (s *server) Pause() {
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

func (s *server) Resume() {
	s.signal(syscall.SIGCONT)
	s.stopped = nil
	s.postmaster.Resume()
}

func (s *server) Kill() {
	s.Pause()
	s.signal(syscall.SIGKILL)
	s.stopped = nil
	s.postmaster.Kill()
}

func (s *server) signal(signal syscall.Signal) {
	for _, pid := range s.stopped {
		_ = syscall.Kill(pid, signal) // it may have ended
	}
}

func (s *server) try(statement string) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, s.url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statement)
	return err
}

func (s *server) exec(statement string) { require.NoError(s.t, s.try(statement)) }

// hold runs a statement in another client's transaction, which stays open until the test ends.
func (s *server) hold(t *testing.T, statement string) (pid uint32, release func()) {
	conn, err := pgx.Connect(t.Context(), s.url+"&application_name=migration")
	require.NoError(t, err)
	release = func() { conn.Close(context.Background()) }
	t.Cleanup(release)
	require.NoError(t, second(conn.Exec(t.Context(), "begin; "+statement)))
	return conn.PgConn().PID(), release
}
