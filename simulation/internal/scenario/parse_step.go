package scenario

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/nodehealth/nodehealth/internal/yamlfile"
	"github.com/nodehealth/nodehealth/messages"
)

// stepReader reads the steps of one node.
type stepReader struct {
	node     Node
	declared map[string]*Component
	addable  []string
	tree     map[string]reflect.Type
	stores   map[string][]string
}

func (r stepReader) read(v yamlfile.Value) Step {
	step, targeted := Step{Line: v.Line()}, &Component{}
	if action, found := v.Get("do"); found { // first, since the action says which other keys there are
		step.Do = readAction(action)
	}
	readKeys(v, &step, step.Do.keys(), yamlfile.Readers{"expect": func(v yamlfile.Value) { step.Expect = r.readExpect(v) }})
	if name, found := v.Get(target.name); found {
		targeted = r.findTarget(name, step.Do)
	}

	switch until, lasts := v.Get("until"); {
	case step.Do == "" && step.Expect == nil:
		v.Fail("a step needs do or expect")
	case lasts && step.Expect == nil:
		until.Fail("until goes with expect: end a fault with a step of its own")
	case lasts && step.Until < step.At:
		until.Refuse("no earlier than at")
	case step.Wait != Wait{} && step.Do != StoreCalls: // whose operation, latency and period are not those of a wait
		r.checkWait(v, step)
	}
	r.checkEffect(v, step, targeted)
	return step
}

// findTarget returns the component that a step names. It returns a zero Component if the action takes a whole path.
func (r stepReader) findTarget(v yamlfile.Value, action Action) *Component {
	var found *Component
	for _, kind := range action.Targets() {
		c := r.declared[kind.Path(v.Text())]
		if c != nil && found != nil && c != found {
			v.Fail("the target %q is in both %s and %s: rename one", c.Name, found.Kind.Parent, kind.Parent)
		}
		found = cmp.Or(found, c)
	}
	if found != nil {
		return found
	}
	var valid []string
	for _, c := range r.node.Of(action.Targets()...) {
		valid = append(valid, c.Name)
	}
	if len(action.Targets()) == 0 {
		valid = r.addable
	}
	if r.node.Process && (action == RuntimeWedge || action == RuntimeHeal) {
		valid = append(slices.Clip(valid), messages.PathProcess)
	}
	if !slices.Contains(valid, v.Text()) {
		v.Unknown("target", valid)
	}
	return &Component{}
}

// checkEffect refuses a step that the host could not carry out on its target, or would ignore.
func (r stepReader) checkEffect(v yamlfile.Value, step Step, c *Component) {
	switch do, list := step.Do, step.Partitions.List; {
	case do == StoreExplain && !c.Explains:
		v.Fail("%s needs a store that is declared with explains: true", do)
	case (do == ConditionFail || do == ConditionHeal) && !c.Checked:
		v.Fail("%s needs a condition that is declared with checked: true", do)
	case (do == StoreFail || do == StoreHang || do == StoreSlow || do == StoreHeal) && c.NoProbe:
		v.Fail("%s changes a store's probe, and %s has none: use store.calls", do, c.Name)
	case do == StoreCalls && step.Wait.Place != "" && step.Latency == 0:
		v.Fail("calls that wait need a latency")
	case do == ComponentRemove && strings.HasPrefix(step.Target, Loops.Path("")):
		v.Fail("a loop cannot be removed: use loop.end")
	case do == ListenerBlock && step.Wait.Reports > 0:
		v.Fail("a listener reports no progress")
	case len(list) > 0 && slices.Max(list) >= c.PartitionCount():
		given, _ := v.Get(owned.name)
		given.Fail("%s has partitions 0 to %d, and not %d", c.Name, c.PartitionCount()-1, slices.Max(list))
	case step.Index != nil && *step.Index >= c.Size():
		v.Fail("%s has actors 0 to %d, and not %d", c.Name, c.Size()-1, *step.Index)
	case len(step.Via) > maxVia:
		v.Fail("via has %d actors, which passes the limit of %d", len(step.Via), maxVia)
	case do == ActorRequests: // only a watched system follows requests
		for _, name := range append([]string{step.Target}, step.Via...) {
			if r.node.Find(name, SystemActors).Kind == nil {
				v.Fail("%s needs actors that are declared under system, and %q is not", do, name)
			}
		}
	}
}

