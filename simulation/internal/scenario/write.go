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
	var m mapping
	m.set("name", s.Name)
	m.setUnlessZero("seed", s.Seed)
	if changed := optionsfile.Changed(s.Options, actors.DefaultOptions()); len(changed) > 0 {
		m.set("options", changed)
	}
	m.setUnlessZero("node", s.Node)
	m.set("steps", sequence(s.Steps, 0))
	return write(&yaml.Node{Kind: yaml.MappingNode, Content: m})
}

// String returns the step as a file has it.
func (s Step) String() string { return line(s) }

// String returns the pattern as a file has it.
func (p Pattern) String() string { return line(p) }

// Format writes a duration as a person would in a scenario: 1h5s, and not 1h0m5s.
func Format(d time.Duration) string {
	s := d.String()
	if strings.HasSuffix(s, "m0s") {
		s = strings.TrimSuffix(s, "0s")
	}
	return strings.Replace(s, "h0m", "h", 1)
}

func (n Node) encode() *yaml.Node {
	m := writeKeys(&n, nodeKeys)
	m.setUnlessZero("dispatcher", n.Dispatcher.attributes(Dispatchers))
	m.setUnlessZero("drivers", n.Drivers.attributes(Pools))
	written := map[*Kind]bool{}
	for _, c := range n.Components {
		if !written[c.Kind] {
			written[c.Kind] = true
			m.set(c.Kind.key, sequence(n.Of(c.Kind), yaml.FlowStyle))
		}
	}
	m.setUnlessZero("process", n.Process)
	m.setUnlessZero("critical", n.Critical)
	return m.encode()
}

func (c *Component) encode() *yaml.Node {
	attributes := c.attributes(c.Kind)
	if attributes == nil && !c.Kind.HasWork() {
		return encode(c.Name)
	}
	return append(mapping{encode("name"), encode(c.Name)}, attributes...).encode()
}

func (c *Component) attributes(kind *Kind) mapping {
	m := writeKeys(c, kind.attributes)
	m.setUnlessZero("waitsOn", c.WaitsOn)
	m.setUnlessZero("options", c.Options)
	return m
}

func (s Step) encode() *yaml.Node {
	m := writeKeys(&s, s.Do.keys())
	m.setUnlessZero("expect", s.Expect)
	return m.encode()
}

func (e *Expect) encode() *yaml.Node {
	m := writeKeys(e, expectKeys)
	m.setUnlessZero("components", Pattern{Fields: e.Components})
	return m.encode()
}

func (p Partitions) encode() *yaml.Node {
	if p.Share {
		return encode(shareWord)
	}
	return encode(p.List)
}

func (p Pattern) encode() *yaml.Node {
	switch _, notNumber := strconv.ParseFloat(p.Text, 64); {
	case len(p.Fields) > 0:
		var m mapping
		for _, field := range p.Fields {
			m.set(field.Key, field.Pattern)
		}
		return m.encode()
	case p.List:
		return sequence(p.Items, yaml.FlowStyle)
	case p.Text == "":
		return encode(nil)
	case notNumber == nil, p.Text == "true", p.Text == "false": // these need no quotes, since the reader goes by the detail's type
		return &yaml.Node{Kind: yaml.ScalarNode, Value: p.Text}
	default:
		return encode(p.Text)
	}
}

// mapping is the keys and values of a YAML map, in the order in which they were added.
type mapping []*yaml.Node

func (m mapping) encode() *yaml.Node {
	return &yaml.Node{Kind: yaml.MappingNode, Style: yaml.FlowStyle, Content: m}
}

func (m *mapping) set(key string, value any) { *m = append(*m, encode(key), encode(value)) }

func (m *mapping) setUnlessZero(key string, value any) {
	if !reflect.ValueOf(value).IsZero() {
		m.set(key, value)
	}
}

func sequence[T any](items []T, style yaml.Style) *yaml.Node {
	list := &yaml.Node{Kind: yaml.SequenceNode, Style: style}
	for _, item := range items {
		list.Content = append(list.Content, encode(item))
	}
	return list
}

func encode(value any) *yaml.Node {
	switch value := value.(type) {
	case *yaml.Node:
		return value
	case interface{ encode() *yaml.Node }:
		return value.encode()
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
