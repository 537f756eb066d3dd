package actors_test

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"runtime"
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
	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/messages"
)

// Stacks are real, so these tests run on real time.
var stallsQuickly = changed(func(o *actors.Options) { o.StallTimeout = 300 * time.Millisecond })

// snag is a place for work to get stuck, until it is released or the test ends.
type snag struct {
	lock    sync.Mutex
	freed   chan struct{}
	release func()
}

func newSnag(t *testing.T) *snag {
	s := &snag{freed: make(chan struct{})}
	s.lock.Lock()
	s.release = sync.OnceFunc(func() { s.lock.Unlock(); close(s.freed) })
	t.Cleanup(s.release)
	return s
}

var lockLine, channelLine = lineBelow(3), lineBelow(7)

func (s *snag) onLock() {
	s.lock.Lock()
	defer s.lock.Unlock()
}

func (s *snag) onChannel() { <-s.freed }

func lineBelow(lines int) string {
	_, file, line, _ := runtime.Caller(1)
	return fmt.Sprintf("%s:%d", path.Base(file), line+lines)
}

func runningNode(t *testing.T, options ...actors.Option) *actors.NodeHealth {
	h := realNode(t, options...)
	h.Start()
	h.SetState(messages.Running)
	return h
}

type deposit struct{ work func() }

// spawnAccounts gives each account one message, in which it does its work.
func spawnAccounts(kind *actors.Actors, option actors.WatchOption, work map[string]func()) {
	root := seam.NewSystem().Root
	props := actor.PropsFromFunc(func(ctx actor.Context) {
		if d, ok := ctx.Message().(*deposit); ok {
			d.work()
		}
	}, kind.Watch(option))
	for id, work := range work {
		root.Send(must(root.SpawnNamed(props, id)), &deposit{work})
	}
}

func awaitEvidence(t *testing.T, h *actors.NodeHealth, trigger messages.Reason, kind messages.StallKind) (found messages.Evidence) {
	t.Helper()
	eventually(t, func() bool {
		all := must(h.Health(t.Context())).Evidence
		i := slices.IndexFunc(all, func(e messages.Evidence) bool { return e.Trigger == trigger && e.Stall == kind })
		if i >= 0 {
			found = all[i]
		}
		return i >= 0
	}, "evidence")
	// Evidence is taken at its threshold or later, and never sooner. The tests' texts give the threshold.
	threshold := map[messages.Reason]time.Duration{messages.ReasonStalled: h.Options().StallTimeout, messages.ReasonSuspected: h.Options().StallTimeout / 3}[trigger]
	found.Summary = stillFor.ReplaceAllStringFunc(found.Summary, func(words string) string {
		if threshold > 0 && must(time.ParseDuration(strings.TrimPrefix(words, "for "))) > threshold {
			return "for " + threshold.String()
		}
		return words
	})
	return found
}

var stillFor = regexp.MustCompile(`for [\d.]+m?s\b`)

func TestTheStuckActorIsFoundAmongLikelierOnes(t *testing.T) {
	h, s := realNode(t, stallsQuickly), newSnag(t)
	// The mail is stuck from before the node runs. If it got stuck with the account, it would be named as a likely cause.
	var stuck sync.WaitGroup
	stuck.Add(2)
	onLock := func() { stuck.Done(); s.onLock() }
	spawnAccounts(must(h.AddActors("mail")), actors.Labelled(), map[string]func(){"1": onLock, "2": onLock})
	stuck.Wait()
	h.Start()
	h.SetState(messages.Running)
	spawnAccounts(must(h.AddActors("accounts", actors.Critical())), actors.Labelled(), map[string]func(){"42": s.onChannel})

	stalled := awaitEvidence(t, h, messages.ReasonStalled, messages.StallActor)
	assert.Equal(t, "accounts/42 has been in actors_test.deposit for 300ms, at "+channelLine+", waiting on a channel receive", stalled.Summary)
	assert.Equal(t, "accounts", stalled.Source)
	assert.Len(t, stalled.Stacks, 1)
	assert.Contains(t, awaitEvidence(t, h, messages.ReasonSuspected, messages.StallActor).Summary, "for 100ms, at "+channelLine)
}

func TestWithNoLabelEachStuckActorIsKnownAllTheSame(t *testing.T) {
	h, s := runningNode(t, stallsQuickly), newSnag(t)
	spawnAccounts(must(h.AddActors("accounts", actors.Critical())), actors.WatchOption{}, map[string]func(){"1": s.onLock, "2": s.onLock, "3": s.onChannel})
	found := awaitEvidence(t, h, messages.ReasonStalled, messages.StallActor)
	assert.Contains(t, found.Summary, "at "+lockLine+", waiting on a mutex (2 goroutines)")
	assert.Contains(t, found.Summary, "at "+channelLine+", waiting on a channel receive")
	assert.NotContains(t, found.Summary, "probably")
	assert.Len(t, found.Stacks, 2)
}

