package probes

import (
	"bytes"
	"encoding/json"
	"math"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/messages"
)

func TestAReportReadsAsEncodingJSONWritesIt(t *testing.T) {
	stores := messages.Components{{Name: "<a>", Details: &messages.StoreDetails{LastError: "a & b"}}}
	for _, components := range []messages.Components{nil, {{Name: "ownership"}, {Name: "stores", Components: stores}}} {
		report := &messages.Report{Verdict: messages.Verdict{Message: `,"components":{}`}, Components: components, Evidence: []messages.Evidence{{}}}
		want, err := json.Marshal(report)
		require.NoError(t, err)
		require.Equal(t, string(want)+"\n", string(bytes.Join(encodeReport(report).body, nil)))
	}
}

func TestAReportThatCannotBeWrittenIsAnError(t *testing.T) {
	got := encodeReport(&messages.Report{Components: messages.Components{{Details: &messages.ActorsDetails{StuckFor: messages.Seconds(math.NaN())}}}})
	require.Equal(t, http.StatusInternalServerError, got.code)
	require.Contains(t, string(got.body[0]), "NaN")
}
