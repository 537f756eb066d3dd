package optionsfile_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/optionsfile"
)

func FuzzLoad(f *testing.F) {
	f.Add([]byte("stallTimeout: 90s\nmaxInFlight: 512\nexecutorSaturation: 0.75\nobserveOnly: true\n"))
	f.Add([]byte("\xef\xbb\xbfstallTimeout: &a 1m\r\ntrialAfter: *a\r\n<<: {noTrials: yes}\r\n---\r\n"))
	path := filepath.Join(f.TempDir(), "options.yaml")
	f.Fuzz(func(t *testing.T, content []byte) {
		require.NoError(t, os.WriteFile(path, content, 0o600))
		options, err := optionsfile.Load(path, actors.DefaultOptions())
		if err == nil {
			require.NoError(t, options.Validate())
			return
		}
		require.ErrorContains(t, err, path)
		require.NotContains(t, err.Error(), "\x1b")
	})
}
