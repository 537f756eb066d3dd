package command

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/internal/exit"
	"github.com/nodehealth/nodehealth/simulation/internal/suite"
)

// invoke runs "nodehealth sim" in a folder that holds these files, and returns all that it would print.
func invoke(t *testing.T, files map[string]string, args ...string) (code int, output string) {
	t.Chdir(t.TempDir())
	for name, content := range files {
		require.NoError(t, os.WriteFile(name, []byte(content), 0o600))
	}
	var out strings.Builder
	command := New()
	command.SilenceErrors, command.SilenceUsage = true, true
	command.SetOut(&out)
	command.SetArgs(args)
	code, message := exit.Resolve(command.ExecuteContext(t.Context()), exit.Failure)
	if message != nil {
		out.WriteString(message.Error())
	}
	return code, out.String()
}

func TestRunPrintsEachScenarioAndChoosesTheExitCode(t *testing.T) {
	files := map[string]string{
		"good.yaml":    "name: \"all is \\e[2Jwell\"\nsteps: [{at: 1s, expect: {live: true}}]",
		"wrong.yaml":   "name: wishful\nseed: 4\nsteps:\n  - {at: 1s, until: 1h, expect: {live: true}}\n  - {at: 1m, do: fatal}",
		"invalid.yaml": "steps:\n  - {at: 1s, do: fatl}",
	}
	const good = "ok   all is \\x1b[2Jwell\n"
	for _, c := range []struct {
		args   string
		code   int
		output string
	}{
		{"run good.yaml --seeds 3", 0, good + "1 passed, 0 failed\n"},
		{"run wrong.yaml good.yaml", 1, "FAIL wishful (seed: 4)\n     wrong.yaml:4: at 1m1s: expected live true, found false\n" + good + "1 passed, 1 failed\n"},
		{"run good.yaml invalid.yaml", 2, `invalid.yaml:2: unknown action "fatl"; the nearest is "fatal"`},
		{"run good.yaml --seeds 0", 2, "--seeds must be at least 1, and is 0"},
		{"rnu", 2, `unknown command "rnu" for "sim"`},
	} {
		code, output := invoke(t, files, strings.Fields(c.args)...)
		assert.Equal(t, c.code, code, c.args)
		assert.Equal(t, c.output, output, c.args)
	}
}

// The suite's own package runs it, and scripts/soak runs it through this command.
func TestRunWithNoFileLoadsTheBuiltInSuite(t *testing.T) {
	builtIn, err := suite.Load()
	require.NoError(t, err)
	loaded, err := load(nil)
	require.NoError(t, err)
	require.NotEmpty(t, loaded)
	assert.Equal(t, builtIn, loaded)
}

func TestWhatifPrintsATableForAnOptionsFile(t *testing.T) {
	files := map[string]string{"short.yaml": "stallTimeout: 15s", "typo.yaml": "stallTimout: 15s"}
	code, output := invoke(t, files, "whatif", "--options", "short.yaml", "--failure-threshold", "1", "--nodes", "8")
	assert.Zero(t, code)
	assert.Regexp(t, `store blip of 5s +never +never +-\nstore outage of 30m +20s +never +30m10s\n`, output)
	assert.Regexp(t, `kernel stall +20s +20s +after the restart\n`, output)

	assert.Regexp(t, `cures it +8 +without +8 +0 \(0%\) +\d+s\ncures it +8 +with +8 +6 \(75%\) +\dm`, output)

	code, output = invoke(t, files, "whatif", "--nodes", "3,2000")
	assert.Equal(t, 2, code)
	assert.Contains(t, output, "2000 at most")

	code, output = invoke(t, files, "whatif", "--options", "typo.yaml")
	assert.Equal(t, 2, code)
	assert.Equal(t, `typo.yaml:1: unknown key "stallTimout"; the nearest is "stallTimeout"`, output)
}
