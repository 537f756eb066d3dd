package scenario

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nodehealth/nodehealth/messages"
)

const (
	statusKey = "status"
	reasonKey = "reason"
)

// Expect is what must hold at a step. A field that is zero is not checked.
type Expect struct {
	Ready, Live *bool
	Status      messages.Status
	Stalls      *[]messages.StallKind
	Components  []Field // each key is a path, and each pattern has fields
}

// ComponentIs returns the expectation that the component at a path has this status.
func ComponentIs(path string, status messages.Status) Field {
	return Field{path, Pattern{Fields: []Field{{statusKey, Pattern{Text: string(status)}}}}}
}

// Mismatch is one way in which an expectation failed.
type Mismatch struct {
	What            string // such as "ready" or "stores/events status"
	Expected, Found string
}

func (m Mismatch) String() string {
	return fmt.Sprintf("expected %s %s, found %s", m.What, m.Expected, m.Found)
}

// NeedsReport reports whether checking the expectation takes a health report, and not only the plain probes.
func (e *Expect) NeedsReport() bool {
	return e.Status != "" || e.Stalls != nil || len(e.Components) > 0
}

// Check compares the expectation with the plain probes' answers and with a report. The report may be nil unless
// [Expect.NeedsReport] is true.
func (e *Expect) Check(ready, live bool, report *messages.Report) (mismatches []Mismatch) {
	differs := func(what string, expected, found any) {
		mismatches = append(mismatches, Mismatch{what, fmt.Sprint(expected), fmt.Sprint(found)})
	}
	if e.Ready != nil && *e.Ready != ready {
		differs("ready", *e.Ready, ready)
	}
	if e.Live != nil && *e.Live != live {
		differs("live", *e.Live, live)
	}
	if e.Status != "" && e.Status != report.Status {
		differs(statusKey, e.Status, explain(report.Verdict))
	}
	if e.Stalls != nil {
		if found := report.Find(messages.PathLiveness).Details.(*messages.LivenessDetails).Stalls; !slices.Equal(*e.Stalls, found) {
			differs("stalls", describe(reflect.ValueOf(e.Stalls)), describe(reflect.ValueOf(found)))
		}
	}
	for _, expected := range e.Components {
		mismatches = append(mismatches, checkComponent(expected, report.Find(expected.Key))...)
	}
	return mismatches
}

func checkComponent(expected Field, found *messages.Component) (mismatches []Mismatch) {
	if found == nil {
		return []Mismatch{{expected.Key, expected.Pattern.String(), "no such component"}}
	}
	for _, field := range expected.Pattern.Fields {
		var value reflect.Value
		switch field.Key {
		case statusKey:
			value = reflect.ValueOf(&found.Status)
		case reasonKey:
			value = reflect.ValueOf(&found.Reason)
		default:
			value = child(reflect.ValueOf(found.Details), field.Key)
		}
		if field.Pattern.matches(value) {
			continue
		}
		shown := describe(value).String()
		if field.Key == statusKey {
			shown = explain(found.Verdict)
		}
		mismatches = append(mismatches, Mismatch{expected.Key + " " + field.Key, field.Pattern.String(), shown})
	}
	return mismatches
}

func explain(v messages.Verdict) string {
	if v.Reason == "" {
		return cmp.Or(string(v.Status), "none")
	}
	return fmt.Sprintf("%s (%s)", v.Status, v.Reason)
}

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
		return v.Kind() == reflect.Slice && slices.EqualFunc(p.Items, items(v), Pattern.matches)
	default:
		found := describe(v)
		return found.Text == p.Text && len(found.Items)+len(found.Fields) == 0
	}
}

func items(list reflect.Value) (all []reflect.Value) {
	for _, item := range list.Seq2() {
		all = append(all, item)
	}
	return all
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
		for _, item := range items(v) {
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
