package messages_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/messages"
)

func nested(levels int) []byte {
	return []byte(strings.Repeat(`{"components":{"a":`, levels) + `{}` + strings.Repeat(`}}`, levels))
}

func TestATreeThatIsTooDeepIsRefused(t *testing.T) {
	require.NoError(t, json.Unmarshal(nested(16), new(messages.Report)))
	assert.ErrorContains(t, json.Unmarshal(nested(17), new(messages.Report)), "limit of 16 levels")
	assert.ErrorContains(t, json.Unmarshal(nested(4000), new(messages.Component)), "limit of 16 levels")
}

func FuzzDecodeReport(f *testing.F) {
	f.Add(nested(3))
	f.Add([]byte(`{"components":{"b":null,"node":{"details":{"state":"NEW"},"later":[1],"kind":"node","components":null}}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, second messages.Report
		if json.Unmarshal(data, &first) != nil {
			return
		}
		once, err := json.Marshal(&first)
		if err != nil {
			return // a time that can be read and not written
		}
		require.NoError(t, json.Unmarshal(once, &second))
		twice, err := json.Marshal(&second)
		require.NoError(t, err)
		require.Equal(t, string(once), string(twice))
	})
}
