//go:build unix

package postgresd

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/internal/testkit/drill"
)

// PgBouncer starts one for a user, in transaction mode, with so many connections to the server. It returns
// the address. The database "probe" is a second entry for the database "postgres".
func (s *Server) PgBouncer(t testing.TB, user string, size int) string {
	program := "pgbouncer"
	if _, err := os.Stat("/usr/sbin/pgbouncer"); err == nil { // not on an ordinary user's PATH
		program = "/usr/sbin/pgbouncer"
	}
	program = testkit.Program(t, program, "sudo apt-get install pgbouncer")
	addr := testkit.FreeAddr(t)
	host, port, _ := net.SplitHostPort(addr)
	_, serverPort, _ := net.SplitHostPort(s.Addr)
	entry := fmt.Sprintf("host=%s port=%s dbname=postgres user=%s", host, serverPort, user)
	ini := filepath.Join(s.Dir, user+".ini")
	require.NoError(t, os.WriteFile(ini, fmt.Appendf(nil, `[databases]
postgres = %s pool_size=%d
probe = %[1]s pool_size=1
[pgbouncer]
listen_addr = %[3]s
listen_port = %[4]s
unix_socket_dir =
auth_type = any
pool_mode = transaction
`, entry, size, host, port), 0o644))
	drill.Serve(t, addr, func() *exec.Cmd {
		cmd := exec.Command(program, ini)
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: s.Owner}
		return cmd
	})
	return addr
}
