package peers

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzKnock(f *testing.F) {
	f.Add([]byte("node-1/127.0.0.1:7946"))
	f.Add([]byte("/[::ffff:127.0.0.1%a/b]:0"))
	f.Fuzz(func(t *testing.T, message []byte) {
		if k, valid := parseKnock(message); valid {
			again, valid := parseKnock(k.encode())
			require.True(t, valid)
			require.Equal(t, k, again)
		}
	})
}
