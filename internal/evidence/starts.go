package evidence

import (
	"runtime"
	"slices"
	"sync"

	"github.com/nodehealth/nodehealth/messages"
)

const (
	// siteDepth is how many calls are kept of where work began: this library's, the host's, and its wrappers.
	siteDepth = 8
	// maxWrappers is how many of the host's functions may have returned since, as one that only marks the start does.
	maxWrappers = 2

	maxSites  = 16
	maxStarts = 64
)

// Start is where a goroutine began some work that it marks only by a call, as a command or a drain.
type Start struct {
	Goroutine uint64 // zero if only the code is known
	Trace     Trace
	Open      bool // that very work has not ended
}

// StartHere is the caller's, and open.
func StartHere() Start { return Start{GoroutineID(), Here(), true} }

// Starts remembers some of the starts of work that is only counted. The zero value is empty.
type Starts struct {
	mu      sync.Mutex // guards the rest
	recent  [maxStarts]start
	sites   [maxSites]site // outlast the starts, since the line that hangs may be one that seldom runs
	noted   int
	known   int // sites
	heading [64]byte
}

type site [siteDepth]uintptr

type start struct {
	goroutine uint64
	site      site
	ended     uint64
}

// Note takes the caller for a goroutine that has just begun a piece, when so many have ended. It allocates nothing.
func (s *Starts) Note(ended uint64) {
	var here site
	runtime.Callers(2, here[:])
	s.mu.Lock()
	defer s.mu.Unlock()
	id := idIn(s.heading[:runtime.Stack(s.heading[:], false)])
	if !slices.Contains(s.sites[:], here) {
		s.sites[s.known%maxSites] = here
		s.known++
	}
	at := slices.IndexFunc(s.recent[:], func(old start) bool { return old.goroutine == id })
	if at < 0 {
		// The first to be stuck is the likeliest cause, so those that pile up behind it do not push it out.
		if at = s.noted % maxStarts; s.recent[at].goroutine != 0 && s.recent[at].ended == ended {
			return
		}
		s.noted++
	}
	s.recent[at] = start{id, here, ended}
}

// List returns what is known, given how many pieces have ended by now. A start with no end after it is open.
func (s *Starts) List(ended uint64) (starts []Start) {
	trace := func(of site) Trace { return slices.DeleteFunc(of[:], func(pc uintptr) bool { return pc == 0 }) }
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, site := range s.sites[:min(s.known, maxSites)] {
		starts = append(starts, Start{Trace: trace(site)})
	}
	for i := max(s.noted-maxStarts, 0); i < s.noted; i++ {
		start := s.recent[i%maxStarts]
		starts = append(starts, Start{start.goroutine, trace(start.site), start.ended == ended})
	}
	return starts
}

// foreign are the frames of a trace from the host's call of this library outwards.
func (t Trace) foreign() []messages.Frame {
	return slices.DeleteFunc(t.frames(), func(f messages.Frame) bool { return !isForeign(f) })
}

// passage is how a goroutine stands to the place where some work began.
type passage struct {
	site     messages.Frame
	frame    int // of that function, in the goroutine's stack
	returned int // how many functions have since
}

// past finds the function in which work began on a goroutine's stack, and reports whether that has got past the
// line. One that is above it waits for its next piece, as the loop of an idle worker does.
func past(origin []messages.Frame, g group) (passage, bool) {
	for returned, site := range origin[:min(len(origin), maxWrappers+1)] {
		if i := slices.IndexFunc(g.frames, func(f messages.Frame) bool { return f.Function == site.Function }); i >= 0 {
			// A caller that is still at the same line has called something else from it.
			return passage{site, i, returned}, g.frames[i].Line > site.Line || g.frames[i].Line == site.Line && returned == 0
		}
	}
	return passage{}, false
}

// Begun picks the goroutines of so many pieces of work of which only some starts are known, and follows their waits.
// With no count, they are a guess.
func (o Observer) Begun(work Work, starts []Start, pieces int) Suspects {
	suspects := Suspects{follow: trail{observer: o, work: work}.follow, pick: func(sc *scene) []lead {
		origins := originsOf(starts)
		if leads := sc.stillIn(origins, pieces); len(leads) > 0 {
			return leads
		}
		return sc.handedOn(origins, pieces)
	}}
	if len(starts) > 0 {
		suspects.origin = starts[len(starts)-1].Trace
	}
	return suspects
}

// origin is one place where work begins, with the goroutines that are known to have been there.
type origin struct {
	trace  Trace
	frames []messages.Frame
	open   map[uint64]bool // by goroutine
}

func originsOf(starts []Start) (origins []origin) {
	for _, start := range starts {
		i := slices.IndexFunc(origins, func(o origin) bool { return slices.Equal(o.trace, start.Trace) })
		if i < 0 {
			i, origins = len(origins), append(origins, origin{start.Trace, start.Trace.foreign(), map[uint64]bool{}})
		}
		if start.Goroutine != 0 {
			origins[i].open[start.Goroutine] = start.Open
		}
	}
	return origins
}

// stillIn picks the goroutines that are past such a place. The same code may run other work too, so one is sure
// only if it began a piece that is still open, or if there are no more of them than pieces.
func (sc *scene) stillIn(origins []origin, pieces int) []lead {
	const alike, begunOnce, begunNow = 0, 1, 2
	var inside, beyond, open []lead
	for _, g := range sc.groups {
		var best *lead
		var how passage
		for _, o := range origins {
			at, isPast := past(o.frames, g)
			isOpen, begun := o.open[g.id]
			if !isPast || at.returned > 0 && !isOpen && sc.traced {
				continue
			}
			l := sc.lead(g, own, false)
			if l.began, l.work, l.weight = at.site, at.frame+1, alike; isOpen {
				l.weight = begunNow
			} else if begun {
				l.weight = begunOnce
			}
			if best == nil || l.weight > best.weight || l.weight == best.weight && at.returned < how.returned {
				best, how = &l, at
			}
		}
		switch {
		case best == nil:
		case how.returned > 0: // it may as well have handed the piece on
			beyond = append(beyond, *best)
		default:
			if best.sure = best.weight == begunNow && pieces > 0; best.sure {
				open = append(open, *best)
			}
			inside = append(inside, *best)
		}
	}
	switch {
	case len(open) > 0 && len(open) >= pieces:
		return open
	case len(inside) == 0:
		return beyond
	}
	return sureIfNoMoreThan(pieces, inside)
}

// handedOn picks the goroutines that were started just after such a place, for work that ends on another goroutine.
func (sc *scene) handedOn(origins []origin, pieces int) []lead {
	var ofOpen, alike []lead
	for _, g := range sc.groups {
		for _, o := range origins {
			if len(o.frames) == 0 || !startedIn(o.frames[:1], g) || startedBefore(o.frames[0], g) {
				continue
			}
			if alike = append(alike, sc.lead(g, own, false)); o.open[g.parent] {
				ofOpen = append(ofOpen, sc.lead(g, own, false))
			}
			break
		}
	}
	if len(ofOpen) > 0 {
		return sureIfNoMoreThan(pieces, ofOpen)
	}
	return alike
}

func sureIfNoMoreThan(pieces int, leads []lead) []lead {
	goroutines := 0
	for _, l := range leads {
		goroutines += l.count
	}
	for i := range leads {
		leads[i].sure = leads[i].sure || goroutines <= pieces
	}
	return leads
}
