package sqlwatch

import (
	"cmp"
	"context"
	"database/sql/driver"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/backends/internal/sqlstore"
	"github.com/nodehealth/nodehealth/backends/internal/wiring"
)

// meetTimeout is the longest that the host's first connection waits for the probe's.
const meetTimeout = 2 * time.Second

// server is what has been learnt of the server behind a DB. The driver's name says nothing of that: the
// driver may be a wrapper, or registered under any name.
type server struct {
	watch *sqlstore.Watch

	meeting    context.Context // ends once the server has said what it is, or has had its chance
	endMeeting context.CancelFunc
	meet       sync.Once
	familiar   atomic.Bool            // its errors can be told from those that arise in the driver
	pooled     atomic.Bool            // there is a pooler, so a connection has no process of its own
	hostsUser  atomic.Pointer[string] // nil until one of the host's connections has been identified
	abandoned  chan struct{}          // has a token for each call of the probe's that was left behind
}

func newServer() *server {
	s := &server{abandoned: make(chan struct{}, maxAbandoned)}
	s.meeting, s.endMeeting = context.WithCancel(context.Background())
	return s
}

var mysqlVersion = regexp.MustCompile(`^\d+\.\d+\.\d+`)

// recognise finds out what kind of server the probe's connection leads to, and which process it has there.
func (s *server) recognise(ctx context.Context, conn driver.Conn, dialedAt time.Time) (sqlstore.Identity, error) {
	dialect := s.watch.Dialect.Load()
	if dialect == nil {
		dialect = s.askVersion(ctx, conn)
	}
	if dialect == nil {
		return sqlstore.Identity{}, ctx.Err()
	}
	id, pooled, err := dialect.Identify(ctx, queryOn(conn), dialedAt)
	if err == nil && id.PID != 0 { // other servers have such a version too, but no such ids
		s.familiar.Store(true)
		s.pooled.CompareAndSwap(false, pooled)
		s.watch.Dialect.Store(dialect)
	}
	return id, ctx.Err()
}

func (s *server) askVersion(ctx context.Context, conn driver.Conn) *sqlstore.Dialect {
	rows, err := queryOn(conn)(ctx, "select version()")
	if _, replied := judgeReply(err); replied { // SQLite has no such function
		s.familiar.Store(true)
	}
	switch {
	case len(rows) != 1 || len(rows[0]) != 1:
		return nil
	case strings.HasPrefix(rows[0][0], "PostgreSQL"):
		return sqlstore.Postgres
	case mysqlVersion.MatchString(rows[0][0]):
		return sqlstore.MySQL
	default:
		return nil
	}
}

// identify asks one of the host's new connections which process it has, if the server is of a kind that can
// say. Only the probe's connection is used to find the kind out, so any other server sees no SQL of ours on
// the host's connections. The error is that of ctx, after which the connection may be unusable.
func (s *server) identify(ctx context.Context, conn driver.Conn, dialedAt time.Time) (id sqlstore.Identity, asked bool, err error) {
	s.awaitMeeting(ctx)
	dialect := s.watch.Dialect.Load()
	if dialect == nil {
		return sqlstore.Identity{}, false, nil
	}
	if user := s.hostsUser.Load(); user != nil && s.pooled.Load() { // the question would only queue in the pooler
		return sqlstore.Identity{User: *user}, true, nil
	}
	id, pooled, err := dialect.Identify(ctx, queryOn(conn), dialedAt)
	switch {
	case err == nil:
		s.pooled.CompareAndSwap(false, pooled)
		s.hostsUser.Store(&id.User)
	case wiring.Over(ctx):
		return sqlstore.Identity{}, false, cmp.Or(ctx.Err(), context.DeadlineExceeded)
	}
	return id, true, nil
}

// awaitMeeting waits until the probe's connection has found out the kind of server. It matters for connections that the
// host makes before the first probe, as for its migrations.
func (s *server) awaitMeeting(ctx context.Context) {
	if s.meeting.Err() != nil {
		return
	}
	s.meet.Do(func() {
		go func() {
			ctx, cancel := context.WithTimeout(context.Background(), meetTimeout)
			defer cancel()
			context.AfterFunc(ctx, s.endMeeting)
			_ = s.watch.Meet(ctx) // the probes will try again, and report the error
		}()
	})
	select {
	case <-s.meeting.Done():
	case <-ctx.Done():
	}
}
