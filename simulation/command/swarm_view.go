package command

import (
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"golang.org/x/term"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/swarm"
)

const eraseLine = "\r\x1b[K"

// onlyTerminal returns out if out is a terminal, and otherwise a writer that discards.
func onlyTerminal(out io.Writer) io.Writer {
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return out
	}
	return io.Discard
}

func printCoverage(out io.Writer, result swarm.Result) {
	printCounts(out, "Faults", swarm.Faults(), result.Faults)
	printCounts(out, "Reasons", slices.Sorted(maps.Keys(result.Reasons)), result.Reasons)
	printCounts(out, "Stalls", messages.StallKinds(), result.Stalls)
}

func printCounts[Name ~string](out io.Writer, title string, names []Name, seeds map[Name]int) {
	const columns = 4
	fmt.Fprintf(out, "%s reached: %d, each by this many seeds\n", title, len(seeds))
	for row := range slices.Chunk(names, columns) {
		line := ""
		for _, name := range row {
			line += fmt.Sprintf("%7d %-19s", seeds[name], name)
		}
		fmt.Fprintln(out, strings.TrimRight(line, " "))
	}
	fmt.Fprintln(out)
}
