package scenario

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/nodehealth/nodehealth/internal/yamlfile"
	"github.com/nodehealth/nodehealth/messages"
)

var readAction = oneOf("action", slices.Sorted(maps.Keys(grammar))...)

// stepReader reads the steps of one node.
type stepReader struct {
	node       Node
	components []string
	tree       map[string]reflect.Type
	stores     map[string][]string
}

func newStepReader(node Node) stepReader {
	return stepReader{node: node, components: node.Components(), tree: node.tree(), stores: node.StorePaths()}
}

func (r stepReader) read(v yamlfile.Value) Step {
	step := Step{Line: v.Line()}
	readers := yamlfile.Readers{
		"at":     func(v yamlfile.Value) { step.At = readTime(v) },
		"until":  func(v yamlfile.Value) { step.Until = readTime(v) },
		"do":     func(yamlfile.Value) {}, // first, since it says which other keys there are
		"expect": func(v yamlfile.Value) { step.Expect = r.readExpect(v) },
	}
	if action, found := v.Get("do"); found {
		step.Do = readAction(action)
	}
	needed := []string{"at"}
	for _, a := range grammar[step.Do] {
		readers[a.key] = func(v yamlfile.Value) {
			a.read(v, &step)
			if a.key == component.key {
				r.checkTarget(v, a.parents, step.Do)
			}
		}
		if !a.optional {
			needed = append(needed, a.key)
		}
	}
	v.Read(readers, needed...)

	switch until, lasts := v.Get("until"); {
	case step.Do == "" && step.Expect == nil:
		v.Fail("a step needs do or expect")
	case lasts && step.Expect == nil:
		until.Fail("until goes with expect: end a fault with a step of its own")
	case lasts && step.Until < step.At:
		until.Refuse("no earlier than at")
	case step.Do == GroupOwn:
		r.checkOwned(v, step)
	case step.Wait != Wait{}:
		r.checkWait(v, step)
	}
	r.checkAble(v, step)
	r.checkService(v, step)
	r.checkRequests(v, step)
	return step
}

// checkAble refuses what the target was not declared to be capable of.
func (r stepReader) checkAble(v yamlfile.Value, step Step) {
	n := r.node
	switch {
	case step.Do == StoreExplain:
		if !slices.ContainsFunc(slices.Concat(n.Stores, n.SecondaryStores), func(s Store) bool { return s.Name == step.Target && s.Explains }) {
			v.Fail("%s needs a store that is declared with explains: true", step.Do)
		}
	case step.Do == ConditionFail, step.Do == ConditionHeal:
		if !slices.ContainsFunc(n.Conditions, func(c Gate) bool { return c.Name == step.Target && c.Checked }) {
			v.Fail("%s needs a condition that is declared with checked: true", step.Do)
		}
	case step.Index != nil:
		if size := n.actorsOf(step.Target); *step.Index >= size {
			v.Fail("%s has actors 0 to %d, and not %d", step.Target, size-1, *step.Index)
		}
	}
}

func (n Node) actorsOf(kind string) int {
	for _, a := range slices.Concat(n.Actors, n.System) {
		if a.Name == kind {
			return a.Size()
		}
	}
	return 0
}

func (r stepReader) checkTarget(v yamlfile.Value, parents []string, action Action) {
	if paths := r.components; len(parents) == 0 {
		if r.node.Process && (action == RuntimeWedge || action == RuntimeHeal) {
			paths = append(slices.Clip(paths), messages.PathProcess)
		}
		if !slices.Contains(paths, v.Text()) {
			v.Unknown("target", paths)
		}
		return
	}
	homes := slices.DeleteFunc(slices.Clone(parents), func(parent string) bool {
		path := parent + "/" + v.Text()
		return r.tree[path] != detailsBelow[parent] || path == SystemPath && len(r.node.System) > 0
	})
	if len(homes) > 1 {
		v.Fail("the target %q is in both %s: rename one", v.Text(), strings.Join(homes, " and "))
	}
	if len(homes) > 0 {
		return
	}
	var names []string
	for _, path := range r.components {
		if parent, name, _ := strings.Cut(path, "/"); slices.Contains(parents, parent) {
			names = append(names, name)
		}
	}
	v.Unknown("target", names)
}

func (r stepReader) checkOwned(v yamlfile.Value, step Step) {
	for _, g := range r.node.LeaseGroups {
		if owned := step.Partitions.List; g.Name == step.Target && len(owned) > 0 && slices.Max(owned) >= g.Size() {
			list, _ := v.Get(partitions.key)
			list.Fail("%s has partitions 0 to %d, and not %d", g.Name, g.Size()-1, slices.Max(owned))
		}
	}
}
