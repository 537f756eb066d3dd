// Package optionsfile reads the runtime's options from YAML, for the commands and for scenarios.
package optionsfile

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/nodehealth/nodehealth/internal/yamlfile"
)

// Options is a struct of durations, numbers and flags, each named by its yaml tag.
type Options interface{ Validate() error }

// Load reads a file that maps option names to values. The options that the file leaves out keep their defaults. An
// unknown key and an invalid value are refused, with the file and line.
func Load[O Options](path string, defaults O) (O, error) {
	var none O
	file, err := yamlfile.Read(path)
	if err != nil {
		return none, err
	}
	options := defaults
	for i, document := range file.Documents {
		if i > 0 {
			document.Fail("a second document begins here, and the options must be in one")
		}
		options = Decode(document, defaults)
	}
	if err := file.Err(); err != nil {
		return none, err
	}
	return options, nil
}

// Decode lays a map of options over the defaults, and notes any mistake in the map's file.
func Decode[O Options](value yamlfile.Value, defaults O) O {
	options, overrides := defaults, Overrides[O]{}
	value.ReadEach(overrides.readers())
	overrides.check(value, defaults)
	overrides.Apply(&options)
	return options
}

// Overrides are some of the options, by name. Each value has the type of its option.
type Overrides[O Options] map[string]any

// DecodeOverrides reads a map of some options, which must be valid when laid over base. If any options are named as
// allowed, it refuses the others. It returns nil for an empty map.
func DecodeOverrides[O Options](value yamlfile.Value, base O, allowed ...string) Overrides[O] {
	overrides := Overrides[O]{}
	readers := overrides.readers()
	maps.DeleteFunc(readers, func(name string, _ func(yamlfile.Value)) bool {
		return allowed != nil && !slices.Contains(allowed, name)
	})
	value.Read(readers)
	overrides.check(value, base)
	if len(overrides) == 0 {
		return nil
	}
	return overrides
}

// readers returns a reader for each option, which adds the option to the overrides.
func (o Overrides[O]) readers() yamlfile.Readers {
	readers := yamlfile.Readers{}
	for name, field := range fields(new(O)) {
		readers[name] = func(v yamlfile.Value) {
			set(field, v)
			if !v.Failed() { // or its zero would be refused as well
				o[name] = field.Interface()
			}
		}
	}
	return readers
}

// check notes a mistake unless the overrides, which were read from given, are valid when laid over base.
func (o Overrides[O]) check(given yamlfile.Value, base O) {
	o.Apply(&base)
	if err := base.Validate(); err != nil {
		culprit(given, err).Fail("%s", strings.ReplaceAll(err.Error(), "\n", "; "))
	}
}

// culprit is the given option that the error names first.
func culprit(options yamlfile.Value, err error) yamlfile.Value {
	for word := range strings.FieldsSeq(err.Error()) {
		if value, given := options.Get(strings.Trim(word, `:,"`)); given {
			return value
		}
	}
	return options
}

func set(field reflect.Value, v yamlfile.Value) {
	switch {
	case field.Type() == reflect.TypeFor[time.Duration]():
		field.SetInt(int64(v.Duration()))
	case field.CanInt():
		field.SetInt(int64(v.Int()))
	case field.CanFloat():
		field.SetFloat(v.Float())
	default:
		field.SetBool(v.Bool())
	}
}

// Apply sets the overridden fields of options.
func (o Overrides[O]) Apply(options *O) {
	for name, value := range o {
		fields(options)[name].Set(reflect.ValueOf(value))
	}
}

// Changed returns the options that differ from their defaults.
func Changed[O Options](options, defaults O) Overrides[O] {
	changed, usual := Overrides[O]{}, fields(&defaults)
	for name, field := range fields(&options) {
		if !field.Equal(usual[name]) {
			changed[name] = field.Interface()
		}
	}
	return changed
}

// fields returns the field of each option, by the option's name.
func fields[O Options](options *O) map[string]reflect.Value {
	named := map[string]reflect.Value{}
	for field, value := range reflect.ValueOf(options).Elem().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		named[name] = value
	}
	return named
}
