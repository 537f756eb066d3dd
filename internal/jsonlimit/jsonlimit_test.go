package jsonlimit

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func list(element string) string {
	return "[" + strings.Repeat(element+",", 100_000) + element + "]"
}

func TestWhatIsPastALimitIsRefused(t *testing.T) {
	for input, want := range map[string]string{
		strings.Repeat("[", maxDepth+1):               "deeper than the limit of 32",
		`{"` + strings.Repeat("k", maxKey) + `" : 1}`: "key longer than the limit",
		list("{}"):   "more records",
		list("0"):    "more records",
		list("null"): "more records",
		list(`""`):   "more records",
		list("[]"):   "more records",
		"{" + strings.Repeat(`"":{},`, 100_000) + `"":1}`: "more records",
	} {
		err := Unmarshal([]byte(input), new(json.RawMessage))
		assert.ErrorAs(t, err, new(Error), "%.20s", input)
		assert.ErrorContains(t, err, want, "%.20s", input)
	}
}

func TestWhatANodeWritesPasses(t *testing.T) {
	partitions := make([]int, maxPartitions)
	for i := range partitions {
		partitions[i] = i
	}
	groups, err := json.Marshal([][]int{partitions, partitions, partitions})
	require.NoError(t, err)
	for _, input := range []string{
		string(groups), list(`{"status":"UP","reason":"x"}`),
		strings.Repeat("[", maxDepth) + strings.Repeat("]", maxDepth), `{"text":"\"` + strings.Repeat("[{:", 100_000) + `\\"}`,
	} {
		assert.NoError(t, Unmarshal([]byte(input), new(json.RawMessage)), "%.20s", input)
	}
}

// FuzzTokens holds the tokens of valid JSON to those of encoding/json.
func FuzzTokens(f *testing.F) {
	f.Add([]byte(`{"a\"":[1, -2e3,null,{"\\":"]"}]}`))
	f.Add([]byte(`]}"\`))
	f.Fuzz(func(t *testing.T, data []byte) {
		_ = check(data)
		if !json.Valid(data) {
			return
		}
		decoder := json.NewDecoder(strings.NewReader(string(data)))
		decoder.UseNumber()
		for token, rest := next(data); len(token) > 0; token, rest = next(rest) {
			if token[0] != ',' && token[0] != ':' {
				_, err := decoder.Token()
				require.NoError(t, err)
				require.EqualValues(t, len(data)-len(rest), decoder.InputOffset())
			}
		}
	})
}
