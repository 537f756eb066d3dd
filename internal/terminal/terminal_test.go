package terminal

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAge(t *testing.T) {
	then := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for elapsed, want := range map[time.Duration]string{
		-time.Minute:                 "0s", // the wall clock was stepped back
		59999 * time.Millisecond:     "59s",
		200 * time.Second:            "3m20s",
		time.Hour + 61*time.Second:   "1h1m",
		49*time.Hour + 5*time.Minute: "2d1h",
	} {
		assert.Equal(t, want, Age(then, then.Add(elapsed)))
	}
	assert.Empty(t, Age(time.Time{}, then))
}

func TestTableLinesUpWhateverTheColoursAndEscapes(t *testing.T) {
	var page Page
	page.Table(1, [][]Span{
		{Red.Text("é"), {}, Plain.Text("x"), Plain.Text("1")},
		{Plain.Text("a\nb"), {}, Plain.Text("a last cell sets no width"), {}},
	})
	assert.Equal(t, " é     x  1\n a\\nb  a last cell sets no width\n", rendered(page, false))
	assert.Equal(t, " \x1b[1;31mé\x1b[0m     x  1\n a\\nb  a last cell sets no width\n", rendered(page, true))
}

func TestFitCountsTheRowsOfALineThatWraps(t *testing.T) {
	var page Page
	for _, line := range []string{"0123456789", "", "a", "b", "c"} {
		page.Line(Plain.Text(line))
	}
	page.fit(4, 6)
	assert.Equal(t, "0123456789\n\n(3 lines more)\n", rendered(page, false))
}

func rendered(page Page, colour bool) string {
	var out strings.Builder
	_ = page.render(&out, colour) // a write to memory cannot fail
	return out.String()
}
