package rules

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Every sentence gives its times in UTC as RFC 3339, its names in double quotes, and its commands in backticks.
// The status page relies on those forms to show local times, and to set names and commands apart.

// maxListed is how many items of a list a sentence spells out.
const maxListed = 6

func timeInWords(wall time.Time) string { return wall.UTC().Format(time.RFC3339) }

// toTheSecond is a time as a sentence gives it.
func toTheSecond(wall time.Time) time.Time { return wall.UTC().Truncate(time.Second) }

// rounded drops what is too fine to matter in a sentence.
func rounded(length time.Duration) time.Duration {
	if length >= 10*time.Second {
		return length.Round(time.Second)
	}
	return length.Round(time.Millisecond)
}

// lengthInWords rounds a length of time, and writes "1m" where Go writes "1m0s".
func lengthInWords(length time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(rounded(length).String())
}

// inWords joins a list for a sentence, and keeps the sentence short however long the list is.
func inWords(items []string) string {
	if len(items) > maxListed {
		items = append(slices.Clone(items[:maxListed]), "others")
	}
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + " and " + items[len(items)-1]
}

func namesInWords(names []string) string {
	return inWords(quoted(names[:min(len(names), maxListed+1)]))
}

func quoted(names []string) (all []string) {
	for _, name := range names {
		all = append(all, strconv.Quote(name))
	}
	return all
}

// Prefixed puts a prefix before a part of a sentence that may be missing. It returns nothing if the part is empty.
func Prefixed(prefix, part string) string {
	if part == "" {
		return ""
	}
	return prefix + part
}

// named is a noun and a name, or nothing if there is no name.
func named(noun, name string) string {
	if name == "" {
		return ""
	}
	return noun + strconv.Quote(name)
}

func counted(count int, noun string) string {
	if count == 1 {
		return "a " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}

func partitionsInWords(partitions []int) string {
	var numbers []string
	for _, partition := range partitions[:min(len(partitions), maxListed+1)] {
		numbers = append(numbers, strconv.Itoa(partition))
	}
	return asPartitions(len(partitions), inWords(numbers))
}

// asPartitions puts the noun before a list of partitions. It returns nothing if there are no partitions.
func asPartitions(count int, numbers string) string {
	switch count {
	case 0:
		return ""
	case 1:
		return "partition " + numbers
	default:
		return "partitions " + numbers
	}
}

func capitalised(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + text[size:]
}

func asSentence(text string) string {
	if text == "" {
		return ""
	}
	return capitalised(strings.TrimSuffix(text, ".")) + "."
}
