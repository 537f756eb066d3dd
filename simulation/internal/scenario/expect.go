package scenario

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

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
			differs("stalls", describe(reflect.ValueOf(*e.Stalls)), describe(reflect.ValueOf(found)))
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
