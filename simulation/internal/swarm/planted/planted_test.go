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

	"github.com/nodehealth/nodehealth/internal/testkit"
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
	overlayFile := filepath.Join(folder, "overlay.json")
	require.NoError(t, os.WriteFile(overlayFile, overlay, 0o600))
	binary, err := testkit.Link(filepath.Join(root, "planted"), func(binary, _ string) error {
		out, err := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-overlay", overlayFile, "-o", binary, filepath.Join(root, "cmd/nodehealth")).CombinedOutput()
		require.NoError(t, err, "%s", out)
		return nil
	})
	require.NoError(t, err)
	return program(binary)
}

// try runs "nodehealth sim" with one bug, or none.
func (p program) try(t *testing.T, bug string, args ...string) (code int, output string) {
	command := exec.CommandContext(t.Context(), string(p), append([]string{"sim"}, args...)...)
	// The subtests already fill the cores, and the heap is small. So one thread and fewer collections cost the least.
	command.Env = append(os.Environ(), "PLANTED_BUG="+bug, "GOMAXPROCS=1", "GOGC=800")
	out, err := command.CombinedOutput()
	return command.ProcessState.ExitCode(), fmt.Sprintf("%s\n%v", out, err)
}

// sim is try, and requires an exit code.
func (p program) sim(t *testing.T, bug string, want int, args ...string) string {
	code, out := p.try(t, bug, args...)
	require.Equal(t, want, code, "sim %s with the bug %q:\n%s", args, bug, out)
	return out
}

func TestEveryPlantedBugIsCaught(t *testing.T) {
	const passes, fails, cases = 0, 1, "../../suite/cases/liveness.yaml"
	nodehealth, soak := plant(t), os.Getenv("NODEHEALTH_SOAK") != ""
	if soak {
		nodehealth.sim(t, "", passes, "run", cases)
	}
	// A seed that failed anyway would prove nothing.
	tried := map[int]bool{0: true}
	for _, b := range bugs {
		if !tried[b.seed] {
			tried[b.seed] = true
			t.Run(fmt.Sprint("no bug, in seed ", b.seed), func(t *testing.T) {
				t.Parallel()
				nodehealth.sim(t, "", passes, "replay", fmt.Sprint(b.seed))
			})
		}
	}

	for _, b := range bugs {
		t.Run(b.name, func(t *testing.T) {
			t.Parallel()
			if b.suiteOnly {
				nodehealth.sim(t, b.name, fails, "run", cases)
				return
			}
			from := fmt.Sprint(b.seed)
			if soak {
				from = "1"
			} else if !b.inFull {
				code, out := nodehealth.try(t, b.name, "replay", from)
				if code == fails {
					assert.Regexp(t, "FAIL seed "+from+": at .*"+b.inFleet, out)
					return
				}
				t.Logf("seed %d no longer catches this bug: put the seed below in bugs_test.go, to spare the search", b.seed)
			}
			folder := t.TempDir()
			out := nodehealth.sim(t, b.name, fails, "swarm", "--from", from, "--seeds", "2000", "--fail-fast", "--out", folder)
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
