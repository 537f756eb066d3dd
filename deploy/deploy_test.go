//go:build unix

// These tests keep the files in this folder, and the runbook, true of a real ledger.
package deploy_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/internal/testkit/drill"
)

func TestMain(m *testing.M) { drill.Main(m) }

const (
	patience = time.Minute
	pollGap  = 50 * time.Millisecond
)

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

// replaced fails the test if there is nothing to replace, so that no address or path of a real
// deployment is used by mistake.
func replaced(t *testing.T, text, old, with string) string {
	t.Helper()
	require.Contains(t, text, old)
	return strings.ReplaceAll(text, old, with)
}

// flagValue returns the value of --name=value.
func flagValue(t *testing.T, args []string, name string) string {
	t.Helper()
	for _, arg := range args {
		if value, ok := strings.CutPrefix(arg, name+"="); ok {
			return value
		}
	}
	require.FailNow(t, "a flag is missing", "%s is not in %q", name, args)
	return ""
}

func duration(t *testing.T, text string) time.Duration {
	t.Helper()
	d, err := time.ParseDuration(text)
	require.NoError(t, err)
	return d
}
