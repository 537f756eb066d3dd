package scenario

import (
	"bytes"
	"reflect"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/optionsfile"
)

// Marshal writes a scenario as a file that [Parse] reads back, a step on each line.
func Marshal(s Scenario) []byte {
	document := &mapping{Kind: yaml.MappingNode}
	document.set("name", s.Name)
	document.setUnlessZero("seed", s.Seed)
	if changed := optionsfile.Changed(s.Options, actors.DefaultOptions()); len(changed) > 0 {
		document.set("options", changed)
	}
	document.setUnlessZero("node", s.Node)
	steps := &yaml.Node{Kind: yaml.SequenceNode}
	for _, step := range s.Steps {
		steps.Content = append(steps.Content, encode(step))
	}
	document.set("steps", steps)
	return write((*yaml.Node)(document))
}

// String is the step as it stands in a file.
func (s Step) String() string { return line(s) }

// String is the pattern as it stands in a file.
func (p Pattern) String() string { return line(p) }

func (s Step) node() *yaml.Node {
	m := flowMapping()
	m.set("at", s.At)
	m.setUnlessZero("until", s.Until)
	m.setUnlessZero("do", s.Do)
	for _, a := range grammar[s.Do] {
		if a.optional {
			m.setUnlessZero(a.key, a.value(&s))
		} else {
			m.set(a.key, a.value(&s))
		}
	}
	m.setUnlessZero("expect", s.Expect)
	return (*yaml.Node)(m)
}

func (e *Expect) node() *yaml.Node {
	m := flowMapping()
	m.setUnlessZero("ready", e.Ready)
	m.setUnlessZero("live", e.Live)
	m.setUnlessZero(statusKey, e.Status)
	m.setUnlessZero("stalls", e.Stalls)
	if len(e.Components) > 0 {
		m.set("components", Pattern{Fields: e.Components})
	}
	return (*yaml.Node)(m)
}

func (p Partitions) node() *yaml.Node {
	if p.Share {
		return encode(shareWord)
	}
	return encode(p.List)
}

func (p Pattern) node() *yaml.Node {
	switch {
	case len(p.Fields) > 0:
		m := flowMapping()
		for _, field := range p.Fields {
			m.set(field.Key, field.Pattern)
		}
		return (*yaml.Node)(m)
	case p.List:
		list := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
		for _, item := range p.Items {
			list.Content = append(list.Content, item.node())
		}
		return list
	case p.Text == "":
		return encode(nil)
	}
	// A number or a truth value needs no quotes, since the reader goes by the detail's type.
	if _, err := strconv.ParseFloat(p.Text, 64); err == nil || p.Text == "true" || p.Text == "false" {
		return &yaml.Node{Kind: yaml.ScalarNode, Value: p.Text}
	}
	return encode(p.Text)
}

// mapping is a YAML map that keeps its keys in the order given.
type mapping yaml.Node

func flowMapping() *mapping { return &mapping{Kind: yaml.MappingNode, Style: yaml.FlowStyle} }

func (m *mapping) set(key string, value any) {
	m.Content = append(m.Content, encode(key), encode(value))
}

func (m *mapping) setUnlessZero(key string, value any) {
	if !reflect.ValueOf(value).IsZero() {
		m.set(key, value)
	}
}

func encode(value any) *yaml.Node {
	switch value := value.(type) {
	case *yaml.Node:
		return value
	case interface{ node() *yaml.Node }:
		return value.node()
	case time.Duration:
		return encode(Format(value))
	case string:
		if strings.ContainsFunc(value, func(r rune) bool { return !strconv.IsPrint(r) }) {
			return &yaml.Node{Kind: yaml.ScalarNode, Value: value, Style: yaml.DoubleQuotedStyle}
		}
	}
	node := &yaml.Node{}
	must(node.Encode(value))
	node.Style |= yaml.FlowStyle
	return node
}

func line(value any) string { return strings.TrimSuffix(string(write(encode(value))), "\n") }

func write(node *yaml.Node) []byte {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	must(encoder.Encode(node))
	must(encoder.Close())
	return out.Bytes()
}

// must is for the encoder, which fails only on types that a scenario does not hold.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
