// Package listener is the component that notices an accept loop which has died.
package listener

import (
	"fmt"
	"net"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/errchain"
	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/stall"
	"github.com/nodehealth/nodehealth/internal/waitgraph"
	"github.com/nodehealth/nodehealth/messages"
)

const acceptOperation = "accept"

// Kind describes this kind of component to the runtime.
var Kind = &component.Kind{
	Noun: "listener", Section: rules.SectionListeners, Reports: messages.KindListener, Accepts: component.WaitsOn, Thresholds: rules.StallThresholds,
}

// Listener wraps the host's listener, and notices when nothing calls Accept.
type Listener struct {
	stall.Base
	inner net.Listener
	title string

	// The host's loop writes these.
	accepting atomic.Int64
	accepted  atomic.Uint64
	closed    atomic.Bool
	loop      atomic.Uint64 // the goroutine that last left Accept

	// Under the cell's mutex.
	rule   rules.Listener
	source *stall.Source
	meter  *stall.Meter
	seen   uint64 // connections accepted, at the last tick
}

// New wraps the host's listener.
func New(base stall.Base, settings component.Settings, inner net.Listener) *Listener {
	cell, board := base.Cell, base.Board
	l := &Listener{Base: base, inner: inner, title: "the accept loop of " + strconv.Quote(settings.Name)}
	l.source = board.NewSource(cell, settings.Options, settings.Waits)
	board.WantCensuses()
	l.meter = board.NewMeter(cell, settings.Options, stall.Metered{
		Kind: messages.StallListener, Name: settings.Name, Source: l.source,
		Describe: func(age string) (string, *evidence.Suspects) {
			suspects := l.source.Suspects()
			suspects.OrOthers = false // a loop that has ended has no goroutine
			return fmt.Sprintf("nothing has accepted on the listener %q for %s", settings.Name, age), suspects
		},
	})
	l.Tune(0, settings.Options)
	return l
}

// Accept calls the inner listener's Accept, and counts the call.
func (l *Listener) Accept() (net.Conn, error) {
	l.accepting.Add(1)
	defer l.accepting.Add(-1)
	conn, err := l.inner.Accept()
	l.loop.Store(l.Board.Tracer().Caller())
	switch {
	case err == nil:
		l.accepted.Add(1)
	case errchain.Is(err, net.ErrClosed): // the host may have closed its own listener, and not this one
		l.closed.Store(true)
	default:
		l.Cell.StoreError(err, acceptOperation, false)
	}
	return conn, err
}

// Close closes the host's listener.
func (l *Listener) Close() error {
	l.closed.Store(true)
	return l.inner.Close()
}

// Addr returns the address of the host's listener.
func (l *Listener) Addr() net.Addr { return l.inner.Addr() }

func (l *Listener) counts() rules.ListenerCounts {
	return rules.ListenerCounts{Accepting: l.accepting.Load() > 0, Closed: l.closed.Load(), Accepted: l.accepted.Load()}
}

// pieces describes the accept loop while nothing accepts. The loop of a closed listener is given no goroutine, because
// that goroutine will never accept again whatever it does now.
func (l *Listener) pieces() []stall.Piece {
	since := l.rule.StillSince()
	if since == rules.Never {
		return nil
	}
	loop := waitgraph.Work{Title: l.title, Began: since, Since: since}
	if !l.closed.Load() {
		loop.Goroutine, loop.Name = l.loop.Load(), l.Cell.Path()
	}
	return []stall.Piece{{Work: loop}}
}

// Tune implements [component.Component].
func (l *Listener) Tune(now time.Duration, o rules.Options) {
	l.rule.StallTimeout = o.StallTimeout
	l.source.Tune(o)
	l.meter.Tune(now, o)
}

// Moved implements [component.Component].
func (*Listener) Moved() bool { return true }

// Advance implements [component.Component].
func (l *Listener) Advance(now rules.Stamp) {
	counts := l.counts()
	if counts.Accepted != l.seen {
		l.seen, l.source.Finished = counts.Accepted, now.At
		l.Cell.Errors().Clear(acceptOperation)
	}
	l.rule.Observe(now.At, l.Node.Life().Armed(), counts)
	l.source.Track(now.At, l.pieces())
	l.meter.Track(now.At)
}

// Judge implements [component.Component].
func (l *Listener) Judge(now time.Duration) (messages.Verdict, time.Duration) {
	return l.rule.Verdict(now, l.meter.Holds()), l.rule.Deadline(now)
}

// Details implements [component.Component].
func (l *Listener) Details(time.Duration) messages.Details {
	counts := l.counts()
	return &messages.ListenerDetails{Accepting: counts.Accepting, Closed: counts.Closed, Accepted: counts.Accepted, LastError: l.Cell.Errors().Last()}
}

// IsSymptom implements [component.Component].
func (l *Listener) IsSymptom(now time.Duration, verdict messages.Verdict) bool {
	return verdict.Status != messages.Down && l.Board.NamedAway(now, l.Waits)
}
