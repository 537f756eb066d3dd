package evidence

import (
	"bytes"
	"context"
	"errors"
	"runtime"
	"runtime/trace"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/nodehealth/nodehealth/internal/waitgraph"
)

const (
	// longestFilm is just under the second after which Go lists every goroutine in a trace again.
	longestFilm = 900 * time.Millisecond
	// bytesPerSecond is the most trace that is recorded without a break. Reading it takes about half a core.
	bytesPerSecond = 8 << 20
	// bytesPerGoroutine is what a trace spends to list a goroutine, however short that trace is.
	bytesPerGoroutine = 64
	// trialShare is the part of a film that is recorded first, to learn how busy the process is.
	trialShare = 0.1
	// rateLasts is how long a measurement of how busy the process is stays valid.
	rateLasts = 10 * time.Second
)

var errTracingTaken = errors.New("the host is using both Go's flight recorder and its execution trace")

// Camera films the goroutines of the process for one runtime. It implements seam.Stacks.
type Camera struct {
	Observer
	Clock clock.Clock // the runtime's
}

// studio is the one recording of the process. Runtimes that watch at the same time share it.
var studio struct {
	recording atomic.Bool

	mu             sync.Mutex // guards the rest
	viewers        []*viewer
	stop           func() ([]byte, error) // ends the recording; nil if there is none
	err            error                  // why there is none
	began, lastCut time.Time
	share          float64   // of the time for which the process can be filmed, as of the last cut
	canaries       *canaries // nil once the stacks have been read correctly
	checked        bool
}

// viewer holds the films that one caller of Watch has not been shown yet.
type viewer struct {
	ctx   context.Context
	films []waitgraph.Film
}

// Caller returns the id of the calling goroutine.
func (Camera) Caller() uint64 { return GoroutineID() }

// Succeeded notes in the film, if one is being taken, that the calling goroutine has got something done.
func (Camera) Succeeded() {
	if studio.recording.Load() {
		trace.Log(context.Background(), successCategory, "")
	}
}

// Watch films the process for about length, and passes the film to show. Just before that it calls more. If more
// returns true, Watch takes the next film without a break. Watch returns early if ctx ends.
func (c Camera) Watch(ctx context.Context, length time.Duration, more func() bool, show func(waitgraph.Film)) {
	if bubble := bubbleOfCaller(); bubble != "" {
		c.watchBubble(ctx, bubble, length, more, show)
		return
	}
	v := join(ctx)
	defer leave(v)
	for goOn := true; goOn && c.expose(ctx, length); {
		goOn = more()
		film := c.cut(v, min(length, longestFilm), goOn)
		if film.Err != nil && ctx.Err() != nil {
			return // the film was abandoned
		}
		show(film)
	}
}

// expose waits for the length of one film. In a process that is very busy, or may be, it cuts the film short, and
// goes on recording only if the trace turns out to be small.
func (c Camera) expose(ctx context.Context, length time.Duration) bool {
	first := time.Duration(float64(min(length, longestFilm)) * beginFilm())
	if first >= min(length, longestFilm) {
		return c.pause(ctx, length)
	}
	began := time.Now()
	if !c.pause(ctx, first) {
		return false
	}
	studio.mu.Lock()
	if studio.lastCut.Before(began) { // one cut serves all viewers, or each would wait for the cuts of all the others
		c.takeFilm(true)
	}
	studio.mu.Unlock()
	return c.pause(ctx, min(length, longestFilm)-first)
}

// beginFilm makes sure that a recording runs, and returns the share of the film that may be recorded at once.
func beginFilm() (share float64) {
	studio.mu.Lock()
	defer studio.mu.Unlock()
	if studio.stop == nil {
		startRecording()
	}
	if time.Since(studio.lastCut) > rateLasts {
		return trialShare
	}
	return studio.share
}

// watchBubble is for a test under testing/synctest. A trace that is started there would keep the bubble's clock
// from moving, so it shows tracebacks, in which no goroutine is seen to wake.
func (c Camera) watchBubble(ctx context.Context, bubble string, length time.Duration, more func() bool, show func(waitgraph.Film)) {
	for {
		goOn := more()
		show(c.traceback(bubble))
		if !goOn || !c.pause(ctx, length) {
			return
		}
	}
}

