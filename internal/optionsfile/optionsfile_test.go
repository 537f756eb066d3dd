package optionsfile_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/optionsfile"
)

func load(t *testing.T, content string) (actors.Options, error) {
	path := filepath.Join(t.TempDir(), "options.yaml")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return optionsfile.Load(path, actors.DefaultOptions())
}

func TestAFileAsPeopleSaveItIsLaidOverTheDefaults(t *testing.T) {
	want := actors.DefaultOptions()
	want.StallTimeout, want.TopicsRequired, want.LagDegradedAt, want.ExecutorSaturation = 15*time.Second, false, 20000, 0.5
	for _, content := range []string{
		"stallTimeout: 15s\ntopicsRequired: false\nlagDegradedAt: 20000\nexecutorSaturation: 0.5\n",
		"\ufeff# ours\r\n---\r\nstallTimeout: '15s'\r\ntopicsRequired: No\r\nlagDegradedAt: 20_000\r\nexecutorSaturation: \".5\"\r\n---\r\n",
		`{"stallTimeout": "15s", "topicsRequired": "FALSE", "lagDegradedAt": 2e4, "executorSaturation": 0.5}`,
	} {
		options, err := load(t, content)
		require.NoError(t, err)
		assert.Equal(t, want, options)
	}
	assert.Len(t, optionsfile.Changed(want, actors.DefaultOptions()), 4)

	options, err := load(t, "# nothing yet\n")
	require.NoError(t, err)
	assert.Equal(t, actors.DefaultOptions(), options)
}

func TestEveryMistakeIsRefusedAtOnce(t *testing.T) {
	_, err := load(t, "maxInFlight: 0\nsampleInterval: abc\nstalTimeout: 1m\nerrorsStored: 0")
	require.Error(t, err)
	assert.Regexp(t, `^.*:2: sampleInterval must be a duration.*
.*:3: unknown key "stalTimeout".*
.*:1: option maxInFlight is 0, and must be >= 1; option errorsStored is 0, and must be 1 to 10000$`, err.Error())
}

func TestAMistakeIsRefusedWithItsLine(t *testing.T) {
	for content, want := range map[string]string{
		"maxInFlight: 9\nstalTimeout: 15s":       `options.yaml:2: unknown key "stalTimeout"; the nearest is "stallTimeout"`,
		"stallTimeout: 15":                       `options.yaml:1: stallTimeout must be a duration with a unit`,
		"stallTimeout:":                          `options.yaml:1: stallTimeout has no value`,
		"maxInFlight: 1.5":                       `options.yaml:1: maxInFlight must be a whole number, and is "1.5"`,
		"maxInFlight: 9\nmaxInFlight: 8":         `options.yaml:2: the key "maxInFlight" is given twice`,
		"maxInFlight: 9\n\nstallTimeout: 1ms":    `options.yaml:3: .*stallTimeout.*1ms.*100ms`,
		"executorSaturation: nan":                `options.yaml:1: .*executorSaturation`,
		"maxInFlight: 9\n---\nstallTimeout: 15s": `options.yaml:3: a second document`,
		"- stallTimeout":                         `options.yaml:1: a document must be a map`,
		"maxInFlight: 9\n\tstallTimeout: 15s":    `options.yaml: yaml: line \d`,
		"```yaml\nmaxInFlight: 9\n```":           `options.yaml: yaml: line 1: found character`,
		"maxInFlight: 9\n```":                    `options.yaml: yaml: line 2: found character`,
		"maxInFlight:\u00a09\nerrorsStored: 8":   `; line 1 has a no-break space`,
	} {
		_, err := load(t, content)
		require.Error(t, err, content)
		assert.Regexp(t, want, err.Error())
	}
	_, err := optionsfile.Load(filepath.Join(t.TempDir(), "absent.yaml"), actors.DefaultOptions())
	assert.ErrorIs(t, err, fs.ErrNotExist)
}
