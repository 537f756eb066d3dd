package sqlstore

import (
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/evidence"
)

var epoch = time.Now()

// now is monotonic time, in a form that fits an atomic.
func now() time.Duration { return time.Since(epoch) }

// Session is one of the host's connections. A driver's connection is for one goroutine at a time, so all
// that the probe's goroutine must know of it is copied here.
type Session struct {
	identity
	watch *Watch
	gone  <-chan struct{} // closed with the socket

	flags    atomic.Uint32 // of its call
	beganAt  atomic.Int64  // when its latest call began
	movedAt  atomic.Int64  // when a wait on it last ended
	waiting  atomic.Int32  // reads and writes of its socket that are under way
	presence atomic.Uint32 // where its holder is, if the socket cannot be seen
	holder   atomic.Uint64 // the goroutine that last took or used it
	inTx     atomic.Bool
	closing  atomic.Bool // the driver has given it up, and pgx may take 15s to let go of the socket
	origin   origin

	// For whoever holds the connection.
	call call
	tx   transaction
}

// identity never changes once the session is listed.
type identity struct {
	Identity
	metered               bool // each read and write of its socket is seen
	dialedAt, connectedAt time.Duration
}

// Where the holder of a connection is.
const (
	away       uint32 = iota // in the host's code
	inDriver                 // in a method of the driver's
	steppedOut               // in the host's code again, since a time that nobody has noted yet
	lent                     // unknown: the host has the driver's own connection
)

// Taken notes that the calling goroutine holds the connection.
func (s *Session) Taken() {
	if id := evidence.GoroutineID(); id != s.holder.Load() {
		s.holder.Store(id)
	}
}

// Enter notes that the host has called the driver, and so waits on the connection.
func (s *Session) Enter() { s.presence.Store(inDriver) }

// Leave notes that the driver has returned.
func (s *Session) Leave() {
	s.movedAt.Store(int64(now()))
	s.presence.Store(away)
}

// StepOut is a cheaper [Session.Leave], for each row of a query. It does not read the clock: whoever next reads the
// session's state does.
func (s *Session) StepOut() { s.presence.Store(steppedOut) }

// Lend notes that the host uses the connection unseen. It counts as at work until the next [Session.Enter].
func (s *Session) Lend() { s.presence.Store(lent) }

func (s *Session) isGone() bool {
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
	session          *Session
	beganAt, movedAt time.Duration
	calling, chore   bool
	blocks           bool
	waiting, inTx    bool
}

func (s *Session) state() state {
	flags, presence := s.flags.Load(), s.presence.Load()
	if presence == steppedOut || presence == lent {
		s.movedAt.Store(int64(now()))
		s.presence.CompareAndSwap(steppedOut, away)
	}
	return state{
		identity: s.identity, session: s,
		calling: flags != 0, chore: flags&callIsChore != 0, blocks: flags&callBlocks != 0,
		waiting: s.waiting.Load() > 0 || presence == inDriver || presence == lent, inTx: s.inTx.Load(),
		// These are read after waiting, so that a read of the socket that has just returned shows in waiting or in
		// movedAt.
		beganAt: time.Duration(s.beganAt.Load()), movedAt: time.Duration(s.movedAt.Load()),
	}
}

// leftSince reports whether the node has neither used nor waited on the connection since a time.
func (s state) leftSince(since time.Duration) bool {
	return !s.waiting && max(s.beganAt, s.movedAt) <= since
}

// sessions are the connections of one pool.
type sessions struct {
	mu       sync.Mutex
	open     []*Session
	dialing  map[*Session]struct{}
	dialTime time.Duration // of all the dials that succeeded
}

// Dial is a connection that is being made. It counts as a call under way, or work that waits for a hung dial would look
// deadlocked.
type Dial struct {
	Session  *Session
	underWay actors.Call
}

// Dial begins a dial. [Dial.End] must follow.
func (w *Watch) Dial() *Dial {
	s := &Session{watch: w, identity: identity{dialedAt: now()}}
	l := &w.sessions
	l.mu.Lock()
	defer l.mu.Unlock()
	l.dialing[s] = struct{}{}
	return &Dial{s, w.Store.Operation(AcquireOperation).Begin()}
}

// End ends the dial, and counts nothing: the caller that wanted the connection records a failure.
func (d *Dial) End() {
	d.underWay.Discard()
	l := &d.Session.watch.sessions
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.dialing, d.Session)
}

// Succeeded adds the session to the pool's list, where it stays until gone is closed.
func (d *Dial) Succeeded(id Identity, gone <-chan struct{}) {
	s, l := d.Session, &d.Session.watch.sessions
	l.mu.Lock()
	defer l.mu.Unlock()
	s.Identity, s.connectedAt, s.gone = id, now(), gone
	s.Taken()
	l.sweep()
	l.open, l.dialTime = append(l.open, s), l.dialTime+s.connectedAt-s.dialedAt
}

// sweep forgets the sessions that have closed, and ends their calls. pgx never ends a call whose connection was closed
// with its rows open.
func (l *sessions) sweep() {
	l.open = slices.DeleteFunc(l.open, func(s *Session) bool {
		gone := s.isGone()
		if gone {
			s.Abandon()
		}
		return gone
	})
}

func (l *sessions) list() []*Session {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sweep()
	return slices.Clone(l.open)
}

// Dials returns how long the oldest dial under way has taken, and the total time of all dials that succeeded.
func (w *Watch) Dials() (oldest, total time.Duration) {
	l := &w.sessions
	l.mu.Lock()
	defer l.mu.Unlock()
	for s := range l.dialing {
		oldest = max(oldest, now()-s.dialedAt)
	}
	return oldest, l.dialTime
}

func states(list []*Session) []state {
	all := make([]state, len(list))
	for i, s := range list {
		all[i] = s.state()
	}
	return all
}

// withoutBlocking leaves out the calls that wait on purpose, such as a wait for a leader's lock. Such a call would
// otherwise excuse all the others for ever. If those calls fill most of the pool they are kept, because then the other
// calls are waiting for them.
func withoutBlocking(all []state) []state {
	others := slices.DeleteFunc(slices.Clone(all), func(c state) bool { return c.blocks && c.waiting })
	if 2*len(others) < len(all) {
		return all
	}
	return others
}

// meter notes when a connection's socket is in use. That tells a call which waits for the server from a call whose rows
// nobody reads. The driver's tracer cannot tell them apart.
type meter struct {
	session *Session
	reader  io.Reader
	writer  io.Writer
}

// Meter wraps the two halves of the connection's socket, for a driver that allows it. Other drivers'
// connections use [Session.Enter] and [Session.Leave].
func (d *Dial) Meter(r io.Reader, w io.Writer) io.ReadWriter {
	d.Session.metered = true
	return &meter{d.Session, r, w}
}

func (m *meter) Read(p []byte) (int, error) {
	m.session.waiting.Add(1)
	defer m.done()
	return m.reader.Read(p)
}

// smallWrite is a size that fits any socket's buffer. Such a write does not wait, and the read of its reply follows at
// once, so it need not be metered.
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
