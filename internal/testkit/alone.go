package testkit

import (
	"flag"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"
)

// aloneVariable names the one test that a process runs for [Alone].
const aloneVariable = "NODEHEALTH_ALONE"

// Alone runs a test in a process of its own. The runtime takes any goroutine in the package that waits for a
// possible cause, so a test of a verdict from real stacks must not share its process with other tests.
func Alone(t *testing.T, test func(*testing.T)) {
	t.Helper()
	if chosen, isChild := os.LookupEnv(aloneVariable); isChild {
		if chosen == t.Name() { // a pattern also matches the tests whose names are a part of this one's
			test(t)
		}
		return
	}
	levels := strings.Split(t.Name(), "/")
	for i, level := range levels {
		levels[i] = "^" + regexp.QuoteMeta(level) + "$"
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.timeout=5m", "-test.run="+strings.Join(levels, "/"))
	if coverage := flag.Lookup("test.gocoverdir"); coverage != nil { // so that go test -cover counts what the child runs
		child.Args = append(child.Args, "-test.gocoverdir="+coverage.Value.String())
	}
	child.Env = append(os.Environ(), aloneVariable+"="+t.Name(), "GORACE=atexit_sleep_ms=0")
	output, err := child.CombinedOutput()
	if err == nil && strings.Contains(string(output), "--- SKIP: "+t.Name()+" ") {
		t.Skipf("%s", output)
	}
	if err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()+" ") {
		t.Fatalf("%v\n%s", err, output)
	}
}

// Aside is [Alone], in parallel with the package's other tests. The test may set its process's environment.
func Aside(t *testing.T, test func(*testing.T)) {
	t.Helper()
	if os.Getenv(aloneVariable) == "" {
		t.Parallel()
	}
	Alone(t, test)
}

// EachAlone runs all the cases at once, each by [Alone]. They mostly wait, and t.Parallel would take them a core's
// worth at a time.
func EachAlone[Case any](t *testing.T, cases map[string]Case, run func(*testing.T, Case)) {
	var all sync.WaitGroup
	defer all.Wait()
	for name, c := range cases {
		all.Go(func() { t.Run(name, func(t *testing.T) { Alone(t, func(t *testing.T) { run(t, c) }) }) })
	}
}
