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

// String returns the step as a file has it.
func (s Step) String() string { return line(s) }

// String returns the pattern as a file has it.
func (p Pattern) String() string { return line(p) }

func (n Node) node() *yaml.Node {
	m := flowMapping()
	m.setUnlessZero("id", n.ID)
	m.setUnlessZero("state", n.State)
	m.setUnlessZero("standby", n.Standby)
	if !reflect.ValueOf(n.Dispatcher).IsZero() {
		m.set("dispatcher", n.Dispatcher.nodeAs(dispatcherKind))
	}
	if !reflect.ValueOf(n.Drivers).IsZero() {
		m.set("drivers", n.Drivers.nodeAs(poolKind))
	}
	lists := map[*Kind]*yaml.Node{}
	for _, c := range n.Components {
		if lists[c.Kind] == nil {
			lists[c.Kind] = &yaml.Node{Kind: yaml.SequenceNode}
			m.set(c.Kind.key, lists[c.Kind])
		}
		lists[c.Kind].Content = append(lists[c.Kind].Content, c.nodeAs(c.Kind))
	}
	m.setUnlessZero("process", n.Process)
	m.setUnlessZero("critical", n.Critical)
	return (*yaml.Node)(m)
}

func (c *Component) nodeAs(kind *Kind) *yaml.Node {
	if !kind.HasWork() && reflect.DeepEqual(*c, Component{Kind: kind, Name: c.Name}) {
		return encode(c.Name)
	}
	m := flowMapping()
	m.setUnlessZero("name", c.Name)
	writeKeys(m, c, kind.attributes)
	m.setUnlessZero("waitsOn", c.WaitsOn)
	m.setUnlessZero("options", c.Options)
	return (*yaml.Node)(m)
}

func (s Step) node() *yaml.Node {
	m := flowMapping()
	m.set("at", s.At)
	m.setUnlessZero("until", s.Until)
	m.setUnlessZero("do", s.Do)
	writeKeys(m, &s, grammar[s.Do].arguments)
	m.setUnlessZero("expect", s.Expect)
	return (*yaml.Node)(m)
}

func (e *Expect) node() *yaml.Node {
	m := flowMapping()
	writeKeys(m, e, expectKeys)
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
