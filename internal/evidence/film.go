package evidence

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"golang.org/x/exp/trace"

	"github.com/nodehealth/nodehealth/internal/waitgraph"
	"github.com/nodehealth/nodehealth/messages"
)

// successCategory marks, in an execution trace, a call to a store that succeeded, or a report of progress.
const successCategory = "nodehealth.call"

// maxVisited bounds the stacks that a film keeps of one goroutine.
const maxVisited = 6

// developer turns an execution trace into a film.
type developer struct {
	observer   Observer
	stacks     map[stackKey]*waitgraph.Stack
	byFrames   map[string]*waitgraph.Stack // each second of a trace numbers its stacks anew
	goroutines map[trace.GoID]*filmed
}

type stackKey struct {
	stack trace.Stack
	state string
}

// filmed is one goroutine while its trace is being read.
type filmed struct {
	waitgraph.Goroutine
	since   trace.Time // when it entered its present state
	waiting bool       // for something of the program's, and not for the garbage collector
	reason  string     // of its latest wait, if that began in the film

	// Reading a stack is dear, and most goroutines of a busy process are gone by the end. So these are read last.
	last, creator stackKey
	visited       []stackKey
}

// develop reads a trace into a film. A busy process's trace takes seconds to read, so develop gives up once abandoned
// returns an error.
func (o Observer) develop(recorded []byte, abandoned func() error) (film waitgraph.Film) {
	d := developer{o, map[stackKey]*waitgraph.Stack{}, map[string]*waitgraph.Stack{}, map[trace.GoID]*filmed{}}
	if err := d.read(recorded, abandoned); !errors.Is(err, io.EOF) {
		return waitgraph.Film{Err: fmt.Errorf("the execution trace cannot be read: %w", err)}
	}
	film.Goroutines = make([]waitgraph.Goroutine, 0, len(d.goroutines))
	for _, g := range d.goroutines {
		film.Goroutines = append(film.Goroutines, d.finish(g))
	}
	slices.SortFunc(film.Goroutines, func(a, b waitgraph.Goroutine) int { return int(a.ID) - int(b.ID) })
	stacks := slices.Collect(maps.Values(d.byFrames))
	markClients(stacks)
	if slices.ContainsFunc(stacks, func(s *waitgraph.Stack) bool { return s.Wait == waitgraph.OnLock }) {
		for key, stack := range d.stacks {
			stack.Locking = lockingOf(slices.Collect(key.stack.Frames()))
		}
	}
	return film
}

// read returns [io.EOF] if it has read the whole trace.
func (d *developer) read(recorded []byte, abandoned func() error) error {
	reader, err := trace.NewReader(bytes.NewReader(recorded))
	for err == nil {
		var event trace.Event
		event, err = reader.ReadEvent()
		err = cmp.Or(err, abandoned())
		switch {
		case err != nil:
		case event.Kind() == trace.EventStateTransition:
			d.transition(&event)
		case event.Kind() == trace.EventLog && event.Log().Category == successCategory:
			d.noteSuccess(event.Goroutine())
		}
	}
	return err
}

// noteSuccess credits a goroutine and its parent with a successful call. A goroutine that is started for one call is
// gone by the end of the film.
func (d *developer) noteSuccess(id trace.GoID) {
	if g := d.goroutines[id]; g != nil {
		g.Succeeded = true
		if parent := d.goroutines[trace.GoID(g.Parent)]; parent != nil {
			parent.Succeeded = true
		}
	}
}

func (d *developer) transition(event *trace.Event) {
	change := event.StateTransition()
	if change.Resource.Kind != trace.ResourceGoroutine {
		return
	}
	id := change.Resource.Goroutine()
	from, to := change.Goroutine()
	if to == trace.GoNotExist {
		delete(d.goroutines, id)
		return
	}
	g := d.goroutines[id]
	if g == nil {
		g = &filmed{Goroutine: waitgraph.Goroutine{ID: uint64(id)}}
		d.goroutines[id] = g
	}
	switch elapsed := event.Time().Sub(g.since); {
	case from == trace.GoNotExist:
		g.Born, g.creator = true, stackKey{event.Stack(), stateRunning}
		if event.Goroutine() != trace.NoGoroutine {
			g.Parent = uint64(event.Goroutine())
		}
	case from == trace.GoUndetermined || from == to:
		g.status(to, change.Stack)
	case from == trace.GoRunning:
		g.Ran += elapsed
		g.stop(to, change)
	case from == trace.GoRunnable:
		if elapsed >= time.Millisecond { // a goroutine that yields in a tight loop has its core back at once
			g.Queued += elapsed
		}
	case g.waiting:
		g.Woke, g.waiting = true, false
		waker := d.goroutines[event.Goroutine()]
		if waker != nil && waker != g && event.Stack() != trace.NoStack {
			waker.Exchanged, g.Exchanged = true, true
		} else if from == trace.GoWaiting && g.reason != "network" {
			g.Timed = true
		}
	}
	if from != to {
		g.since = event.Time()
	}
}

