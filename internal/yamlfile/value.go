package yamlfile

import (
	"iter"
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"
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
