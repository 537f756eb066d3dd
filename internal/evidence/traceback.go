package evidence

import (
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
	var call string
	for line := range strings.SplitSeq(calls, "\n") {
		place, isPlace := strings.CutPrefix(line, "\t")
		if strings.HasPrefix(line, "created by ") {
			_, parent, _ := strings.Cut(line, " in goroutine ")
			g.parent, _ = strconv.ParseUint(parent, 10, 64)
			break
		}
		if !isPlace {
			call = line
			continue
		}
		open, colon := strings.LastIndexByte(call, '('), strings.LastIndexByte(place, ':')
		if open <= 0 || colon < 0 {
			continue
		}
		digits, _, _ := strings.Cut(place[colon+1:], " ")
		number, err := strconv.Atoi(digits)
		if err != nil {
			continue
		}
		// An argument that ends in a question mark may be stale, and does not parse.
		if first, _, _ := strings.Cut(strings.TrimSuffix(call[open+1:], ")"), ","); within(call, library) {
			if address, err := strconv.ParseUint(first, 0, 64); err == nil {
				g.receivers = append(g.receivers, receiver{len(g.frames), uintptr(address)})
			}
		}
		g.frames, call = append(g.frames, frame(own(call[:open]), own(place[:colon]), number)), ""
	}
	g.frames = slices.DeleteFunc(g.frames, isGoexit)
	g.count, g.work = 1, len(g.frames)
	return g, true
}

func parseHeading(heading string) (g group, ok bool) {
	rest, isHeading := strings.CutPrefix(heading, "goroutine ")
	id, _, _ := strings.Cut(rest, " ")
	_, state, hasState := strings.Cut(rest, "[")
	var err error
	if g.id, err = strconv.ParseUint(id, 10, 64); err != nil || !isHeading || !hasState {
		return g, false
	}
	g.state, rest, _ = strings.Cut(strings.TrimSuffix(state, "]:"), ", ")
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
