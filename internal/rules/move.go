package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/nodehealth/nodehealth/messages"
)

// MoveBetween describes how a lease group's partitions and members differ between two reports. It returns false if they
// are the same.
func MoveBetween(before, now GroupFacts) (move messages.Move, moved bool) {
	gained, lost := without(now.Owned, before.Owned), without(before.Owned, now.Owned)
	var sentences []string
	say := func(format, list string) {
		if list != "" {
			sentences = append(sentences, fmt.Sprintf(format, list))
		}
	}
	say("Left the group: %s.", namesInWords(without(before.Members, now.Members)))
	say("Joined the group: %s.", namesInWords(without(now.Members, before.Members)))
	say("The node took %s.", inRuns(gained))
	say("The node gave up %s.", inRuns(lost))
	if len(sentences) == 0 {
		return move, false
	}
	return messages.Move{Gained: len(gained), Lost: len(lost), Owned: len(now.Owned), Message: strings.Join(sentences, " ")}, true
}

// without returns the items that are not in others, which must be sorted.
func without[T cmp.Ordered](items, others []T) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return inSorted(others, item) })
}

func inSorted[T cmp.Ordered](sorted []T, item T) bool {
	_, found := slices.BinarySearch(sorted, item)
	return found
}

// inRuns formats sorted partitions, as in "partitions 0-3, 7". The text stays short however many partitions there are.
func inRuns(partitions []int) string {
	const most = 16
	var runs []string
	for from, i := 0, 0; i < len(partitions); i++ {
		if i+1 < len(partitions) && partitions[i+1] == partitions[i]+1 {
			continue
		}
		run := strconv.Itoa(partitions[from])
		if from < i {
			run += "-" + strconv.Itoa(partitions[i])
		}
		runs, from = append(runs, run), i+1
		if len(runs) == most && from < len(partitions) {
			return fmt.Sprintf("partitions %s and %d more", strings.Join(runs, ", "), len(partitions)-from)
		}
	}
	return asPartitions(len(partitions), strings.Join(runs, ", "))
}
