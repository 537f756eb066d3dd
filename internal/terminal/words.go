package terminal

import (
	"fmt"
	"strings"
	"time"
)

// Age gives the time from then to now in at most two units, such as "3m20s". It is empty if either is not known.
func Age(then, now time.Time) string {
	if then.IsZero() || now.IsZero() {
		return ""
	}
	seconds := max(int64(now.Sub(then)/time.Second), 0)
	switch minutes, hours := seconds/60, seconds/3600; {
	case hours >= 24:
		return fmt.Sprintf("%dd%dh", hours/24, hours%24)
	case hours > 0:
		return fmt.Sprintf("%dh%dm", hours, minutes%60)
	case minutes > 0:
		return fmt.Sprintf("%dm%ds", minutes, seconds%60)
	default:
		return fmt.Sprintf("%ds", seconds)
	}
}

// First returns the start of a list, with limit items at most.
func First[T any](list []T, limit int) []T { return list[:min(len(list), limit)] }

// Some joins the first few names, and counts the rest.
func Some(names []string, limit int) string {
	if len(names) <= limit {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:limit], ", "), len(names)-limit)
}

// Count gives a number with its noun, such as "1 node" or "3 nodes".
func Count[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