func TestEvidenceOfAStoppedActorBlamesNoLine(t *testing.T) {
	h, root := runningNode(t, stallsQuickly), seam.NewSystem().Root
	watch := must(h.AddActors("directory", actors.Critical())).Watch(actors.StuckIfStopped())
	root.Stop(must(root.SpawnNamed(actor.PropsFromFunc(func(actor.Context) {}, watch), "directory")))
	found := awaitEvidence(t, h, messages.ReasonStalled, messages.StallActor)
	assert.Equal(t, "directory has been stopped for 300ms", found.Summary)
	assert.Empty(t, found.Stacks)
}

func TestEvidenceOfAPoolShowsItsWorkers(t *testing.T) {
	h, s, jobs, ticked := runningNode(t, stallsQuickly), newSnag(t), make(chan func()), make(chan struct{})
	for range 3 {
		go func() {
			for {
				select {
				case job := <-jobs:
					job()
				case <-s.freed:
					return
				}
			}
		}()
	}
	go s.onLock() // no worker, however suspicious
	firstTick := sync.OnceFunc(func() { close(ticked) })
	must(h.AddPool("drivers", func(ctx context.Context, tick func()) error {
		select {
		case jobs <- func() { tick(); firstTick() }:
		case <-ctx.Done():
		}
		return ctx.Err()
	}))
	<-ticked
	for range 3 {
		jobs <- s.onChannel
	}
	assert.Equal(t, `the pool "drivers" has run nothing for 300ms, at `+channelLine+", waiting on a channel receive (3 goroutines)",
		awaitEvidence(t, h, messages.ReasonStalled, messages.StallDrivers).Summary)
}

func TestEvidenceOfAReconcileShowsItsGoroutine(t *testing.T) {
	h, s := runningNode(t, stallsQuickly), newSnag(t)
	group := must(h.AddLeaseGroup("accounts", 4, must(h.AddLeaseStore("leases", answers))))
	go s.onLock()
	go func() {
		defer group.BeginReconcile()()
		s.onChannel()
	}()
	assert.Equal(t, `a reconcile of "accounts" has been running for 300ms, at `+channelLine+", waiting on a channel receive",
		awaitEvidence(t, h, messages.ReasonStalled, messages.StallReconcile).Summary)
}

func TestEvidenceOfCommandsWithNoLeadShowsTheHostsStacksAndNamesNoStuckLine(t *testing.T) {
	testkit.Aside(t, func(t *testing.T) {
		h, s := runningNode(t, stallsQuickly), newSnag(t)
		commands, beginLine := must(h.AddCommands("accounts")), lineBelow(1)
		go func() { commands.Begin() }() // and forgets to end it
		go s.onChannel()
		found := awaitEvidence(t, h, messages.ReasonStalled, messages.StallKernel)
		assert.Equal(t, "no command in flight has finished for 300ms; no goroutine is in the work, which last began at "+beginLine, found.Summary)
		assert.Nil(t, found.Line)
		assert.Contains(t, fmt.Sprint(found.Stacks), "(*snag).onChannel")
	})
}

func TestWithNoStacksNothingIsKnownOfWhereWorkWaits(t *testing.T) {
	f := newField(t, func(o *actors.Options) { o.StallTimeout, o.NoStacks = 300*time.Millisecond, true })
	f.inActors(f.onNetwork)
	f.expect(messages.StallActor, messages.FindingUnknown, "nothing is known")
	found := awaitEvidence(t, f.NodeHealth, messages.ReasonStalled, messages.StallActor)
	assert.Equal(t, "accounts/1 has been in actors_test.deposit for 300ms", found.Summary)
	assert.Empty(t, found.Stacks)
}

func TestOnlyTheFirstFatalIsCaptured(t *testing.T) {
	h := realNode(t)
	line := lineBelow(1)
	h.Guard(messages.Origin{Part: "executor"}, func() { panic("out of luck") })
	h.Fatal(messages.Origin{}, errRefused)
	evidence := must(h.Health(t.Context())).Evidence
	require.Len(t, evidence, 1)
	assert.Equal(t, "a fatal error (panic) came in executor, at "+line, evidence[0].Summary)
}

func TestASimulationCapturesAndWritesNothing(t *testing.T) {
	dir := t.TempDir() + "/postmortem"
	w := newWorld(t, actors.WithPostMortem(dir), actors.WithTerminationMessage(dir))
	must(w.AddCommands("accounts")).Begin()
	w.run()
	w.until(4 * time.Minute)
	require.Equal(t, "DOWN stalled", w.finding("liveness"))
	w.Fatal(messages.Origin{}, errRefused)
	assert.Empty(t, w.report().Evidence)
	assert.Nil(t, w.report().PostMortem)
	assert.NoFileExists(t, dir)
	assert.NoDirExists(t, dir)
}
