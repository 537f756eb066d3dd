package corpus

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path"
	"reflect"
	"regexp"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/seam"
	"github.com/nodehealth/nodehealth/messages"
)

const inOwnProcess = "NODEHEALTH_CORPUS"

// A setting starts some work on a node, and does not wait for it.
type setting func(t *testing.T, h *actors.NodeHealth, work func())

var system = sync.OnceValue(func() *actor.ActorSystem { return seam.NewSystem() })

func inActor(option actors.WatchOption) setting {
	return func(t *testing.T, h *actors.NodeHealth, work func()) {
		kind, err := h.AddActors("accounts", actors.Critical())
		require.NoError(t, err)
		system().Root.Send(system().Root.Spawn(actor.PropsFromFunc(func(ctx actor.Context) {
			switch ctx.Message().(type) {
			case *actor.Started:
				startHelpers()
			case string:
				work()
			}
		}, kind.Watch(option))), "deposit")
	}
}

func inCommand(t *testing.T, h *actors.NodeHealth, work func()) {
	commands, err := h.AddCommands("accounts")
	require.NoError(t, err)
	go func() {
		startHelpers()
		commands.Begin()
		defer commands.End()
		work()
	}()
}

func inJob(t *testing.T, h *actors.NodeHealth, work func()) {
	job, err := h.AddJob("export", actors.Critical())
	require.NoError(t, err)
	go func() {
		startHelpers()
		_ = job.Do(context.Background(), func(context.Context) error { work(); return nil })
	}()
}

// atOneRemove runs a bug in a grandchild, whose parent has exited.
func atOneRemove(run setting) setting {
	return func(t *testing.T, h *actors.NodeHealth, work func()) {
		run(t, h, func() {
			done := make(chan struct{})
			go func() { go func() { work(); close(done) }() }()
			<-done
		})
	}
}

var crowd = sync.OnceFunc(func() {
	for range 2500 {
		go waysToIdle[1]()
	}
})

func inACrowd(run setting) setting {
	return func(t *testing.T, h *actors.NodeHealth, work func()) { crowd(); run(t, h, work) }
}

var allSettings = map[string]setting{
	"actor":                 inActor(actors.WatchOption{}),
	"command":               inCommand,
	"job":                   inJob,
	"actor_at_one_remove":   atOneRemove(inActor(actors.WatchOption{})),
	"command_at_one_remove": atOneRemove(inCommand),
	"job_at_one_remove":     atOneRemove(inJob),
	"actor_in_a_crowd":      inACrowd(inActor(actors.Labelled())),
	"job_in_a_crowd":        inACrowd(inJob),
}

// The bugs of one setting run side by side, each on a node of its own. So each has the others for bystanders too.
func TestTheSentenceNamesAStuckLine(t *testing.T) {
	for name, run := range allSettings {
		t.Run(name, func(t *testing.T) {
			if os.Getenv(inOwnProcess) != "" {
				measure(t, run)
				return
			}
			if strings.HasSuffix(name, "crowd") && os.Getenv("NODEHEALTH_SOAK") == "" {
				t.Skip("scripts/soak runs the bugs in a crowd")
			}
			t.Parallel()
			child := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+strings.ReplaceAll(t.Name(), "/", "$/^")+"$")
			child.Env = append(os.Environ(), inOwnProcess+"=1", "GORACE=atexit_sleep_ms=0")
			output, err := child.CombinedOutput()
			t.Logf("%s", output)
			require.NoError(t, err)
			require.Contains(t, string(output), "a stuck line is named")
		})
	}
}

