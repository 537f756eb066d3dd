package messages

import (
	"encoding/json"
	"math"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// requireAsEncodingJSON compares the writer with reflection. Only Components has a marshaler, and Component has none.
func requireAsEncodingJSON(t *testing.T, c Component) {
	t.Helper()
	want, err := json.Marshal(map[string]Component{c.Name: c})
	require.NoError(t, err)
	got, err := Components{c}.MarshalJSON()
	require.NoError(t, err)
	require.Equal(t, string(want), string(got))
}

// eachField sets one field of a struct at a time and calls check, so that a new field cannot be left out of the JSON.
func eachField(t *testing.T, value reflect.Value, check func()) {
	if _, isTime := value.Interface().(time.Time); value.Kind() == reflect.Struct && !isTime {
		for _, field := range value.Fields() {
			eachField(t, field, check)
		}
		return
	}
	before := reflect.New(value.Type()).Elem()
	before.Set(value)
	defer value.Set(before)
	switch {
	case value.Kind() == reflect.Struct:
		value.Set(reflect.ValueOf(time.Unix(9, 5000).In(time.FixedZone("", 3600))))
	case value.Kind() == reflect.Interface:
		value.Set(reflect.ValueOf(&ConditionDetails{Required: true}))
	case value.Kind() == reflect.Slice && value.Type() == reflect.TypeFor[Components]():
		value.Set(reflect.ValueOf(Components{{Name: "b"}, {Name: "a"}}))
	case value.Kind() == reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 2, 2))
	case value.Kind() == reflect.String:
		value.SetString("text")
	case value.Kind() == reflect.Bool:
		value.SetBool(true)
	default:
		value.Set(reflect.ValueOf(7).Convert(value.Type()))
	}
	check()
}

func TestEachFieldIsWrittenAsEncodingJSONWritesIt(t *testing.T) {
	now := time.Now()
	for _, store := range []*StoreDetails{{}, {FailingOperations: []string{}}, {LastSuccess: now, FailingSince: now, FailingOperations: []string{"a"}}} {
		c := Component{Details: store}
		check := func() { requireAsEncodingJSON(t, c) }
		eachField(t, reflect.ValueOf(&c).Elem(), check)
		eachField(t, reflect.ValueOf(store).Elem(), check)
	}
	requireAsEncodingJSON(t, Component{})
	requireAsEncodingJSON(t, Component{Details: (*StoreDetails)(nil)})
}

func TestEachByteIsEscapedAsEncodingJSONEscapesIt(t *testing.T) {
	for b := range 256 {
		text := "a" + string([]byte{byte(b)})
		for _, text := range []string{text, text + "\u2028é"} {
			requireAsEncodingJSON(t, Component{Name: text, Verdict: Verdict{Message: text}, Details: &StoreDetails{LastError: text, FailingOperations: []string{text}}})
		}
	}
}

func TestWhatJSONCannotHoldIsAnError(t *testing.T) {
	for cause, c := range map[string]Component{
		"NaN":  {Details: &ActorsDetails{StuckFor: Seconds(math.NaN())}},
		"year": {Since: time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC)},
	} {
		_, err := json.Marshal(Components{{Name: "before"}, c, {Name: "after"}})
		require.ErrorContains(t, err, cause)
	}
}
