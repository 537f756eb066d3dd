package reportjson_test

import (
	"encoding/json"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/probes/internal/reportjson"
)

func reportOf(stores ...messages.Component) *messages.Report {
	return &messages.Report{
		Node:    "a",
		Verdict: messages.Verdict{Message: `,"components":{}`},
		Components: messages.Components{
			{Name: "ownership"},
			{Name: "stores", Components: stores},
			{Name: "subscriptions", Components: messages.Components{{Name: "<group>", Components: stores}}},
		},
		Evidence: []messages.Evidence{{}},
	}
}

func store(name string) messages.Component {
	return messages.Component{Name: name, Kind: messages.KindStore, Since: time.Unix(9, 0).UTC(), Details: &messages.StoreDetails{LastError: name + " & co"}}
}

func TestEachReportReadsAsEncodingJSONWritesIt(t *testing.T) {
	var encoder reportjson.Encoder
	stores := []messages.Component{store("a"), store("b"), store("c")}
	for _, change := range []func(){
		func() {},
		func() {},
		func() { stores[0].Details = &messages.StoreDetails{Failures: 12345} },
		func() { stores[1].Status = messages.Degraded },
		func() { stores[1].Since = stores[1].Since.In(time.FixedZone("", 3600)) },
		func() { stores[2].Name = "d" },
		func() { stores[2].Kind = "" },
		func() { stores[2].Details = nil },
		func() { stores = append([]messages.Component{store("first")}, stores[1:]...) },
		func() { stores = nil },
	} {
		stores = slices.Clone(stores)
		change()
		report := reportOf(stores...)
		want, err := json.Marshal(report)
		require.NoError(t, err)
		got, err := encoder.Encode(report)
		require.NoError(t, err)
		require.Equal(t, string(want)+"\n", string(got))
	}
}

func TestAReportThatCannotBeWrittenSpoilsNoLaterOne(t *testing.T) {
	var encoder reportjson.Encoder
	good := reportOf(store("a"))
	want, err := encoder.Encode(good)
	require.NoError(t, err)

	_, err = encoder.Encode(reportOf(store("b"), messages.Component{Details: &messages.ActorsDetails{StuckFor: messages.Seconds(math.NaN())}}, store("c")))
	require.ErrorContains(t, err, "NaN")
	got, err := encoder.Encode(good)
	require.NoError(t, err)
	require.Equal(t, string(want), string(got))
}

func TestAnUnchangedLeafIsNotEncodedAgain(t *testing.T) {
	var encoder reportjson.Encoder
	leaf := store("a")
	first, err := encoder.Encode(reportOf(leaf))
	require.NoError(t, err)
	leaf.Details.(*messages.StoreDetails).Failures = 1 // which only encoding it would show
	second, err := encoder.Encode(&messages.Report{Components: messages.Components{leaf}})
	require.NoError(t, err)
	require.Contains(t, string(first), `"failures":0`)
	require.Contains(t, string(second), `"failures":0`)
}
