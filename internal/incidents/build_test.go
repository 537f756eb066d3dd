package incidents

import (
	"cmp"
	"fmt"
	"go/version"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	_ "github.com/nodehealth/nodehealth/backends/grpcwatch" // these three, so that a change to the runtime outdates a cached result
	_ "github.com/nodehealth/nodehealth/backends/httpwatch"
	_ "github.com/nodehealth/nodehealth/backends/sqlwatch"
	"github.com/nodehealth/nodehealth/internal/incidents/testdata/shop/plan"
	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/internal/testkit/drill"
)

const (
	library     = "github.com/nodehealth/nodehealth"
	shopSource  = "testdata/shop"
	shopModule  = "example.com/shop"
	otherModule = "example.com/" + string(plan.Gateway)
)

// shops has the programs that were built, by toolchain.
var shops = struct {
	sync.Mutex
	built map[string]string
}{built: map[string]string{}}

func TestMain(m *testing.M) { drill.Main(m) }

// buildShop returns the path of the shop's program. An empty toolchain is the one that runs the test.
//
// The runtime would take code under its own import path for its own. So the source is laid out as a host's module, with
// one copy of package part for each package that a plan can name.
func buildShop(t *testing.T, toolchain string) string {
	t.Helper()
	shops.Lock()
	defer shops.Unlock()
	if program, ok := shops.built[toolchain]; ok {
		return program
	}

	goVersion := cmp.Or(toolchain, runtime.Version())
	files := shopFiles(t)
	addModuleFiles(t, files, version.Lang(goVersion))
	key, err := filepath.Abs(fmt.Sprint("shop-", goVersion, "-race-", testkit.UnderRace))
	require.NoError(t, err)
	program, err := testkit.Link(key, func(program, dir string) error {
		require.NoError(t, os.RemoveAll(dir))
		for name, text := range files {
			require.NoError(t, os.MkdirAll(filepath.Join(dir, path.Dir(name)), 0o755))
			require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
		}
		build := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-ldflags=-w", fmt.Sprint("-race=", testkit.UnderRace), "-o", program)
		build.Dir = dir
		build.Env = append(os.Environ(), "GOWORK=off")
		if toolchain != "" {
			build.Env = append(build.Env, "GOTOOLCHAIN="+toolchain, "GOROOT=")
		}
		output, err := build.CombinedOutput()
		require.NoError(t, err, "build the shop: %s", output)
		return nil
	})
	require.NoError(t, err)
	shops.built[toolchain] = program
	return program
}

// shopFiles returns the text of each Go file, by its path in the host's module.
func shopFiles(t *testing.T) map[string]string {
	source := os.DirFS(shopSource)
	commands, err := fs.Glob(source, "*.go")
	require.NoError(t, err)
	packages, err := fs.Glob(source, "*/*.go")
	require.NoError(t, err)

	files := map[string]string{"copies.go": "package main\n"}
	for _, name := range append(commands, packages...) {
		text := strings.ReplaceAll(read(t, filepath.Join(shopSource, name)), library+"/internal/incidents/"+shopSource, shopModule)
		if path.Dir(name) != "part" {
			files[name] = text
			continue
		}
		for _, pkg := range plan.Packages {
			files[fmt.Sprintf("%s/%[1]s_%s", pkg, path.Base(name))] = text
		}
	}
	for _, pkg := range plan.Packages {
		importPath := path.Join(shopModule, string(pkg))
		if pkg == plan.Gateway {
			importPath = otherModule
		}
		files["copies.go"] += fmt.Sprintf("import _ %q\n", importPath)
	}
	return files
}

// addModuleFiles gives the shop the library's own requirements, so that it needs no download and shares the build cache.
func addModuleFiles(t *testing.T, files map[string]string, language string) {
	checkout, err := filepath.Abs(cmp.Or(os.Getenv("NODEHEALTH_INCIDENTS_AGAINST"), "../.."))
	require.NoError(t, err)
	goLine := "go " + strings.TrimPrefix(language, "go") + ".0\n"
	requirements := regexp.MustCompile(`(?m)^(module|go|toolchain) .*$`).ReplaceAllString(read(t, filepath.Join(checkout, "go.mod")), "")
	local := func(module, dir string) string {
		return fmt.Sprintf("require %s v0.0.0\nreplace %[1]s => %q\n", module, dir)
	}
	files["go.mod"] = "module " + shopModule + "\n" + goLine + requirements + local(library, checkout) + local(otherModule, "./"+string(plan.Gateway))
	files["go.sum"] = read(t, filepath.Join(checkout, "go.sum"))
	files[string(plan.Gateway)+"/go.mod"] = "module " + otherModule + "\n" + goLine
}

func read(t *testing.T, name string) string {
	text, err := os.ReadFile(name)
	require.NoError(t, err)
	return string(text)
}
