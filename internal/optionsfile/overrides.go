package optionsfile

import (
	"reflect"
	"slices"

	"github.com/nodehealth/nodehealth/internal/yamlfile"
)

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

// Apply lays them over options.
func (o Overrides[O]) Apply(options *O) {
	for name, field := range fields(options) {
		if value, given := o[name]; given {
			field.Set(reflect.ValueOf(value))
		}
	}
}

// Keys are the names of all the options.
func Keys[O Options]() (keys []string) {
	for name := range fields(new(O)) {
		keys = append(keys, name)
	}
	return keys
}
