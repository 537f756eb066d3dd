package evidence

import (
	"cmp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

// Sighting is one look at some work. The zero value says that its goroutines were not found.
type Sighting struct {
	Sights     []rules.Sight // one for each way in which its pieces wait
	Each       []PieceSight  // by piece; Unseen for one whose own goroutine was not found for sure
	Goroutines []uint64      // its own and those that it started; none in a crowded process
	Calls      []uintptr     // the receivers of the calls to stores that they are in
	Moved      bool          // all of a crew's workers have been replaced since the last look
}

// PieceSight is what one piece of work waits for, and in which of the host's functions, innermost first.
type PieceSight struct {
	rules.Sight
	Through []string
}

// Look finds out what each work waits for, from stacks that are at most maxAge old. It may stop the world.
func (o Observer) Look(works []Work, maxAge time.Duration) []Sighting {
	sightings := make([]Sighting, len(works))
	if s, err := takeSnapshot(maxAge); err == nil { // the evidence of the same stall will show the error
		for i, work := range works {
			sightings[i] = o.sighting(s, work)
		}
	}
	return sightings
}

func (o Observer) sighting(s *snapshot, work Work) (seen Sighting) {
	seen.Each = make([]PieceSight, len(work.Pieces))
	helperInCall := sync.OnceValue(func() bool { return o.helperInCall(s) })
	for _, found := range o.locate(s, work) {
		sight := o.sight(s, found, work, &seen)
		sight.HelperInCall = sight.Wait == rules.OnChannel && helperInCall()
		each := PieceSight{Sight: sight}
		for _, f := range found.own[0].frames[:found.own[0].work] {
			if MainModule().author(f) == byHost {
				each.Through = append(each.Through, f.Function)
			}
		}
		for _, i := range found.pieces {
			seen.Each[i] = each
		}
		if !slices.ContainsFunc(seen.Sights, func(other rules.Sight) bool { return judgedAlike(other, sight) }) {
			seen.Sights = append(seen.Sights, sight)
		}
		if !s.traced {
			continue
		}
		for _, g := range slices.Concat(found.own, found.started) {
			seen.Goroutines = append(seen.Goroutines, g.id)
		}
		seen.Moved = work.Crew != nil && work.Crew.replaced(found.own)
	}
	return seen
}

// helperInCall reports whether a goroutine is in a call to a store, and is neither watched work nor started by any.
func (o Observer) helperInCall(s *snapshot) bool {
	return slices.ContainsFunc(s.groups, func(g group) bool {
		if g.source != "" || indexOf(g.frames, o.Call) < 0 {
			return false
		}
		for alive := true; alive; g, alive = s.byID()[g.parent] {
			if o.entry(g) >= 0 {
				return false
			}
		}
		return true
	})
}

func judgedAlike(a, b rules.Sight) bool {
	return a.Wait == b.Wait && a.Elsewhere == b.Elsewhere && a.MayWake == b.MayWake && a.RanWithin == b.RanWithin
}

// sight is the most outward wait among a piece's goroutines. One worker that returns would free a pool.
func (o Observer) sight(s *snapshot, found located, work Work, seen *Sighting) (outermost rules.Sight) {
	sightOf := func(g group) rules.Sight {
		sight := rules.Sight{Rough: found.rough}
		if sight.Wait, sight.What = s.meaning(g); sight.Wait == rules.OnPool && work.Undeclared && s.network().pooledCall {
			sight.Wait = rules.OnNetwork
		}
		sight.MayWake = waitOf(g).state == "select"
		if work.Paced && s.traced && !g.bubbled && !sight.MayWake && (sight.Wait == rules.OnChannel || sight.Wait == rules.OnLock) {
			if sight.RanWithin = processStamps.ranWithin(g, s.began); work.Still >= leastStillToStamp {
				processStamps.request()
			}
		}
		if indexOf(g.frames, o.Call) >= 0 {
			sight.Wait, sight.What = rules.InCall, ""
		}
		sight.Elsewhere = sight.Wait.Outward() && sight.Wait != rules.InCall && !waitsInDriver(g)
		for _, r := range g.receivers {
			if strings.HasPrefix(g.frames[r.frame].Function, o.Call) && !slices.Contains(seen.Calls, r.address) {
				seen.Calls = append(seen.Calls, r.address)
			}
		}
		if line, ok := MainModule().Line(g.frames[:g.work]); ok {
			sight.Place = Place(line)
		}
		return sight
	}
	byOutwardness := func(a, b rules.Sight) int { return cmp.Compare(a.Wait, b.Wait) }

	var own, started []rules.Sight
	for _, g := range found.own {
		own = append(own, sightOf(g))
	}
	outermost = slices.MaxFunc(own, byOutwardness)
	if !slices.ContainsFunc(own, func(s rules.Sight) bool { return s.Wait == rules.OnChannel || s.Wait == rules.OnReply }) {
		return outermost
	}
	for _, g := range found.started {
		// A library that waits for goroutines which it has just started may have none of the host's code in them.
		if isWork(g) || slices.ContainsFunc(found.own, func(own group) bool { return startedIn([]messages.Frame{waiter(own.frames)}, g) }) {
			started = append(started, sightOf(g))
		}
	}
	if len(started) > 0 && (slices.ContainsFunc(started, func(s rules.Sight) bool { return s.Wait > rules.OnLock }) ||
		!slices.ContainsFunc(started, func(s rules.Sight) bool { return s.Wait != rules.OnLock })) {
		outermost = slices.MaxFunc(append(started, outermost), byOutwardness)
	} else {
		outermost.MayWake = outermost.MayWake || slices.ContainsFunc(started, func(s rules.Sight) bool { return s.MayWake || s.Wait < rules.OnChannel })
	}
	for _, each := range slices.Concat(own, started) {
		if each.RanWithin > 0 && (outermost.RanWithin == 0 || each.RanWithin < outermost.RanWithin) {
			outermost.RanWithin = each.RanWithin
		}
	}
	return outermost
}

// isWork tells a goroutine that some work may be waiting for from those that it started in passing: the ones
// that keep a library's connections, idle or not, and this library's own.
func isWork(g group) bool {
	if len(g.frames) == 0 {
		return false
	}
	if outermost := g.frames[len(g.frames)-1]; within(outermost.Function, library) && !isForeign(outermost) {
		return false
	}
	return hostDepth(g.frames) > 0 || indexOf(g.frames, "net/http.(*Client).") >= 0
}

// Caller is a goroutine that has called the runtime.
type Caller struct {
	Goroutine, Parent uint64
	Watched           bool // it is in a piece of watched work
}

// Caller reads the caller's own stack, which stops nobody else. It takes some microseconds.
func (o Observer) Caller() Caller {
	g := thisGoroutine()
	return Caller{g.id, g.parent, o.entry(g) >= 0}
}

func thisGoroutine() group {
	g, _ := parseGoroutine(stackText(false, 4096), map[string]string{})
	return g
}

// GoroutineID is the caller's.
func GoroutineID() uint64 {
	var buffer [64]byte
	return idIn(buffer[:runtime.Stack(buffer[:], false)])
}
