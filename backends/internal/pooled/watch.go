package pooled

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/kinds/watchdog"
)

const (
	readingsPerTick = 10
	minInterval     = 5 * time.Millisecond
	// roomyReadings is how many readings must show room in a pool. A single reading may fall between a release and the
	// next waiter's turn.
	roomyReadings = 2
)

// Watch presents a driver's pools to the runtime as one pool, which the stall "drivers" judges.
//
// The runtime gives a pool a task at each tick. That task never takes a connection: it would compete with the host, and
// a restart cures a leak but not a refused password. The task runs when the gauges show room. Until then, any movement
// in the pools is reported as progress.
type Watch struct {
	gauges   func() []*Gauge
	holders  func() string
	health   *actors.NodeHealth
	store    *actors.Store
	watchdog atomic.Pointer[actors.Watchdog]
	waiting  singleflight.Group // so that however many ticks wait, one of them reads the gauges
	open     context.Context    // ends at Remove
	stop     context.CancelFunc
}

// NewWatch adds the pools to the runtime. They count as standing still while any one of them does. holders says who
// keeps the connections, for the evidence of a stall. It must not block, and may be nil.
//
// The Watch takes the store over. If NewWatch fails, it removes the store.
func NewWatch(h *actors.NodeHealth, store *actors.Store, gauges func() []*Gauge, holders func() string) (*Watch, error) {
	w := &Watch{gauges: gauges, holders: holders, health: h, store: store}
	w.open, w.stop = context.WithCancel(context.Background())
	pool, err := h.AddPool(store.Name(), w.submit)
	if err != nil {
		store.Remove()
		return nil, err
	}
	w.watchdog.Store(pool)
	return w, nil
}

// Remove takes the pools and their store out of the runtime.
func (w *Watch) Remove() {
	w.watchdog.Load().Remove()
	w.stop()
	w.store.Remove()
}

func (w *Watch) submit(ctx context.Context, tick func()) error {
	watchdog.NameHolders(ctx, w.holders)
	_, err, _ := w.waiting.Do("", func() (any, error) { return nil, w.awaitRoom(ctx) })
	if err == nil {
		tick()
	}
	return err
}

func (w *Watch) awaitRoom(ctx context.Context) error {
	trails := map[*Gauge]*trail{}
	for {
		room, moved, tick := true, true, w.health.Options().Tick()
		for _, gauge := range w.gauges() {
			if trails[gauge] == nil {
				trails[gauge] = newTrail(gauge.Read(), time.Now())
			} else {
				trails[gauge].follow(gauge.Read(), time.Now(), tick)
			}
			room, moved = room && trails[gauge].roomy >= roomyReadings, moved && trails[gauge].moved
		}
		if room {
			return nil
		}
		if pool := w.watchdog.Load(); moved && pool != nil {
			pool.Progress()
			for _, t := range trails {
				t.moved = false
			}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-w.open.Done():
			return nil
		case <-time.After(max(tick/readingsPerTick, minInterval)):
		}
	}
}

// trail is what one pool has done while a tick waits.
type trail struct {
	last     Reading
	servedAt time.Time // when a caller last came out of a long queue
	roomy    int       // readings that have shown room since then
	moved    bool      // since progress was last reported
}

func newTrail(first Reading, now time.Time) *trail {
	t := &trail{last: first, servedAt: now}
	if !first.Full && !first.Jammed {
		t.roomy, t.moved = roomyReadings, true
	}
	return t
}

func (t *trail) follow(r Reading, now time.Time, tick time.Duration) {
	served := r.HandedOut != t.last.HandedOut
	switch {
	case r.Jammed:
		t.roomy, t.moved = 0, false
	case !r.Full, served && r.meanWait < tick/2:
		t.roomy, t.moved = t.roomy+1, true
	case served:
		t.roomy, t.moved, t.servedAt = 0, true, now
	case r.Dialing && now.Sub(t.servedAt) >= tick: // a dial that hangs is the store's trouble, and no load
		t.roomy, t.moved = t.roomy+1, true
	case r.Dialing, r.Worked != t.last.Worked:
		t.moved = true
	}
	t.last = r
}
