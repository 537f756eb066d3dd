package evidence

import (
	"io"
	"regexp"
	"runtime"
	"runtime/pprof"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nodehealth/nodehealth/internal/waitgraph"
	"github.com/nodehealth/nodehealth/messages"
)

// maxTracebackBytes bounds the text of one traceback. The goroutines past it go unseen.
const maxTracebackBytes = 64 << 20

// traced is one goroutine in a traceback.
type traced struct {
	waitgraph.Goroutine
	state  string
	bubble string // names its test under testing/synctest, if it is in one
	frames []messages.Frame
}

func (o Observer) traceback(bubble string) waitgraph.Film {
	return o.parseFilm(stackText(true, 4096*(runtime.NumGoroutine()+32)), bubble)
}

// parseFilm reads a traceback of all goroutines. If bubble is set, it keeps only the goroutines of that bubble.
func (o Observer) parseFilm(text, bubble string) (film waitgraph.Film) {
	var stacks []*waitgraph.Stack
	alike := map[waitgraph.Place][]*waitgraph.Stack{}
	for stack := range strings.SplitSeq(text, "\n\n") {
		g, ok := parseGoroutine(stack)
		if !ok || bubble != "" && g.bubble != bubble {
			continue
		}
		if g.state == "runnable" {
			g.state = stateUnknown // it may have been woken from a wait that its stack still shows
		}
		g.Stack = o.read(g.frames, g.state)
		known := alike[g.Stack.Place]
		if i := slices.IndexFunc(known, func(s *waitgraph.Stack) bool { return slices.Equal(s.Frames, g.frames) }); i >= 0 {
			g.Stack = known[i]
		} else {
			alike[g.Stack.Place], stacks = append(known, g.Stack), append(stacks, g.Stack)
		}
		film.Goroutines = append(film.Goroutines, g.Goroutine)
	}
	markClients(stacks)
	return film
}

func stackText(all bool, size int) string {
	for ; ; size *= 4 {
		buffer := make([]byte, min(size, maxTracebackBytes))
		if n := runtime.Stack(buffer, all); n < len(buffer) || size >= maxTracebackBytes {
			return string(buffer[:n])
		}
	}
}

func thisGoroutine() traced {
	g, _ := parseGoroutine(stackText(false, 4096))
	return g
}

func bubbleOfCaller() string { return thisGoroutine().bubble }

// parseGoroutine reads a heading, and then two lines for each call:
//
//	goroutine 7 [chan receive, 3 minutes]:
//	main.(*account).Receive(0xc000012345, {0x9a1e20, 0xc000054321})
//		/src/account.go:88 +0x1d
//	created by main.main in goroutine 1
//		/src/main.go:12 +0x4f
func parseGoroutine(stack string) (g traced, ok bool) {
	heading, calls, _ := strings.Cut(stack, "\n")
	g, ok = parseHeading(heading)
	if !ok {
		return g, false
	}
	call := ""
	for line := range strings.SplitSeq(calls, "\n") {
		place, isPlace := strings.CutPrefix(line, "\t")
		if !isPlace {
			call = line
			continue
		}
		open, colon := strings.LastIndexByte(call, '('), strings.LastIndexByte(place, ':')
		digits, _, _ := strings.Cut(place[colon+1:], " ")
		number, err := strconv.Atoi(digits)
		if err != nil || colon < 0 {
			continue
		}
		// The names are copied so that the text of the traceback can be freed.
		file := strings.Clone(place[:colon])
		if creation, isCreation := strings.CutPrefix(call, "created by "); isCreation {
			function, parent, _ := strings.Cut(creation, " in goroutine ")
			g.Parent, _ = strconv.ParseUint(parent, 10, 64)
			g.Creator = frame(strings.Clone(function), file, number)
			break
		}
		if open > 0 {
			g.frames, call = append(g.frames, frame(strings.Clone(call[:open]), file, number)), ""
		}
	}
	g.frames = slices.DeleteFunc(g.frames, isGoexit)
	return g, true
}