// checkWait refuses the arguments of a wait that the host would ignore.
func (r stepReader) checkWait(v yamlfile.Value, step Step) {
	w := step.Wait
	onlyWith := func(places []string, arguments ...key[Step]) {
		for _, argument := range arguments {
			if given, found := v.Get(argument.name); found && !slices.Contains(places, string(w.Place)) {
				given.Fail("%s goes only with waits: %s", argument.name, strings.Join(places, " or "))
			}
		}
	}
	onlyWith([]string{string(InCall), string(Retrying)}, waitStore, waitOperation)
	onlyWith([]string{string(Retrying)}, waitOutcome)
	onlyWith([]string{string(Redialling)}, waitLatency)
	onlyWith([]string{string(Retrying), string(Redialling)}, waitEvery, waitUpTo)

	switch store, named := v.Get(waitStore.name); {
	case named:
		checkStore(store, r.stores)
	case w.Place == InCall || w.Place == Retrying:
		v.Fail("waits: %s needs a store", w.Place)
	}
	switch {
	case w.UpTo != 0 && w.UpTo < w.Every:
		v.Fail("upTo must be no less than every")
	case step.Do == SupervisorRun && step.Result != ResultHang:
		v.Fail("only a run that hangs waits or reports")
	}
}

func (r stepReader) readExpect(v yamlfile.Value) *Expect {
	e := &Expect{}
	readKeys(v, e, expectKeys, yamlfile.Readers{"components": func(v yamlfile.Value) {
		for path, pattern := range v.All() {
			e.Components = append(e.Components, r.readComponent(path, pattern))
		}
	}})
	if e.Ready == nil && e.Live == nil && !e.NeedsReport() {
		v.Fail("the step expects nothing: name ready, live, status, stalls or components")
	}
	return e
}

func (r stepReader) readComponent(key, value yamlfile.Value) Field {
	path := key.Text()
	details, known := r.tree[path]
	if !known {
		key.Unknown("path", slices.Sorted(maps.Keys(r.tree)))
		return Field{}
	}
	fields, verdict := maps.Clone(jsonFields(details)), jsonFields(reflect.TypeFor[messages.Verdict]())
	fields[statusKey], fields[reasonKey] = verdict[statusKey], verdict[reasonKey]
	return Field{Key: path, Pattern: readFields(value, fields)}
}

// readFields reads a map of some of these fields. If a status is among the fields, a status alone will do for the map.
func readFields(v yamlfile.Value, fields map[string]reflect.StructField) (p Pattern) {
	if v.IsScalar() && fields[statusKey].Type != nil {
		return ComponentIs("", readStatus(v)).Pattern
	}
	readers := yamlfile.Readers{}
	for key, field := range fields {
		readers[key] = func(v yamlfile.Value) { p.Fields = append(p.Fields, Field{key, readPattern(v, field.Type)}) }
	}
	v.Read(readers)
	return nonEmpty(v, p)
}

func nonEmpty(v yamlfile.Value, p Pattern) Pattern {
	if len(p.Fields) == 0 {
		v.Fail("an empty map expects nothing")
	}
	return p
}

func readPattern(v yamlfile.Value, t reflect.Type) (p Pattern) {
	switch read := wordReaders[t]; {
	case v.IsNull():
		return Pattern{}
	case read != nil:
		return Pattern{Text: read(v)}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return readPattern(v, t.Elem())
	case reflect.Struct:
		return readFields(v, jsonFields(t))
	case reflect.Slice:
		return Pattern{List: true, Items: yamlfile.List(v, func(v yamlfile.Value) Pattern { return readPattern(v, t.Elem()) })}
	case reflect.Map:
		for key, value := range v.All() {
			p.Fields = append(p.Fields, Field{key.Text(), readPattern(value, t.Elem())})
		}
		return nonEmpty(v, p)
	case reflect.String:
		return Pattern{Text: v.Text()}
	case reflect.Bool:
		return Pattern{Text: fmt.Sprint(v.Bool())}
	case reflect.Float64:
		return Pattern{Text: fmt.Sprint(v.Float())}
	default:
		return Pattern{Text: fmt.Sprint(v.Int())}
	}
}

// wordReaders read the values that can be spelled in several ways, and return the spelling that a report has.
var wordReaders = map[reflect.Type]func(yamlfile.Value) string{
	reflect.TypeFor[messages.Status]():          spelled(readStatus),
	reflect.TypeFor[messages.State]():           spelled(readState),
	reflect.TypeFor[messages.TopicState]():      spelled(readTopicState),
	reflect.TypeFor[messages.Phase]():           spelled(readPhase),
	reflect.TypeFor[messages.SupervisorState](): spelled(oneOf("state", messages.SupervisorStates()...)),
	reflect.TypeFor[messages.Reason]():          readCode[string],
	reflect.TypeFor[messages.StallKind]():       readCode[string],
	reflect.TypeFor[messages.Finding]():         readCode[string],
	reflect.TypeFor[messages.Trend]():           readCode[string],
	reflect.TypeFor[time.Time](): func(v yamlfile.Value) string {
		at, err := time.Parse(time.RFC3339, v.Text())
		if err != nil {
			v.Refuse("a time, such as 2030-01-01T00:00:10Z")
		}
		return formatInstant(at)
	},
}

func spelled[T ~string](read func(yamlfile.Value) T) func(yamlfile.Value) string {
	return func(v yamlfile.Value) string { return string(read(v)) }
}
