package probe_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/backends/internal/probe"
)

type ping func(context.Context) error

func answers(context.Context) error { return nil }
func hangs(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}
func fails(text string) ping { return func(context.Context) error { return errors.New(text) } }

// server gives each new connection the behaviour in next, and remembers the last one.
type server struct {
	next        ping
	last        *conn
	dials, open atomic.Int32
}

type conn struct {
	server *server
	ping   ping
}

func (c *conn) Ping(ctx context.Context) error { return c.ping(ctx) }
func (c *conn) Close()                         { c.server.open.Add(-1) }

func (s *server) dial(context.Context) (probe.Conn, error) {
	s.dials.Add(1)
	s.open.Add(1)
	s.last = &conn{s, s.next}
	return s.last, nil
}

func proberOf(servers ...*server) *probe.Prober {
	return probe.New(func() (routes []probe.Dial) {
		for _, s := range servers {
			routes = append(routes, s.dial)
		}
		return routes
	})
}

func TestOneConnectionIsKeptUntilClose(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{next: answers}
		p := proberOf(s)
		for range 3 {
			require.NoError(t, p.Probe(t.Context()))
		}
		p.Close()
		require.Error(t, p.Probe(t.Context()))
		require.EqualValues(t, 1, s.dials.Load())
		require.Zero(t, s.open.Load())
	})
}

func TestAStaleConnectionIsNoOutage(t *testing.T) {
	for name, stale := range map[string]ping{"reset": fails("reset"), "silent": hangs} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := &server{next: answers}
				p := proberOf(s)
				require.NoError(t, p.Probe(t.Context()))
				s.last.ping = stale
				start := time.Now()
				require.NoError(t, p.Probe(t.Context()))
				require.Less(t, time.Since(start), time.Second)
				require.EqualValues(t, 1, s.open.Load())
			})
		})
	}
}

func TestAnyRouteIsEnough(t *testing.T) {
	frozen, dead, sound := &server{next: hangs}, &server{next: fails("refused")}, &server{next: answers}
	require.NoError(t, proberOf(frozen, dead, sound).Probe(t.Context()))
	require.Equal(t, []int32{0, 0, 1}, []int32{frozen.open.Load(), dead.open.Load(), sound.open.Load()})
}

func TestTheFreshConnectionExplainsAFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{next: answers}
		p := proberOf(s)
		require.NoError(t, p.Probe(t.Context()))
		s.last.ping, s.next = fails("reset"), fails("refused")
		require.EqualError(t, p.Probe(t.Context()), "refused")
		require.Zero(t, s.open.Load())
	})
}

func TestCloseEndsAProbeInFlight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{next: hangs}
		p := proberOf(s)
		time.AfterFunc(time.Hour, p.Close)
		require.ErrorIs(t, p.Probe(t.Context()), context.Canceled)
		require.Zero(t, s.open.Load())
	})
}

func TestAPanicIsAFailure(t *testing.T) {
	s := &server{next: func(context.Context) error { panic("bad dialer") }}
	require.ErrorContains(t, proberOf(s).Probe(t.Context()), "bad dialer")
	require.Zero(t, s.open.Load())
}

func TestAQuestionUsesTheKeptConnectionUnlessAskedAfresh(t *testing.T) {
	s := &server{next: answers}
	p := proberOf(s)
	var asked probe.Conn
	note := func(_ context.Context, c probe.Conn) error { asked = c; return nil }
	require.NoError(t, p.Ask(t.Context(), s.dial, note))
	first := s.last

	require.Error(t, p.AskAfresh(t.Context(), s.dial, func(context.Context, probe.Conn) error { return errors.New("no better") }))
	require.NoError(t, p.Ask(t.Context(), s.dial, note))
	require.Same(t, first, asked)

	require.NoError(t, p.AskAfresh(t.Context(), s.dial, note))
	require.NoError(t, p.Ask(t.Context(), s.dial, note))
	require.Same(t, s.last, asked)
	require.EqualValues(t, 3, s.dials.Load())
	require.EqualValues(t, 1, s.open.Load())
}
