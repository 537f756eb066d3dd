package scenario

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/optionsfile"
	"github.com/nodehealth/nodehealth/internal/text"
	"github.com/nodehealth/nodehealth/internal/yamlfile"
	"github.com/nodehealth/nodehealth/messages"
)

// Load reads the scenarios of a file. An error names the file and the line.
func Load(path string) ([]Scenario, error) { return readAll(yamlfile.Read(path)) }

// Parse reads the scenarios in data, as [Load] does. An error calls the file by this name.
func Parse(name string, data []byte) ([]Scenario, error) { return readAll(yamlfile.Parse(name, data)) }

func readAll(file *yamlfile.File, parseErr error) (scenarios []Scenario, _ error) {
	if parseErr != nil {
		return nil, parseErr
	}
	if len(file.Documents) == 0 {
		file.Fail(1, "the file holds no scenario, and so expects nothing")
	}
	for i, document := range file.Documents {
		s := Scenario{File: file.Name, Line: document.Line(), Name: fmt.Sprint("scenario ", i+1), Options: actors.DefaultOptions()}
		document.Read(yamlfile.Readers{
			"name":    func(v yamlfile.Value) { s.Name = v.Text() },
			"seed":    func(v yamlfile.Value) { s.Seed = readSeed(v) },
			"options": func(v yamlfile.Value) { s.Options = optionsfile.Decode(v, actors.DefaultOptions()) },
			// These two are read below. The node needs the options and the steps need the node, in whatever order they come.
			"node":  func(yamlfile.Value) {},
			"steps": func(yamlfile.Value) {},
		})
		if node, found := document.Get("node"); found {
			s.Node = readNode(node, s.Options)
		}
		if steps, found := document.Get("steps"); found {
			reader := stepReader{s.Node, s.Node.ByPath(), s.Node.Addable(), s.Node.tree(), s.Node.StorePaths()}
			s.Steps = yamlfile.List(steps, reader.read)
		}
		if file.Err() != nil {
			break
		}
		checkCourse(file, s)
		scenarios = append(scenarios, s)
	}
	if err := file.Err(); err != nil {
		return nil, err
	}
	return scenarios, nil
}

// nodeReader reads the node of a scenario that has these options.
type nodeReader struct {
	Node
	options actors.Options
	// These name components, which may come later in the file. So they are checked last.
	awaited, critical []yamlfile.Value
}

func readNode(v yamlfile.Value, options actors.Options) Node {
	r := &nodeReader{options: options}
	readers := yamlfile.Readers{
		"process":    func(v yamlfile.Value) { r.Process = v.Bool() },
		"critical":   func(v yamlfile.Value) { r.Critical = yamlfile.List(v, notedIn(&r.critical)) },
		"dispatcher": func(v yamlfile.Value) { r.readAttributes(v, Dispatchers, &r.Dispatcher, yamlfile.Readers{}) },
		"drivers":    func(v yamlfile.Value) { r.readAttributes(v, Pools, &r.Drivers, yamlfile.Readers{}) },
	}
	for _, kind := range append(addedSingly, SystemActors, CommandGroups) {
		readers[kind.key] = func(v yamlfile.Value) { r.Components = append(r.Components, r.readList(v, kind)...) }
	}
	readKeys(v, &r.Node, nodeKeys, readers)
	r.check(v)
	return r.Node
}

// notedIn returns a reader of text that also keeps the value, whose line a later check may need.
func notedIn(values *[]yamlfile.Value) func(yamlfile.Value) string {
	return func(v yamlfile.Value) string {
		*values = append(*values, v)
		return v.Text()
	}
}

// readList reads the components of one kind. Each is a map with a name, or a name alone.
func (r *nodeReader) readList(list yamlfile.Value, kind *Kind) []Component {
	taken := map[string]bool{}
	return yamlfile.List(list, func(v yamlfile.Value) Component {
		c := Component{Kind: kind}
		name := func(v yamlfile.Value) {
			c.Name = kind.readName(v)
			if taken[c.Name] {
				v.Fail("the name %q is given twice", c.Name)
			}
			taken[c.Name] = true
		}
		if v.IsScalar() || kind.overridable == nil {
			name(v)
		} else {
			r.readAttributes(v, kind, &c, yamlfile.Readers{"name": name}, "name")
		}
		if kind == Supervisors && c.Name == "errors" {
			v.Fail(`a supervisor may not be called "errors"`)
		}
		return c
	})
}

func (k *Kind) readName(v yamlfile.Value) string {
	if k != Subscriptions {
		return readName(v)
	}
	if group, name, _ := strings.Cut(v.Text(), "/"); !text.ValidName(group) || !text.ValidName(name) {
		v.Refuse("two names, as in group/name")
	}
	return v.Text()
}

func (r *nodeReader) readAttributes(v yamlfile.Value, kind *Kind, c *Component, readers yamlfile.Readers, needed ...string) {
	base := r.options
	if kind != LeaseGroups {
		base.ReconcileTimeout = 0 // the node's may be above this component's stall timeout
	}
	readers["options"] = func(v yamlfile.Value) {
		c.Options = optionsfile.DecodeOverrides(v, base, append([]string{"errorsStored"}, kind.overridable...)...)
	}
	if kind.HasWork() {
		readers["waitsOn"] = func(v yamlfile.Value) { c.WaitsOn = new(yamlfile.List(v, notedIn(&r.awaited))) }
	}
	readKeys(v, c, kind.attributes, readers, needed...)

	if c.Sheds && c.Limit == 0 {
		v.Fail("a pool that sheds needs a limit")
	}
	if c.NoProbe && !c.Dependency {
		v.Fail("only a dependency can do without a probe")
	}
	for _, option := range ofWork() {
		if c.Options[option] != nil && !c.Critical && (kind == Supervisors || kind == Conditions) {
			v.Fail("%s can be overridden only for one that is critical", option)
		}
	}
}

// check refuses what no single component shows to be wrong.
func (r *nodeReader) check(v yamlfile.Value) {
	systemKinds, otherKinds := r.Paths(SystemActors), r.Paths(Actors)
	if len(systemKinds) > 0 && slices.Contains(slices.Concat(systemKinds, otherKinds), SystemPath) {
		v.Fail("%s is the path of the actor system itself: rename that kind of actor", SystemPath)
	}
	for _, path := range systemKinds {
		if slices.Contains(otherKinds, path) {
			v.Fail("%s is in both actors and system: rename one", path)
		}
	}
	count, stores := 0, r.StorePaths()
	for _, c := range r.Components {
		count += c.Size()
	}
	if count > MaxComponents {
		v.Fail("%d components pass the limit of %d", count, MaxComponents)
	}
	for _, name := range r.awaited {
		checkStore(name, stores)
	}
	mayBeCritical := r.Paths(Subscriptions)
	if r.Process {
		mayBeCritical = slices.Insert(mayBeCritical, 0, messages.PathProcess)
	}
	for _, path := range r.critical {
		if !slices.Contains(mayBeCritical, path.Text()) {
			path.Unknown("component", mayBeCritical)
		}
	}
}

// checkStore refuses a name unless exactly one store has it.
func checkStore(name yamlfile.Value, stores map[string][]string) {
	switch paths := stores[name.Text()]; {
	case name.Failed():
	case len(paths) == 0:
		name.Unknown("store", slices.Sorted(maps.Keys(stores)))
	case len(paths) > 1:
		name.Fail("the store %q may be %s: rename one", name.Text(), strings.Join(paths, " or "))
	}
}
