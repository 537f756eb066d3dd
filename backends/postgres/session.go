package postgres

import (
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
)

var epoch = time.Now()

// now is monotonic time, in a form that fits an atomic.
func now() time.Duration { return time.Since(epoch) }

// sessionKey finds a connection's session in its custom data.
const sessionKey = "nodehealth"

// session is one of the host's connections. A pgx.Conn is for one goroutine at a time, so all that the
// probe's goroutine must know of it is copied here.
type session struct {
	identity
	gone <-chan struct{} // closed with the socket

	flags   atomic.Uint32 // of its call
	beganAt atomic.Int64  // when its latest call did
	movedAt atomic.Int64  // when a read or a write last returned
	waiting atomic.Int32  // reads and writes under way
	inTx    atomic.Bool
	closing atomic.Bool // pgx has given it up, and may take 15s to let go of the socket

	// For whoever holds the connection.
	call call
	tx   transaction
}

// identity finds a connection among the server's processes. It never changes once the session is listed.
type identity struct {
	pid                   uint32
	user                  string
	dialedAt, connectedAt time.Duration
}

func sessionOf(conn *pgx.Conn) *session {
	s, _ := conn.PgConn().CustomData()[sessionKey].(*session)
	return s
}

func (s *session) isGone() bool {
	select {
	case <-s.gone:
		return true
	default:
		return false
	}
}

// state is a session at one moment.
type state struct {
	identity
	session          *session
	beganAt, movedAt time.Duration
	calling, chore   bool
	blocks           bool
	waiting, inTx    bool
}

func (s *session) state() state {
	flags := s.flags.Load()
	return state{
		identity: s.identity, session: s,
		calling: flags != 0, chore: flags&callIsChore != 0, blocks: flags&callBlocks != 0,
		waiting: s.waiting.Load() > 0, inTx: s.inTx.Load(),
		// After waiting, so that a read that has just returned shows in one or the other.
		beganAt: time.Duration(s.beganAt.Load()), movedAt: time.Duration(s.movedAt.Load()),
	}
}

// leftSince reports whether the node has neither used nor waited on the connection since a time.
func (s state) leftSince(since time.Duration) bool {
	return !s.waiting && max(s.beganAt, s.movedAt) <= since
}

// meter tells a call that waits for the server from one whose rows nobody reads. To a tracer they are alike.
type meter struct {
	session *session
	reader  io.Reader
	writer  io.Writer
}

func (m *meter) Read(p []byte) (int, error) {
	m.session.waiting.Add(1)
	defer m.done()
	return m.reader.Read(p)
}

// smallWrite fits any socket's buffer, and the read of its reply follows at once. So it need not be metered.
const smallWrite = 4096

func (m *meter) Write(p []byte) (int, error) {
	if len(p) <= smallWrite {
		return m.writer.Write(p)
	}
	m.session.waiting.Add(1)
	defer m.done()
	return m.writer.Write(p)
}

func (m *meter) done() {
	m.session.movedAt.Store(int64(now()))
	m.session.waiting.Add(-1)
}

// sessions are the connections of one pool.
type sessions struct {
	mu       sync.Mutex
	open     []*session
	dialing  map[*session]struct{}
	dialTime time.Duration // of all the dials that succeeded
}

func (l *sessions) dial() *session {
	s := &session{identity: identity{dialedAt: now()}}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.dialing == nil {
		l.dialing = map[*session]struct{}{}
	}
	l.dialing[s] = struct{}{}
	return s
}

// dialed lists the session, unless conn is nil.
func (l *sessions) dialed(s *session, conn *pgx.Conn, user string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if delete(l.dialing, s); conn == nil {
		return
	}
	s.pid, s.user, s.connectedAt, s.gone = conn.PgConn().PID(), user, now(), conn.PgConn().CleanupDone()
	conn.PgConn().CustomData()[sessionKey] = s
	l.sweep()
	l.open, l.dialTime = append(l.open, s), l.dialTime+s.connectedAt-s.dialedAt
}

// sweep forgets the closed ones. pgx never ends a call whose connection was closed with its rows open.
func (l *sessions) sweep() {
	l.open = slices.DeleteFunc(l.open, func(s *session) bool {
		gone := s.isGone()
		if gone {
			s.abandon()
		}
		return gone
	})
}

func (l *sessions) list() []*session {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sweep()
	return slices.Clone(l.open)
}

// dials returns how long the oldest one under way has taken, and how long all that succeeded took.
func (l *sessions) dials() (oldest, total time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for s := range l.dialing {
		oldest = max(oldest, now()-s.dialedAt)
	}
	return oldest, l.dialTime
}

func states(list []*session) []state {
	all := make([]state, len(list))
	for i, s := range list {
		all[i] = s.state()
	}
	return all
}

// withoutBlocking leaves out the calls that wait on purpose, as one for a leader's lock does, or they would excuse
// all the others for ever. Where they are most of the pool, they are what the others wait for.
func withoutBlocking(all []state) []state {
	others := slices.DeleteFunc(slices.Clone(all), func(c state) bool { return c.blocks && c.waiting })
	if 2*len(others) < len(all) {
		return all
	}
	return others
}