func parseHeading(heading string) (g traced, ok bool) {
	rest, isHeading := strings.CutPrefix(heading, "goroutine ")
	id, _, _ := strings.Cut(rest, " ")
	_, state, hasState := strings.Cut(rest, "[")
	var err error
	g.ID, err = strconv.ParseUint(id, 10, 64)
	if err != nil || !isHeading || !hasState {
		return g, false
	}
	state, _, _ = strings.Cut(state, " labels:{") // which GODEBUG can add
	state, _, _ = strings.Cut(state, "]")
	g.state, rest, _ = strings.Cut(state, ", ")
	g.Leaked = strings.Contains(g.state, "leaked")
	_, g.bubble, _ = strings.Cut(rest, "synctest bubble ")
	return g, true
}

var goroutineHeading = regexp.MustCompile(`(?m)^goroutine \d+ .*:$`)

// ParseTraceback returns the stack of the first goroutine in the Go runtime's crash output, which is the one that crashed.
func ParseTraceback(output string) []messages.Frame {
	heading := goroutineHeading.FindStringIndex(output)
	if heading == nil {
		return nil
	}
	stack, _, _ := strings.Cut(output[heading[0]:], "\n\n")
	g, _ := parseGoroutine(stack)
	return g.frames[:min(len(g.frames), maxFrames)]
}

// A traceback stops the world for as long as it takes. The process earns credit for such stops as time passes.
const (
	firstCredit, mostCredit = 50 * time.Millisecond, 200 * time.Millisecond
	timePerCredit           = 250 // so the world stands for at most 0.4% of the time
	stopPerGoroutine        = 8 * time.Microsecond
	// maxLeakSearch is the most goroutines among which leaks are looked for. The search stops the world too.
	maxLeakSearch = 2000
)

// birth is what only a traceback says about a goroutine that is older than a film.
type birth struct {
	parent  uint64
	creator messages.Frame
	leaked  bool
}

// lineage remembers who started each living goroutine, as far as that is known.
var lineage struct {
	mu       sync.Mutex // guards the rest
	births   map[uint64]birth
	wanted   bool
	spent    time.Duration
	earnedAt time.Time
}

// WantLineage asks for a traceback, which tells who started each goroutine. The traceback is taken with the next
// film at which the process can afford to stop.
func WantLineage() {
	lineage.mu.Lock()
	defer lineage.mu.Unlock()
	lineage.wanted = true
}

// addLineage completes a film with the births that are known, and forgets those of goroutines that have exited.
func (o Observer) addLineage(film waitgraph.Film) {
	lineage.mu.Lock()
	defer lineage.mu.Unlock()
	known := lineage.births
	if lineage.wanted {
		if still, taken := o.rationedTraceback(); taken {
			lineage.wanted, known = false, map[uint64]birth{}
			for _, g := range still.Goroutines {
				known[g.ID] = birth{g.Parent, g.Creator, g.Leaked}
			}
		}
	}
	lineage.births = map[uint64]birth{}
	for i := range film.Goroutines {
		g := &film.Goroutines[i]
		if b, ok := known[g.ID]; ok {
			g.Parent, g.Creator, g.Leaked = b.parent, b.creator, b.leaked
		}
		if g.Parent != 0 {
			lineage.births[g.ID] = birth{g.Parent, g.Creator, g.Leaked}
		}
	}
}

// fallbackFilm is a traceback, for evidence when no trace can be had. No verdict rests on it.
func (o Observer) fallbackFilm() (film waitgraph.Film, taken bool) {
	lineage.mu.Lock()
	defer lineage.mu.Unlock()
	return o.rationedTraceback()
}

// rationedTraceback takes a traceback if there is credit for it. The caller holds the lineage's mutex.
func (o Observer) rationedTraceback() (film waitgraph.Film, taken bool) {
	now, goroutines := time.Now(), runtime.NumGoroutine()
	if !lineage.earnedAt.IsZero() {
		lineage.spent = max(lineage.spent-now.Sub(lineage.earnedAt)/timePerCredit, firstCredit-mostCredit)
	}
	lineage.earnedAt = now
	if lineage.spent+time.Duration(goroutines)*stopPerGoroutine > firstCredit {
		return film, false
	}
	if leaks := pprof.Lookup("goroutineleak"); leaks != nil && goroutines <= maxLeakSearch { // only some builds have it
		_ = leaks.WriteTo(io.Discard, 0) // only the writer can fail
	}
	began := time.Now()
	text := stackText(true, 4096*(goroutines+32))
	lineage.spent += time.Since(began)
	return o.parseFilm(text, ""), true
}
