package evidence

import (
	"bytes"
	"cmp"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nodehealth/nodehealth/messages"
)

// maxTracebackBytes bounds the text of one traceback. The goroutines past it go unseen.
const maxTracebackBytes = 64 << 20

func readTraceback() (groups []group) {
	names := map[string]string{}
	for stack := range strings.SplitSeq(stackText(true, 4096*(runtime.NumGoroutine()+32)), "\n\n") {
		if g, ok := parseGoroutine(stack, names); ok {
			groups = append(groups, g)
		}
	}
	return groups
}

func stackText(all bool, size int) string {
	for ; ; size *= 4 {
		buffer := make([]byte, min(size, maxTracebackBytes))
		if n := runtime.Stack(buffer, all); n < len(buffer) || size >= maxTracebackBytes {
			return string(buffer[:n])
		}
	}
}

// parseGoroutine reads a heading, and then two lines for each call:
//
//	goroutine 7 [chan receive, 3 minutes]:
//	main.(*account).Receive(0xc000012345, {0x9a1e20, 0xc000054321})
//		/src/account.go:88 +0x1d
//	created by main.main in goroutine 1
//		/src/main.go:12 +0x4f
//
// names lets the frames share their strings, and the text be freed.
func parseGoroutine(stack string, names map[string]string) (g group, ok bool) {
	own := func(s string) string {
		if _, known := names[s]; !known {
			s = strings.Clone(s)
			names[s] = s
		}
		return names[s]
	}
	heading, calls, _ := strings.Cut(stack, "\n")
	if g, ok = parseHeading(heading); !ok {
		return g, false
	}
	g.state = own(g.state)
	call, rare := "", waitOf(g).rare()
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
		if creation, isCreation := strings.CutPrefix(call, "created by "); isCreation {
			function, parent, _ := strings.Cut(creation, " in goroutine ")
			g.parent, _ = strconv.ParseUint(parent, 10, 64)
			g.creator = frame(own(function), own(place[:colon]), number)
			break
		}
		if open > 0 {
			f := frame(own(call[:open]), own(place[:colon]), number)
			g.noteArguments(f, strings.TrimSuffix(call[open+1:], ")"), rare)
			g.frames, call = append(g.frames, f), ""
		}
	}
	g.frames = slices.DeleteFunc(g.frames, isGoexit)
	g.count, g.work = 1, len(g.frames)
	return g, true
}

// noteArguments takes those of the next frame. One that ends in a question mark may be stale, and does not parse.
func (g *group) noteArguments(f messages.Frame, list string, rare bool) {
	first, _, _ := strings.Cut(list, ",")
	if within(f.Function, library) && address(first) != 0 {
		g.receivers = append(g.receivers, receiver{len(g.frames), address(first)})
	}
	switch {
	case !rare:
	case f.Function == "internal/sync.(*Mutex).lockSlow":
		g.lock = address(first)
	case isForeign(f):
		g.object = cmp.Or(g.object, address(first))
		for argument := range strings.SplitSeq(list, ", ") {
			if pointer := address(strings.Trim(argument, "{}")); pointer != 0 {
				g.arguments = append(g.arguments, pointer)
			}
		}
	}
}

// address is zero for a word that is too small to be one.
func address(word string) uintptr {
	if !strings.HasPrefix(word, "0x") || len(word) < len("0x100000") {
		return 0
	}
	value, _ := strconv.ParseUint(word, 0, 64)
	return uintptr(value)
}

// idIn reads the start of a heading, and allocates nothing.
func idIn(heading []byte) (id uint64) {
	for _, digit := range bytes.TrimPrefix(heading, []byte("goroutine ")) {
		if digit < '0' || digit > '9' {
			break
		}
		id = 10*id + uint64(digit-'0')
	}
	return id
}

func parseHeading(heading string) (g group, ok bool) {
	rest, isHeading := strings.CutPrefix(heading, "goroutine ")
	id, _, _ := strings.Cut(rest, " ")
	_, state, hasState := strings.Cut(rest, "[")
	var err error
	if g.id, err = strconv.ParseUint(id, 10, 64); err != nil || !isHeading || !hasState {
		return g, false
	}
	state, _, _ = strings.Cut(state, " labels:{") // which GODEBUG can add
	state, _, _ = strings.Cut(state, "]")
	g.state, rest, _ = strings.Cut(state, ", ")
	g.leaked = strings.Contains(g.state, "(leaked)")
	g.bubbled = strings.Contains(rest, "synctest bubble")
	count, _, _ := strings.Cut(rest, " minutes")
	if minutes, err := strconv.Atoi(count); err == nil {
		g.waited = time.Duration(minutes) * time.Minute
	}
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
	g, _ := parseGoroutine(stack, map[string]string{})
	return g.frames[:min(len(g.frames), maxFrames)]
}