func measure(t *testing.T, run setting) {
	bugs := readBugs(t)
	require.GreaterOrEqual(t, len(bugs), 30)
	startBystanders()
	defer stopRunning()
	options := actors.DefaultOptions()
	options.StallTimeout = 1500 * time.Millisecond
	var nodes []*actors.NodeHealth
	for _, b := range bugs {
		h, err := actors.New("node-1", actors.WithOptions(options), actors.WithLogger(slog.New(slog.DiscardHandler)))
		require.NoError(t, err)
		h.SetState(messages.Running)
		begun := make(chan struct{})
		run(t, h, func() { close(begun); b.run() })
		<-begun
		goOnServing()
		nodes = append(nodes, h)
	}
	for _, h := range nodes {
		h.Start()
	}

	named, first, sure, both, pairs, proved := 0, 0, 0, 0, 0, 0
	for i, b := range bugs {
		e := awaitEvidence(t, nodes[i])
		t.Logf("%s: %s", b.name, e.Summary)
		var places []string
		for _, match := range namedLine.FindAllStringSubmatch(e.Summary, -1) {
			places = append(places, match[2])
			if match[1] == "" && !strings.HasPrefix(match[2], "corpus_test.go") {
				assert.Contains(t, b.lines, match[2], "%s: a bystander is named as if it were sure", b.name)
			}
		}
		isStuck := func(place string) bool { return strings.Contains(b.lines[place], "// stuck") }
		if !slices.ContainsFunc(places, isStuck) {
			t.Logf("%s: MISSED", b.name)
			continue
		}
		require.Equal(t, places[0], fmt.Sprint(path.Base(e.Line.File), ":", e.Line.Line))
		named, first, sure = named+1, first+one(isStuck(places[0])), sure+one(isStuck(places[0]) && e.Sure)
		pairs, both = pairs+one(len(b.pair) > 0), both+one(len(b.pair) > 0 && slices.Contains(places, b.pair[0]) && slices.Contains(places, b.pair[1]))
		proved += one(e.Stacks[0].Leaked)
	}
	t.Logf("of %d bugs, a stuck line is named in %d, comes first in %d, and is sure too in %d; both halves are named in %d of %d; %d are proved to have leaked",
		len(bugs), named, first, sure, both, pairs, proved)
	if strings.HasSuffix(t.Name(), "at_one_remove") {
		// With no parent, only its id tells this work's orphan from those of the other bugs.
		assert.Greater(t, 2*named, len(bugs))
	} else {
		assert.GreaterOrEqual(t, 10*named, 9*len(bugs))
	}
	if pprof.Lookup("goroutineleak") != nil && !strings.HasSuffix(t.Name(), "crowd") {
		assert.Greater(t, 2*proved, len(bugs), "this build can prove a leak")
	}
}

// goOnServing starts the short-lived goroutines that a node has between any two of its bugs.
func goOnServing() {
	for range 64 * runtime.GOMAXPROCS(0) {
		var requests sync.WaitGroup
		requests.Go(runtime.Gosched)
		requests.Go(runtime.Gosched)
		requests.Wait()
	}
}

var namedLine = regexp.MustCompile(`(probably )?at (\w+\.go:\d+)`)

func one(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

func awaitEvidence(t *testing.T, h *actors.NodeHealth) messages.Evidence {
	var all []messages.Evidence
	require.Eventually(t, func() bool {
		report, err := h.Health(t.Context())
		if err == nil {
			all = report.Evidence
		}
		return len(all) > 0
	}, time.Minute, 10*time.Millisecond)
	_ = h.Close() // only to spare the others its captures, of which one may still be under way
	return all[0]
}

type bug struct {
	name  string
	run   func()
	file  string
	start int
	lines map[string]string // its source, by place
	pair  []string          // the places of a deadlock's two halves
}

func readBugs(t *testing.T) (bugs []bug) {
	for _, run := range slices.Concat(lockBugs, channelBugs, signalBugs, serviceBugs) {
		function := runtime.FuncForPC(reflect.ValueOf(run).Pointer())
		file, start := function.FileLine(function.Entry())
		bugs = append(bugs, bug{name: path.Ext(function.Name())[1:], run: run, file: path.Base(file), start: start, lines: map[string]string{}})
	}
	for i := range bugs {
		b := &bugs[i]
		source, err := os.ReadFile(b.file)
		require.NoError(t, err)
		lines := strings.Split(string(source), "\n")
		if i+1 < len(bugs) && bugs[i+1].file == b.file {
			lines = lines[:bugs[i+1].start-1]
		}
		for n := b.start; n <= len(lines); n++ {
			place := fmt.Sprint(b.file, ":", n)
			b.lines[place] = lines[n-1]
			if strings.HasSuffix(lines[n-1], "// stuck: both") {
				b.pair = append(b.pair, place)
			}
		}
	}
	return bugs
}
