package scenario

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"
)

// Pattern is what is expected of a detail: a text, a whole list, or some of the fields of a map. The
// zero Pattern matches a detail that is absent or empty.
type Pattern struct {
	Text   string
	List   bool
	Items  []Pattern
	Fields []Field
}

// Field is one key of a map, and what is expected under it.
type Field struct {
	Key     string
	Pattern Pattern
}

func (p Pattern) matches(v reflect.Value) bool {
	v = reflect.Indirect(v)
	switch {
	case len(p.Fields) > 0:
		return v.IsValid() && !slices.ContainsFunc(p.Fields, func(f Field) bool { return !f.Pattern.matches(child(v, f.Key)) })
	case p.List:
		if v.Kind() != reflect.Slice || v.Len() != len(p.Items) {
			return false
		}
		for i, item := range p.Items {
			if !item.matches(v.Index(i)) {
				return false
			}
		}
		return true
	default:
		found := describe(v)
		return found.Text == p.Text && len(found.Items)+len(found.Fields) == 0
	}
}

// child returns the value that the JSON form of v has under a key, or the zero Value.
func child(v reflect.Value, key string) reflect.Value {
	v = reflect.Indirect(v)
	switch v.Kind() {
	case reflect.Map:
		return v.MapIndex(reflect.ValueOf(key))
	case reflect.Struct:
		if field, found := jsonFields(v.Type())[key]; found {
			return v.FieldByIndex(field.Index)
		}
	}
	return reflect.Value{}
}

// describe returns the pattern that spells out v in full.
func describe(v reflect.Value) (p Pattern) {
	var keys []string
	v = reflect.Indirect(v)
	switch v.Kind() {
	case reflect.Invalid:
	case reflect.String:
		p.Text = v.String()
	case reflect.Slice:
		p.List = true
		for _, item := range v.Seq2() {
			p.Items = append(p.Items, describe(item))
		}
	case reflect.Map:
		for key := range v.Seq() {
			keys = append(keys, key.String())
		}
	case reflect.Struct:
		if at, isTime := reflect.TypeAssert[time.Time](v); isTime {
			return Pattern{Text: formatInstant(at)}
		}
		keys = slices.Collect(maps.Keys(jsonFields(v.Type())))
	default:
		p.Text = fmt.Sprint(v)
	}
	slices.Sort(keys)
	for _, key := range keys {
		p.Fields = append(p.Fields, Field{key, describe(child(v, key))})
	}
	return p
}

func formatInstant(at time.Time) string {
	if at.IsZero() {
		return ""
	}
	return at.UTC().Format(time.RFC3339Nano)
}

// fieldsByType saves a lasting expectation from walking the same struct at every tick.
var fieldsByType sync.Map

// jsonFields maps the JSON keys of a struct to its fields, with those of embedded structs.
func jsonFields(t reflect.Type) map[string]reflect.StructField {
	if fields, known := fieldsByType.Load(t); known {
		return fields.(map[string]reflect.StructField)
	}
	fields := map[string]reflect.StructField{}
	for _, field := range reflect.VisibleFields(t) {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" && key != "-" {
			fields[key] = field
		}
	}
	fieldsByType.Store(t, fields)
	return fields
}
