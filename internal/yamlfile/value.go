package yamlfile

import (
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"

	"github.com/nodehealth/nodehealth/internal/text"
)

// Value is one value of a file. After a mistake, its methods return zero values.
type Value struct {
	file *File
	node *yaml.Node
	name string // what a message calls it: its key, or its list's
}

type entry struct{ key, value Value }

// Readers says what to do with each key that a map may have.
type Readers map[string]func(Value)

func (f *File) value(name string, node *yaml.Node) Value {
	if node.Alias != nil {
		node = node.Alias
	}
	return Value{file: f, node: node, name: name}
}

// Line is where the value starts.
func (v Value) Line() int { return v.node.Line }

// Fail notes a mistake on the value's line.
func (v Value) Fail(format string, args ...any) { v.file.Fail(v.Line(), format, args...) }

// IsNull reports whether the value was left out.
func (v Value) IsNull() bool { return v.node.ShortTag() == "!!null" }

// IsScalar reports whether the value is neither a list nor a map.
func (v Value) IsScalar() bool { return v.node.Kind == yaml.ScalarNode }

func (v Value) is(kind yaml.Kind, wanted string) bool {
	if v.node.Kind != kind && !v.IsNull() {
		v.Fail("%s must be %s", v.name, wanted)
	}
	return v.node.Kind == kind && v.file.err == nil
}

// List reads each item of a list. A list that was left out is empty.
func List[T any](v Value, read func(Value) T) (items []T) {
	if v.is(yaml.SequenceNode, "a list, such as [a, b]") {
		for _, item := range v.node.Content {
			items = append(items, read(v.file.value("an item of "+v.name, item)))
			if v.file.err != nil {
				return nil
			}
		}
	}
	return items
}

// All yields a map's keys and values in order, and then those that "<<" merges into it. It stops at
// the first mistake.
func (v Value) All() iter.Seq2[Value, Value] {
	return func(yield func(Value, Value) bool) {
		for _, e := range v.entries() {
			if v.file.err != nil || !yield(e.key, e.value) {
				return
			}
		}
	}
}

func (v Value) entries() (entries []entry) {
	if !v.is(yaml.MappingNode, "a map, such as {key: value}") {
		return nil
	}
	var merged []entry
	seen := map[string]bool{}
	for pair := range slices.Chunk(v.node.Content, 2) {
		key := v.file.value("a key", pair[0])
		value := v.file.value(key.Text(), pair[1])
		switch {
		case key.node.ShortTag() == "!!merge" && value.node.Kind == yaml.SequenceNode:
			merged = append(merged, slices.Concat(List(value, Value.entries)...)...)
		case key.node.ShortTag() == "!!merge":
			merged = append(merged, value.entries()...)
		case seen[value.name]:
			key.Fail("the key %q is given twice", value.name)
		default:
			seen[value.name] = true
			entries = append(entries, entry{key, value})
		}
	}
	for _, e := range merged {
		if !seen[e.value.name] {
			seen[e.value.name] = true
			entries = append(entries, e)
		}
	}
	return entries
}

// Get returns the value under a key of a map, if it is there.
func (v Value) Get(key string) (Value, bool) {
	for _, value := range v.All() {
		if value.name == key {
			return value, true
		}
	}
	return v, false
}

// Read hands each value of a map to the reader for its key. It refuses any other key, and a map that
// lacks a required one.
func (v Value) Read(readers Readers, required ...string) {
	v.read(readers, false)
	for _, key := range required {
		if _, found := v.Get(key); !found {
			v.Fail("the key %q is missing", key)
		}
	}
}

const maxSetAside = 20

// ReadEach is Read for a map whose keys do not depend on each other, so that it can go on past a mistake.
func (v Value) ReadEach(readers Readers) { v.read(readers, true) }

// Failed reports whether a mistake has stopped the reading.
func (v Value) Failed() bool { return v.file.err != nil }

func (v Value) read(readers Readers, goOn bool) {
	for key, value := range v.All() {
		if read, known := readers[value.name]; known {
			read(value)
		} else {
			key.Unknown("key", slices.Sorted(maps.Keys(readers)))
		}
		if goOn && v.file.err != nil && len(v.file.setAside) < maxSetAside {
			v.file.setAside, v.file.err = append(v.file.setAside, v.file.err), nil
		}
	}
}

// longestWord is how much of a wrong word is compared and shown.
const longestWord = 300

// Text reads a single value as it was written.
func (v Value) Text() string {
	switch {
	case !v.IsScalar():
		v.Fail("%s must be a single value", v.name)
	case v.IsNull():
		v.Fail("%s has no value", v.name)
	}
	return v.node.Value
}

func (v Value) trimmed() string { return strings.TrimSpace(v.Text()) }

// Refuse notes that the value is not what was wanted.
func (v Value) Refuse(wanted string) {
	v.Fail("%s must be %s, and is %q", v.name, wanted, text.Cut(v.node.Value, longestWord))
}

// Bool reads true or false, in any of YAML's spellings.
func (v Value) Bool() bool {
	word := strings.ToLower(v.trimmed())
	if !slices.Contains([]string{"true", "yes", "on", "false", "no", "off"}, word) {
		v.Refuse("true or false")
	}
	return word == "true" || word == "yes" || word == "on"
}

// Int reads a whole number, in base ten even after a leading zero.
func (v Value) Int() int {
	const exact = 1 << 53
	if n, err := strconv.Atoi(v.trimmed()); err == nil {
		return n
	}
	f, err := strconv.ParseFloat(v.trimmed(), 64) // 10_000, 1e4 and 3.0
	if err != nil || f < -exact || f > exact || f != float64(int(f)) {
		v.Refuse("a whole number")
		return 0
	}
	return int(f)
}

// Float reads a number.
func (v Value) Float() float64 {
	f, err := strconv.ParseFloat(v.trimmed(), 64)
	if err != nil {
		v.Refuse("a number")
	}
	return f
}

// Duration reads a length of time as Go writes one.
func (v Value) Duration() time.Duration {
	d, err := time.ParseDuration(v.trimmed())
	if err != nil {
		v.Refuse("a duration with a unit (ms, s, m or h), such as 1m30s")
	}
	return d
}

// Word reads one of the valid words, in any letter case. what names their kind, such as "action".
func Word[T ~string](v Value, what string, valid ...T) T {
	words := make([]string, len(valid))
	for i, word := range valid {
		if strings.EqualFold(v.trimmed(), string(word)) {
			return word
		}
		words[i] = string(word)
	}
	v.Unknown(what, words)
	return ""
}

// Unknown notes that the value is none of the valid words, and names the nearest.
func (v Value) Unknown(what string, valid []string) {
	if v.file.err != nil {
		return
	}
	word := text.Cut(v.Text(), longestWord)
	if len(valid) == 0 {
		v.Fail("unknown %s %q; there is none to choose from", what, word)
		return
	}
	distance := func(to string) int { return levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(to)) }
	nearest := slices.MinFunc(valid, func(a, b string) int { return distance(a) - distance(b) })
	v.Fail("unknown %s %q; the nearest is %q", what, word, nearest)
}