// status records the state of a goroutine that has done nothing yet in this second of the trace.
func (g *filmed) status(state trace.GoState, stack trace.Stack) {
	if g.last.stack != trace.NoStack {
		return
	}
	g.waiting = state == trace.GoWaiting || state == trace.GoSyscall
	switch state {
	case trace.GoWaiting:
		g.last = stackKey{stack, stateParked}
	case trace.GoSyscall:
		g.last = stackKey{stack, "syscall"}
	default:
		g.last = stackKey{stack, stateRunning}
		if state == trace.GoRunnable && stack != trace.NoStack {
			g.Queued += time.Second // it has not had a core for the whole film
		}
	}
}

// programWaits are the reasons for which the program itself parks a goroutine, with the state that each implies.
var programWaits = map[string]string{
	"sync": stateParked, "sync.(*Cond).Wait": stateParked, "chan send": stateParked, "chan receive": stateParked, "select": stateParked,
	"sleep": stateParked, "network": "IO wait", "forever": "select (no cases)", "": stateParked,
}

// stop records that the goroutine has left its core, and why.
func (g *filmed) stop(to trace.GoState, change trace.StateTransition) {
	state, waiting := programWaits[change.Reason]
	switch {
	case to == trace.GoSyscall:
		state = "syscall"
	case to == trace.GoRunnable || !waiting:
		state, waiting = stateRunning, false
	}
	g.waiting, g.reason = waiting, change.Reason
	if change.Stack != trace.NoStack {
		g.last = stackKey{change.Stack, state}
	}
	if waiting && len(g.visited) < 4*maxVisited && !slices.Contains(g.visited, g.last) {
		g.visited = append(g.visited, g.last)
	}
}

func (d *developer) finish(g *filmed) waitgraph.Goroutine {
	g.Stack = d.stack(g.last)
	if creator := d.stack(g.creator); creator != nil && len(creator.Frames) > 0 {
		g.Creator = creator.Frames[0]
	}
	for _, key := range g.visited {
		stack := d.stack(key)
		// The Go runtime's own locks park a goroutine as "sync" too, as when it starts a collection.
		if stack == nil || stack.Wait == waitgraph.NotUnderstood {
			continue
		}
		g.Networked = g.Networked || stack.Wait == waitgraph.OnNetwork
		g.Connected = g.Connected || stack.Wait == waitgraph.OnNetwork && !stack.Dialling
		if len(g.Visited) < maxVisited && !slices.ContainsFunc(g.Visited, func(s *waitgraph.Stack) bool { return s.Place == stack.Place }) {
			g.Visited = append(g.Visited, stack)
		}
	}
	return g.Goroutine
}

func (d *developer) stack(key stackKey) *waitgraph.Stack {
	if key.stack == trace.NoStack {
		return nil
	}
	if known := d.stacks[key]; known != nil {
		return known
	}
	var frames []messages.Frame
	identity := []byte(key.state)
	for f := range key.stack.Frames() {
		frames = append(frames, frame(f.Func, f.File, int(f.Line)))
		identity = fmt.Appendf(identity, " %x", f.PC)
	}
	stack := d.byFrames[string(identity)]
	if stack == nil {
		stack = d.observer.read(slices.DeleteFunc(frames, isGoexit), key.state)
		d.byFrames[string(identity)] = stack
	}
	d.stacks[key] = stack
	return stack
}

// splice joins films that followed each other into one. Their goroutines are in the order of their ids.
func splice(films []waitgraph.Film) waitgraph.Film {
	whole := films[len(films)-1]
	if len(films) > 1 {
		whole.Goroutines = slices.Clone(whole.Goroutines) // other viewers share it
	}
	for _, film := range films[:len(films)-1] {
		whole.Gap = whole.Gap || film.Gap || film.Err != nil
		earlier := film.Goroutines
		for i := range whole.Goroutines {
			g := &whole.Goroutines[i]
			for len(earlier) > 0 && earlier[0].ID < g.ID {
				earlier = earlier[1:]
			}
			if len(earlier) == 0 || earlier[0].ID != g.ID {
				continue
			}
			e := &earlier[0]
			g.Born, g.Woke, g.Exchanged, g.Succeeded = g.Born || e.Born, g.Woke || e.Woke, g.Exchanged || e.Exchanged, g.Succeeded || e.Succeeded
			g.Networked, g.Connected, g.Ran, g.Queued = g.Networked || e.Networked, g.Connected || e.Connected, g.Ran+e.Ran, g.Queued+e.Queued
			g.Timed, g.Stack, g.Visited = g.Timed || e.Timed, cmp.Or(g.Stack, e.Stack), append(slices.Clip(g.Visited), e.Visited...)
		}
	}
	return whole
}
