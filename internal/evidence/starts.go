package evidence

import (
	"runtime"
	"slices"
	"sync"

	"github.com/nodehealth/nodehealth/internal/waitgraph"
	"github.com/nodehealth/nodehealth/messages"
)

const (
	// siteDepth is how many frames are kept of the place where work began.
	siteDepth = 8
	// maxWrappers is how many of those frames may have returned while the work goes on. A host often has a helper
	// function that only marks the start.
	maxWrappers = 2

	maxSites  = 16
	maxStarts = 64
)

// Start is the place at which a goroutine began a command or a drain. The host marks such work only by a call, so the
// work's goroutine must be found again by its stack.
type Start struct {
	Goroutine uint64 // zero if only the code is known
	Trace     Trace
	Open      bool // that very work has not ended
}

// StartHere returns the start of work that the caller begins now.
func StartHere() Start { return Start{GoroutineID(), Here(), true} }

// Starts remembers some of the starts of work that is only counted. The zero value is empty.
type Starts struct {
	mu     sync.Mutex // guards the rest
	recent [maxStarts]start
	sites  [maxSites]site // outlast the starts, since the line that hangs may be one that seldom runs
	noted  int
	known  int // sites
}

type site [siteDepth]uintptr

type start struct {
	goroutine uint64
	site      site
	ended     uint64
	handedOn  bool // the goroutine began another piece while this one was open, so it does not run them itself
}

// Note records that the calling goroutine has just begun a piece of work. ended is the number of pieces that have
// ended so far. Note allocates nothing.
func (s *Starts) Note(ended uint64) {
	var here site
	runtime.Callers(2, here[:])
	s.mu.Lock()
	defer s.mu.Unlock()
	id := GoroutineID()
	if !slices.Contains(s.sites[:], here) {
		s.sites[s.known%maxSites] = here
		s.known++
	}
	at := slices.IndexFunc(s.recent[:], func(old start) bool { return old.goroutine == id })
	if at < 0 {
		// The first to be stuck is the likeliest cause, so those that pile up behind it do not push it out.
		at = s.noted % maxStarts
		if s.recent[at].goroutine != 0 && s.recent[at].ended == ended {
			return
		}
		s.noted++
	}
	earlier := s.recent[at]
	s.recent[at] = start{id, here, ended, earlier.goroutine == id && earlier.ended == ended}
}

// List returns the known starts. ended is the number of pieces that have ended so far. A start is open if no piece
// has ended since.
func (s *Starts) List(ended uint64) (starts []Start) {
	trace := func(of site) Trace { return slices.DeleteFunc(of[:], func(pc uintptr) bool { return pc == 0 }) }
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, site := range s.sites[:min(s.known, maxSites)] {
		starts = append(starts, Start{Trace: trace(site)})
	}
	for i := max(s.noted-maxStarts, 0); i < s.noted; i++ {
		start := s.recent[i%maxStarts]
		starts = append(starts, Start{start.goroutine, trace(start.site), start.ended == ended && !start.handedOn})
	}
	return starts
}

// past reports whether a stack is in the function in which work began, at or beyond that line. A goroutine that is
// above the line waits for its next piece, as the loop of an idle worker does. returned counts the functions that
// have returned since the work began.
func past(origin, frames []messages.Frame) (returned int, isPast bool) {
	for returned, site := range origin[:min(len(origin), maxWrappers+1)] {
		if i := slices.IndexFunc(frames, func(f messages.Frame) bool { return f.Function == site.Function }); i >= 0 {
			// A caller that is still at the same line has called something else from it.
			return returned, frames[i].Line > site.Line || frames[i].Line == site.Line && returned == 0
		}
	}
	return 0, false
}

// origin is one place where work begins, with the goroutines that have an open piece from there.
type origin struct {
	trace  Trace
	frames []messages.Frame
	open   map[uint64]bool
}

func originsOf(starts []Start) (origins []origin) {
	for _, start := range starts {
		i := slices.IndexFunc(origins, func(o origin) bool { return slices.Equal(o.trace, start.Trace) })
		if i < 0 {
			i, origins = len(origins), append(origins, origin{start.Trace, foreignOf(start.Trace.frames()), map[uint64]bool{}})
		}
		origins[i].open[start.Goroutine] = start.Open
	}
	return origins
}

// Begun finds the goroutines that run a number of pieces of work, given some of their starts. The same code may run
// other work too. So a match is sure only if the goroutine's piece is still open, or if there are no more matches
// than pieces.
func Begun(goroutines []waitgraph.Goroutine, starts []Start, pieces int) []waitgraph.Match {
	var inside, beyond, started []waitgraph.Match
	origins := originsOf(starts)
	for i, g := range goroutines {
		if g.Stack.Main && g.Woke {
			continue // it has begun a piece, and gone on to drive the program
		}
		for _, o := range origins {
			returned, isPast := past(o.frames, g.Stack.Frames)
			switch {
			case isPast && returned == 0:
				inside = append(inside, waitgraph.Match{Index: i, Sure: o.open[g.ID]})
			case isPast && o.open[g.ID]: // it may as well have handed the piece on
				beyond = append(beyond, waitgraph.Match{Index: i})
			case len(o.frames) > 0 && g.Creator.Function == o.frames[0].Function && g.Creator.Line >= o.frames[0].Line:
				started = append(started, waitgraph.Match{Index: i, Sure: o.open[g.Parent]})
			default:
				continue
			}
			break
		}
	}
	open := slices.DeleteFunc(slices.Clone(inside), func(m waitgraph.Match) bool { return !m.Sure })
	switch {
	case len(open) > 0 && len(open) >= pieces:
		return open
	case len(inside) > 0:
		for i := range inside {
			inside[i].Sure = inside[i].Sure || len(inside) <= pieces && !goroutines[inside[i].Index].Woke
		}
		return inside
	case len(beyond) > 0:
		return beyond
	default:
		return started
	}
}
