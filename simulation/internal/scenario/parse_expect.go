package scenario

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/internal/yamlfile"
	"github.com/nodehealth/nodehealth/messages"
)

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
	types := fieldTypes(details)
	types[statusKey], types[reasonKey] = reflect.TypeFor[messages.Status](), reflect.TypeFor[messages.Reason]()
	return Field{Key: path, Pattern: readFields(value, types)}
}

func fieldTypes(structure reflect.Type) map[string]reflect.Type {
	types := map[string]reflect.Type{}
	for key, field := range jsonFields(structure) {
		types[key] = field.Type
	}
	return types
}

// readFields reads a map of some of these fields. If a status is among the fields, a status alone will do for the map.
func readFields(v yamlfile.Value, types map[string]reflect.Type) (p Pattern) {
	if v.IsScalar() && types[statusKey] != nil {
		return ComponentIs("", readStatus(v)).Pattern
	}
	readers := yamlfile.Readers{}
	for key, t := range types {
		readers[key] = func(v yamlfile.Value) { p.Fields = append(p.Fields, Field{key, readPattern(v, t)}) }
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
		return readFields(v, fieldTypes(t))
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