// pause waits on both the runtime's clock and the real one, and ends with the first. A test may move a mock clock
// quickly or not at all.
func (c Camera) pause(ctx context.Context, length time.Duration) bool {
	runtimes, wall := c.Clock.Timer(length), time.NewTimer(min(length, longestFilm))
	defer runtimes.Stop()
	defer wall.Stop()
	select {
	case <-runtimes.C:
	case <-wall.C:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

func join(ctx context.Context) *viewer {
	studio.mu.Lock()
	defer studio.mu.Unlock()
	v := &viewer{ctx: ctx}
	studio.viewers = append(studio.viewers, v)
	if !studio.checked && studio.canaries == nil {
		studio.canaries = startCanaries()
	}
	return v
}

func leave(v *viewer) {
	studio.mu.Lock()
	defer studio.mu.Unlock()
	studio.viewers = slices.DeleteFunc(studio.viewers, func(other *viewer) bool { return other == v })
	if len(studio.viewers) > 0 {
		return
	}
	_, _ = stopRecording() // nobody is left to see it
	studio.canaries.stop()
	studio.canaries = nil
}

// cut ends the film that is being taken, unless another viewer has just done so, and returns what the viewer has not seen.
func (c Camera) cut(v *viewer, length time.Duration, goOn bool) waitgraph.Film {
	studio.mu.Lock()
	defer studio.mu.Unlock()
	if len(v.films) == 0 || studio.stop != nil && time.Since(studio.lastCut) > length/2 {
		c.takeFilm(goOn || len(studio.viewers) > 1)
	}
	films := v.films
	v.films = nil
	return splice(films)
}

// takeFilm gives every viewer the film so far. It starts the next recording before it reads this one, so that no
// wake-up is missed in between. A very busy process gets a gap instead, or the reading would fall ever further behind.
func (c Camera) takeFilm(goOn bool) {
	affordable := bytesPerSecond * max(time.Since(studio.began), 20*time.Millisecond).Seconds()
	recorded, err := stopRecording()
	events := len(recorded) - bytesPerGoroutine*runtime.NumGoroutine()
	studio.share = min(affordable/float64(max(events, 1)), 1)
	if goOn && studio.share == 1 {
		startRecording()
	}
	film := waitgraph.Film{Err: err}
	if err == nil {
		film = c.develop(recorded, abandoned)
	}
	if film.Err == nil && studio.canaries != nil {
		film.Err = studio.canaries.check(film)
	}
	if film.Err == nil {
		studio.canaries.stop()
		studio.canaries, studio.checked = nil, true
		c.addLineage(film)
	} else {
		film.Goroutines = nil
	}
	film.Gap, studio.lastCut = studio.share < 1, time.Now()
	for _, v := range studio.viewers {
		v.films = append(v.films, film)
	}
}

// abandoned returns an error once the contexts of all the viewers have ended. The caller holds the studio's mutex.
func abandoned() (err error) {
	for _, v := range studio.viewers {
		err = v.ctx.Err()
		if err == nil {
			break
		}
	}
	return err
}

// startRecording prefers the flight recorder. A host that wants the recorder starts it once and keeps it, while
// it may ask for a plain trace at any moment.
func startRecording() {
	var recorded bytes.Buffer
	recorder := trace.NewFlightRecorder(trace.FlightRecorderConfig{MinAge: time.Hour, MaxBytes: 256 << 20})
	switch {
	case recorder.Start() == nil:
		studio.stop = func() ([]byte, error) {
			defer recorder.Stop()
			_, err := recorder.WriteTo(&recorded)
			return recorded.Bytes(), err
		}
	case trace.Start(&recorded) == nil:
		studio.stop = func() ([]byte, error) {
			trace.Stop()
			return recorded.Bytes(), nil
		}
	default:
		studio.err = errTracingTaken
		return
	}
	studio.began = time.Now()
	studio.recording.Store(true)
}

func stopRecording() ([]byte, error) {
	stop := studio.stop
	if stop == nil {
		return nil, studio.err
	}
	studio.stop = nil
	studio.recording.Store(false)
	return stop()
}
