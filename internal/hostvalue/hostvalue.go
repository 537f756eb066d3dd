// Package hostvalue shows values that belong to the host, without walking them.
//
// fmt would follow a map that holds itself until the stack overflows, or read one that another goroutine
// writes. Either ends the process, and no recover prevents it.
package hostvalue

import (
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"strings"

	"github.com/nodehealth/nodehealth/internal/text"
)

// Describe shows what a value holds directly, much as %+v does. That part is a copy, which nobody can change. What the
// value only refers to, such as a map or a pointer's target, is shown as "<TYPE>".
func Describe(value any) string {
	out := description{trusted: itself}
	out.value(reflect.ValueOf(value))
	return out.String()
}

// DescribeLent is [Describe] for a value that the host does not change until the call returns. It also reads the
// elements of a slice, and calls a String method that can reach no map and no cycle.
func DescribeLent(value any) string {
	out, v := description{trusted: finite}, reflect.ValueOf(value)
	switch {
	case v.Kind() != reflect.Slice || showsItself(v.Type()):
		out.value(v)
	case v.Type().Elem().Kind() == reflect.Uint8: // as numbers, a password in them would escape the mask
		out.Write(v.Bytes()[:min(v.Len(), out.room()+1)])
	default:
		out.elements(v)
	}
	return out.String()
}

type description struct {
	strings.Builder
	trusted reach // how far a String method may be able to get
}

// room returns how much may still be written. That is more than will be kept, so that the mask sees how the last secret
// in the kept part ends.
func (d *description) room() int { return max(text.Window-d.Len(), 0) }

func (d *description) value(v reflect.Value) {
	switch kind := v.Kind(); {
	case kind == reflect.Invalid, kind == reflect.Pointer && v.IsNil():
		d.WriteString("<nil>")
	case kind == reflect.Interface: // it holds a copy too. Each level writes something, so room ends the descent.
		d.value(v.Elem())
	case showsItself(v.Type()):
		d.ownWords(v)
	case kind == reflect.String:
		d.WriteString(v.String()[:min(v.Len(), d.room()+1)])
	case kind == reflect.Bool, v.CanInt(), v.CanUint(), v.CanFloat(), v.CanComplex():
		fmt.Fprint(d, v) // the type has no method that fmt would call
	case kind == reflect.Struct:
		d.fields(v)
	case kind == reflect.Array:
		d.elements(v)
	default:
		fmt.Fprintf(d, "<%s>", v.Type())
	}
}

var showers = []reflect.Type{
	reflect.TypeFor[fmt.Stringer](), reflect.TypeFor[fmt.Formatter](), reflect.TypeFor[error](), reflect.TypeFor[slog.LogValuer](),
}

// showsItself reports whether a type has its own way to be shown. The type may use that way to hide what it holds.
func showsItself(t reflect.Type) bool {
	return t.NumMethod() > 0 && slices.ContainsFunc(showers, t.Implements)
}

func (d *description) ownWords(v reflect.Value) {
	words := "<" + v.Type().String() + ">"
	defer func() {
		_ = recover()
		d.WriteString(words[:min(len(words), d.room()+1)])
	}()
	if !v.CanInterface() || reachOf(v.Type()) > d.trusted {
		return
	}
	switch shower := v.Interface().(type) {
	case error:
		words = shower.Error()
	case fmt.Stringer:
		words = shower.String()
	}
}

func (d *description) fields(v reflect.Value) {
	d.members("{", "}", v.NumField(), func(i int) {
		name := v.Type().Field(i).Name
		d.WriteString(name + ":")
		if text.SecretKey(name) { // afterwards, nothing would say where a value with a space in it ends
			d.WriteString(text.Masked)
		} else {
			d.value(v.Field(i))
		}
	})
}

func (d *description) elements(v reflect.Value) {
	d.members("[", "]", v.Len(), func(i int) { d.value(v.Index(i)) })
}

func (d *description) members(opening, closing string, count int, write func(i int)) {
	d.WriteString(opening)
	for i := 0; i < count && d.room() > 0; i++ {
		if i > 0 {
			d.WriteByte(' ')
		}
		write(i)
	}
	d.WriteString(closing)
}
