// Package optionsfile reads the runtime's options from YAML, for the commands and for scenarios.
package optionsfile

import (
	"iter"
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
	options := defaults
	readers := yamlfile.Readers{}
	for name, field := range fields(&options) {
		readers[name] = func(v yamlfile.Value) {
			read := reflect.New(field.Type()).Elem()
			set(read, v)
			if !v.Failed() { // or its zero would be refused as well
				field.Set(read)
			}
		}
	}
	value.ReadEach(readers)
	validate(value, options)
	return options
}

func validate(given yamlfile.Value, options Options) {
	if err := options.Validate(); err != nil {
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

// Changed maps the name of each option that differs from its default to its value, ready to be
// written as YAML.
func Changed[O Options](options, defaults O) map[string]any {
	changed := map[string]any{}
	for name, field := range fields(&options) {
		changed[name] = field.Interface()
	}
	for name, field := range fields(&defaults) {
		if changed[name] == field.Interface() {
			delete(changed, name)
		}
	}
	return changed
}

func fields[O Options](options *O) iter.Seq2[string, reflect.Value] {
	return func(yield func(string, reflect.Value) bool) {
		for field, value := range reflect.ValueOf(options).Elem().Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
			if !yield(name, value) {
				return
			}
		}
	}
}

// Overrides are some of the options, by name. Each value has the type of its option.
type Overrides[O Options] map[string]any

// DecodeOverrides reads a map of some of the allowed options, which must be valid when laid over base.
func DecodeOverrides[O Options](value yamlfile.Value, base O, allowed []string) (overrides Overrides[O]) {
	readers := yamlfile.Readers{}
	for name, field := range fields(&base) {
		if !slices.Contains(allowed, name) {
			continue
		}
		readers[name] = func(v yamlfile.Value) {
			set(field, v)
			if overrides == nil {
				overrides = Overrides[O]{}
			}
			overrides[name] = field.Interface()
		}
	}
	value.Read(readers)
	validate(value, base)
	return overrides
}

// Apply sets the overridden fields of options.
func (o Overrides[O]) Apply(options *O) {
	for name, field := range fields(options) {
		if value, given := o[name]; given {
			field.Set(reflect.ValueOf(value))
		}
	}
}

// Keys returns the names of all the options.
func Keys[O Options]() (keys []string) {
	for name := range fields(new(O)) {
		keys = append(keys, name)
	}
	return keys
}
