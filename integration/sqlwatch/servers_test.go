//go:build unix

package sqlwatch_test

import (
	"context"
	"database/sql"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib"
	_ "github.com/lib/pq"
	_ "github.com/mattn/go-sqlite3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/internal/testkit/drill"
	"github.com/nodehealth/nodehealth/internal/testkit/postgresd"
)

func init() { _ = mysql.SetLogger(&mysql.NopLogger{}) } // the drills break many connections

// database has a table of events with one row, whose id is 0. On a server it also has a user of its own,
// with no privilege beyond that table's schema.
type database struct {
	driver, dsn string
	user        string
	admin       *sql.DB // another client, which may do anything
}

// engine is a driver with a server. It makes a database for each test.
type engine func(testing.TB) database

var users atomic.Int32

func newUser() string { return fmt.Sprint("node", users.Add(1)) }

func openBare(t testing.TB, driver, dsn string) *sql.DB {
	db, err := sql.Open(driver, dsn)
	require.NoError(t, err)
	db.SetMaxIdleConns(0) // so that a session ends with its sql.Conn, and no socket outlives a drill
	t.Cleanup(func() { db.Close() })
	return db
}

// run runs statements as the administrator. In them "$" stands for the user, whose schema has the same name.
func (d database) run(t testing.TB, statements ...string) {
	d.hold(t, statements...)()
}

// hold is run in a session that stays open until the test ends, or release is called.
func (d database) hold(t testing.TB, statements ...string) (release func()) {
	conn, err := d.admin.Conn(context.Background())
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	for _, statement := range statements {
		require.NoError(t, second(conn.ExecContext(context.Background(), strings.ReplaceAll(statement, "$", d.user))), statement)
	}
	return func() { conn.Close() }
}

func postgresThrough(driver string, s *postgresd.Server) engine {
	return func(t testing.TB) database {
		d := database{driver: driver, user: newUser(), admin: openBare(t, "pgx", s.URL+"&application_name=migration")}
		d.dsn = "postgres://" + d.user + "@" + s.Addr + "/postgres?sslmode=disable"
		d.run(t, "create role $ login", "alter role $ set search_path = $", "create schema authorization $", "set role $",
			"create table $.events (id int primary key, n int)", "insert into $.events values (0, 0)")
		return d
	}
}

func sqlite(t testing.TB) database {
	d := database{driver: "sqlite3", dsn: "file:" + filepath.Join(t.TempDir(), "events.db") + "?_sync=off&_busy_timeout=300"}
	d.admin = openBare(t, d.driver, d.dsn)
	d.run(t, "create table events (id int primary key, n int)", "insert into events values (0, 0)")
	return d
}

// mysqlServer is MariaDB, or the MySQL whose programs are in the folder NODEHEALTH_MYSQL.
type mysqlServer struct {
	*drill.Process
}

func startMySQL(t testing.TB) *mysqlServer {
	const install = "sudo apt-get install mariadb-server"
	me, err := user.Current()
	require.NoError(t, err)
	dir, err := os.MkdirTemp("", "mysql") // t.TempDir may be too long for a socket's path
	require.NoError(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	common := []string{"--no-defaults", "--user=" + me.Username, "--datadir=" + dir + "/data", "--tmpdir=" + dir,
		"--innodb-flush-method=nosync", "--innodb-flush-log-at-trx-commit=0", "--innodb-buffer-pool-size=16M"}

	var program string
	var initialise *exec.Cmd
	if bin := os.Getenv("NODEHEALTH_MYSQL"); bin != "" {
		program, common = filepath.Join(bin, "mysqld"), append(common, "--mysqlx=off", "--skip-log-bin")
		initialise = exec.Command(program, append(common, "--initialize-insecure")...)
	} else {
		program, common = "mariadbd", append(common, "--innodb-log-file-size=4M", "--performance-schema=on", "--performance-schema-instrument=wait/lock/metadata/%=on")
		if _, err := os.Stat("/usr/sbin/mariadbd"); err == nil { // not on an ordinary user's PATH
			program = "/usr/sbin/mariadbd"
		}
		program = testkit.Program(t, program, install)
		initialise = exec.Command(testkit.Program(t, "mariadb-install-db", install), append(common, "--auth-root-authentication-method=normal", "--skip-test-db")...)
	}
	require.NoError(t, testkit.Start(t, initialise).Wait())

	addr := testkit.FreeAddr(t)
	host, port, _ := net.SplitHostPort(addr)
	s := &mysqlServer{drill.Serve(t, addr, func() *exec.Cmd {
		return exec.Command(program, append(common, "--bind-address="+host, "--port="+port, "--socket="+dir+"/socket", "--max-connections=500")...)
	})}
	admin := s.admin(t)
	drill.Eventually(t, func(c *assert.CollectT) { require.NoError(c, admin.Ping()) })
	return s
}

func (s *mysqlServer) admin(t testing.TB) *sql.DB {
	return openBare(t, "mysql", "root@tcp("+s.Addr+")/")
}

func (s *mysqlServer) database(t testing.TB) database {
	d := database{driver: "mysql", user: newUser(), admin: s.admin(t)}
	d.dsn = d.user + "@tcp(" + s.Addr + ")/" + d.user + "?parseTime=true"
	d.run(t, "create database $", "create user $@localhost", "grant all on $.* to $@localhost",
		"create table $.events (id int primary key, n int)", "insert into $.events values (0, 0)")
	return d
}

// startEngines starts both servers, and names each driver's engine.
func startEngines(t testing.TB) (*postgresd.Server, *mysqlServer, map[string]engine) {
	postgres, my := postgresd.New(t), startMySQL(t)
	return postgres, my, map[string]engine{
		"pq": postgresThrough("postgres", postgres), "pgx": postgresThrough("pgx", postgres), "mysql": my.database, "sqlite": sqlite,
	}
}

func second[T any](_ T, err error) error { return err }
