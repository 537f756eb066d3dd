//go:build !race

// The program under test is built without -race, so under it these tests would only repeat.

package planted_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// switchFile is added to each package that has a bug. It lets one build serve for them all.
const switchFile = `package %s

import "os"

var plantedBug = os.Getenv("PLANTED_BUG")
`

// program is the path of a nodehealth with every bug planted, and none switched on.
type program string

func plant(t *testing.T) program {
	root, err := filepath.Abs("../../../..")
	require.NoError(t, err)
	sources := map[string]string{}
	for _, b := range bugs {
		file := filepath.Join(root, b.file)
		if sources[file] == "" {
			source, err := os.ReadFile(file)
			require.NoError(t, err)
			sources[file] = string(source)
		}
		require.Equal(t, 1, strings.Count(sources[file], b.source), "to plant %s, %s must have %q once: update bugs_test.go", b.name, b.file, b.source)
		sources[file] = strings.Replace(sources[file], b.source, strings.ReplaceAll(b.with, "BUG", fmt.Sprintf("(plantedBug == %q)", b.name)), 1)
		sources[filepath.Join(filepath.Dir(file), "planted.go")] = fmt.Sprintf(switchFile, filepath.Base(filepath.Dir(file)))
	}

	folder, copies := t.TempDir(), map[string]string{}
	for file, source := range sources {
		copies[file] = filepath.Join(folder, fmt.Sprint(len(copies), ".go"))
		require.NoError(t, os.WriteFile(copies[file], []byte(source), 0o600))
	}
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": copies})
	require.NoError(t, err)
	overlayFile, binary := filepath.Join(folder, "overlay.json"), filepath.Join(folder, "nodehealth.exe")
	require.NoError(t, os.WriteFile(overlayFile, overlay, 0o600))
	out, err := exec.CommandContext(t.Context(), "go", "build", "-overlay", overlayFile, "-o", binary, filepath.Join(root, "cmd/nodehealth")).CombinedOutput()
	require.NoError(t, err, "%s", out)
	return program(binary)
}

// sim runs "nodehealth sim" with one bug, or none, and requires an exit code.
func (p program) sim(t *testing.T, bug string, code int, args ...string) string {
	command := exec.CommandContext(t.Context(), string(p), append([]string{"sim"}, args...)...)
	command.Env = append(os.Environ(), "PLANTED_BUG="+bug)
	out, err := command.CombinedOutput()
	require.Equal(t, code, command.ProcessState.ExitCode(), "sim %s with the bug %q: %v\n%s", args, bug, err, out)
	return string(out)
}

func TestEveryPlantedBugIsCaught(t *testing.T) {
	const passes, fails, cases = 0, 1, "../../suite/cases/liveness.yaml"
	nodehealth := plant(t)
	nodehealth.sim(t, "", passes, "run", cases)
	nodehealth.sim(t, "", passes, "swarm", "--seeds", "20", "--out", t.TempDir())

	for _, b := range bugs {
		t.Run(b.name, func(t *testing.T) {
			t.Parallel()
			if b.suiteOnly {
				nodehealth.sim(t, b.name, fails, "run", cases)
				return
			}
			folder := t.TempDir()
			out := nodehealth.sim(t, b.name, fails, "swarm", "--seeds", "2000", "--fail-fast", "--out", folder)
			_, failure, _ := strings.Cut(out, "FAIL seed ")
			seed, _, _ := strings.Cut(failure, ":")
			t.Log("seed", failure)
			assert.Contains(t, nodehealth.sim(t, b.name, fails, "replay", seed), "FAIL seed "+strings.Split(failure, "\n")[0])
			if b.inFleet != "" {
				assert.Contains(t, failure, b.inFleet+": ")
				nodehealth.sim(t, "", passes, "replay", seed)
				return
			}

			file := filepath.Join(folder, "swarm-"+seed+".yaml")
			shrunk, err := scenario.Load(file)
			require.NoError(t, err, out)
			assert.LessOrEqual(t, len(shrunk[0].Steps), 20, "the scenario is short")
			nodehealth.sim(t, b.name, fails, "run", file)
			nodehealth.sim(t, "", passes, "run", file)
		})
	}
}
