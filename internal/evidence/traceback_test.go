package evidence

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzTraceback(f *testing.F) {
	f.Add(stackText(false, 4096))
	f.Add("goroutine 7 [sync.Mutex.Lock (leaked), 3 minutes labels:{\"a\": \"]\"}]:\ninternal/sync.(*Mutex).lockSlow(0xc000012345?)\n\tC:/go/mutex.go:149 +0x1d\n" +
		"main.wait[...]({0x9a1e20, 0xc000054321})\n\t/src/a b.go:88\n...3 frames elided...\ncreated by main.main in goroutine 1\n\t/src/main.go:12 +0x4f")
	f.Fuzz(func(t *testing.T, stack string) {
		require.LessOrEqual(t, len(ParseTraceback(stack)), maxFrames)
		g, ok := parseGoroutine(stack)
		if !ok {
			return
		}
		require.LessOrEqual(t, len(g.frames), strings.Count(stack, "\n\t"), "each frame has a place of its own")
		require.NotPanics(t, func() { Observer{}.read(g.frames, g.state) })
	})
}
