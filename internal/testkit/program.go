package testkit

import (
	"crypto/sha256"
	"fmt"
	"go/build"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"
)

// Program returns the path of a program on PATH or in GOPATH/bin. Without it
// the test skips, naming installCommand, or fails when CI=true.
func Program(t testing.TB, name, installCommand string) string {
	t.Helper()
	candidates := []string{name}
	for _, dir := range filepath.SplitList(build.Default.GOPATH) {
		candidates = append(candidates, filepath.Join(dir, "bin", name))
	}
	for _, candidate := range candidates {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	stop := t.Skipf
	if os.Getenv("CI") == "true" {
		stop = t.Fatalf
	}
	stop("%s is missing; install it with: %s", name, installCommand)
	return ""
}

// OnlyInSoak skips a test that CI has no time to run, or no time to install a server for.
func OnlyInSoak(t testing.TB) {
	t.Helper()
	if os.Getenv("NODEHEALTH_SOAK") == "" {
		t.Skip("scripts/soak runs this; or set NODEHEALTH_SOAK=1")
	}
}

var builds sync.Map // package -> func() (string, error)

// Build compiles a main package without -race, once per test binary, and
// returns the executable's path. It is kept in the user's cache directory, so
// an unchanged program is not linked again.
func Build(pkg string) (path string, err error) {
	once, _ := builds.LoadOrStore(pkg, sync.OnceValues(func() (string, error) { return compile(pkg) }))
	return once.(func() (string, error))()
}

func compile(pkg string) (string, error) {
	source, err := goCommand("list", "-find", "-buildvcs=false", "-f", "{{.Dir}}", pkg)
	if err != nil {
		return "", err
	}
	return Link(source, func(output, _ string) error {
		_, err := goCommand("build", "-race=false", "-buildvcs=false", "-o", output, pkg)
		return err
	})
}

// Link returns the path of a program that build writes to output. Each key has one path in the user's cache directory,
// and a folder beside it for generated source. So the go command finds its earlier work, and does not repeat it.
func Link(key string, build func(output, folder string) error) (string, error) {
	path, err := executablePath(key)
	if err != nil {
		return "", err
	}
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()

	// Another test binary may be about to run path, so it is replaced in one
	// step. The link lets the go command see that it is up to date already.
	next := path + ".next"
	_ = os.Remove(next)
	_ = os.Link(path, next)
	defer os.Remove(next)
	if err := build(next, path+".source"); err != nil {
		return "", err
	}
	return path, os.Rename(next, path)
}

// executablePath ends in the last element of the key. A key has the checkout's path in it, so checkouts do not collide.
func executablePath(key string) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "nodehealth-tests", fmt.Sprintf("%.8x", sha256.Sum256([]byte(key))))
	name := filepath.Base(key)
	if runtime.GOOS == "windows" {
		name += ".exe"
	}
	return filepath.Join(dir, name), os.MkdirAll(dir, 0o755)
}

func goCommand(args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.Command("go", args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}
