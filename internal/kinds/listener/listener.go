// Package listener is the component that notices an accept loop which has died.
package listener

import (
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/errchain"
	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/stall"
	"github.com/nodehealth/nodehealth/messages"
)

const acceptOperation = "accept"

// Kind is that of the component.
var Kind = &component.Kind{
	Noun: "listener", Section: rules.SectionListeners, Reports: messages.KindListener, Accepts: component.WaitsOn, Thresholds: rules.StallThresholds,
}

// Listener is the component.
type Listener struct {
	cell  component.Cell
	board *stall.Board
	waits component.Waits
	inner net.Listener

	// The host's loop writes these.
	accepting atomic.Int64
	accepted  atomic.Uint64
	closed    atomic.Bool
	loop      atomic.Uint64 // the first goroutine that accepted

	// Under the cell's mutex.
	rule  rules.Listener
	meter *stall.Meter
	seen  uint64 // connections accepted, at the last tick
}

// New wraps the host's listener.
func New(cell component.Cell, board *stall.Board, settings component.Settings, inner net.Listener) *Listener {
	l := &Listener{cell: cell, board: board, waits: settings.Waits, inner: inner}
	l.meter = board.NewMeter(cell, settings.Options, settings.Waits, stall.Work{
		Kind: messages.StallListener, Source: settings.Name, Goroutines: l.goroutines,
		Describe: func(age string) (string, []evidence.Suspects) {
			return fmt.Sprintf("nothing has accepted on the listener %s for %s", settings.Name, age), []evidence.Suspects{board.Suspects(l.meter.SuspectedWork())}
		},
	})
	l.Tune(0, settings.Options)
	return l
}

// Accept counts the host's call.
func (l *Listener) Accept() (net.Conn, error) {
	if l.loop.Load() == 0 && l.cell.Node().ReadsStacks() {
		l.loop.Store(evidence.GoroutineID())
	}
	l.accepting.Add(1)
	defer l.accepting.Add(-1)
	conn, err := l.inner.Accept()
	switch {
	case err == nil:
		l.accepted.Add(1)
	case errchain.Is(err, net.ErrClosed): // the host may have closed its own listener, and not this one
		l.closed.Store(true)
	default:
		l.cell.StoreError(err, acceptOperation, false)
	}
	return conn, err
}

// Close closes the host's listener.
func (l *Listener) Close() error {
	l.closed.Store(true)
	return l.inner.Close()
}

// Addr is that of the host's listener.
func (l *Listener) Addr() net.Addr { return l.inner.Addr() }

func (l *Listener) counts() rules.ListenerCounts {
	return rules.ListenerCounts{Accepting: l.accepting.Load() > 0, Closed: l.closed.Load(), Accepted: l.accepted.Load()}
}

// goroutines leaves out the loop of a closed listener: whatever that goroutine does now, it will never accept again.
func (l *Listener) goroutines(func(time.Duration) bool) (work evidence.Work) {
	if !l.closed.Load() {
		work.Pieces = []evidence.Piece{{Name: l.cell.Path(), Goroutine: l.loop.Load(), Alone: true}}
	}
	return work
}

// Tune implements [component.Component].
func (l *Listener) Tune(now time.Duration, o rules.Options) {
	l.rule.StallTimeout = o.StallTimeout
	l.meter.Tune(now, o)
}

// Moved implements [component.Component].
func (*Listener) Moved() bool { return true }

// Advance implements [component.Component].
func (l *Listener) Advance(now rules.Stamp) {
	counts := l.counts()
	if counts.Accepted != l.seen {
		l.seen = counts.Accepted
		l.cell.Errors().Clear(acceptOperation)
	}
	l.rule.Observe(now.At, l.cell.Node().Life().Armed(), counts)
	l.meter.Track(now.At, l.rule.StillSince())
}

// Judge implements [component.Component].
func (l *Listener) Judge(now time.Duration) (messages.Verdict, time.Duration) {
	return l.rule.Verdict(now, l.meter.Holds(now)), l.rule.Deadline(now)
}

// Details implements [component.Component].
func (l *Listener) Details(time.Duration) messages.Details {
	counts := l.counts()
	return &messages.ListenerDetails{Accepting: counts.Accepting, Closed: counts.Closed, Accepted: counts.Accepted, LastError: l.cell.Errors().Last()}
}

// IsSymptom implements [component.Component].
func (l *Listener) IsSymptom(now time.Duration, verdict messages.Verdict) bool {
	return verdict.Status != messages.Down && l.board.NamedAway(now, l.waits)
}
